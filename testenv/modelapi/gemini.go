package modelapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts,omitempty"`
}

type geminiPart struct {
	Text     string          `json:"text,omitempty"`
	Thought  bool            `json:"thought,omitempty"`
	Call     *geminiFunction `json:"functionCall,omitempty"`
	Response *geminiFunction `json:"functionResponse,omitempty"`
}

type geminiFunction struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response json.RawMessage `json:"response,omitempty"`
}

// parseGemini reads a call of streamGenerateContent. The model is only in its URL, and is not recorded.
func parseGemini(body []byte, w http.ResponseWriter) (conversation, dialect, error) {
	var req struct {
		Contents []geminiContent
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if err := json.Unmarshal(body, &req); err != nil {
		return conversation{}, nil, err
	}
	c := conversation{Request: Request{Provider: "gemini"}}
	for _, group := range req.Tools {
		for _, tool := range group.FunctionDeclarations {
			c.Tools = append(c.Tools, tool.Name)
		}
	}
	c.Side = len(c.Tools) == 0
	for _, content := range req.Contents {
		for _, part := range content.Parts {
			switch {
			case content.Role == "model":
				c.modelSaid(part.Text)
			case part.Response != nil:
				// gemini may put the tool's name before the call's id.
				id := strings.TrimPrefix(part.Response.ID, part.Response.Name+"__")
				c.Results = append(c.Results, Result{ID: id, Output: string(part.Response.Response)})
			case !strings.HasPrefix(part.Text, "<session_context>"):
				c.userSaid(part.Text)
			}
		}
	}
	return c, geminiWriter{w}, nil
}

type geminiChunk struct {
	Candidates []geminiCandidate `json:"candidates"`
	Usage      *geminiUsage      `json:"usageMetadata,omitempty"`
}

type geminiCandidate struct {
	Content geminiContent `json:"content,omitzero"`
	Finish  string        `json:"finishReason,omitempty"`
}

type geminiUsage struct {
	Input  int `json:"promptTokenCount"`
	Cached int `json:"cachedContentTokenCount"`
	Output int `json:"candidatesTokenCount"`
}

// GeminiCachedTokens is how many of a Gemini response's InputTokens were cached.
const GeminiCachedTokens = 30

type geminiWriter struct{ w http.ResponseWriter }

func (g geminiWriter) send(finish string, usage *geminiUsage, parts ...geminiPart) {
	candidate := geminiCandidate{Finish: finish}
	if len(parts) > 0 {
		candidate.Content = geminiContent{"model", parts}
	}
	g.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(g.w, "data: %s\n\n", marshal(geminiChunk{[]geminiCandidate{candidate}, usage}))
	_ = http.NewResponseController(g.w).Flush()
}

// The API frames neither a response nor its blocks.
func (geminiWriter) begin(string)           {}
func (geminiWriter) open(blockKind)         {}
func (geminiWriter) shut(blockKind, string) {}

func (g geminiWriter) delta(kind blockKind, chunk string) {
	g.send("", nil, geminiPart{Text: chunk, Thought: kind == thinkingBlock})
}

func (geminiWriter) shell(command string) call {
	return call{name: "run_shell_command", args: marshal(map[string]string{"command": command})}
}

func (g geminiWriter) call(id string, c call) {
	g.send("", nil, geminiPart{Call: &geminiFunction{ID: id, Name: c.name, Args: c.args}})
}

func (g geminiWriter) end() {
	g.send("STOP", &geminiUsage{InputTokens, GeminiCachedTokens, OutputTokens})
}
