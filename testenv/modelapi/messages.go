package modelapi

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

type messagesRequest struct {
	Model  string
	Stream bool
	Tools  []struct{ Name string }
	Output struct {
		Effort string
	} `json:"output_config"`
	Metadata struct {
		User string `json:"user_id"` // Holds the session's id.
	}
	Messages []struct {
		Role    string
		Content parts
	}
}

// parts is content in either API, where a plain string stands for one text.
type parts []part

type part struct {
	Type      string
	Text      string
	ImageURL  string `json:"image_url"`
	ToolUseID string `json:"tool_use_id"`
	IsError   bool   `json:"is_error"`
	Content   parts
	Source    struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*p = parts{{Type: "text"}}
		return json.Unmarshal(data, &(*p)[0].Text)
	}
	return json.Unmarshal(data, (*[]part)(p))
}

func (p parts) text() string {
	var b strings.Builder
	for _, part := range p {
		b.WriteString(part.Text)
	}
	return b.String()
}

func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(strings.TrimSpace(text), prefix) {
			return true
		}
	}
	return false
}

// claudeNotes start the user texts that Claude writes itself.
var claudeNotes = []string{
	"<system-reminder>", "[Request interrupted by user", "[Image", "<local-command-", "<command-name>",
	"Continue from where you left off.",
}

// midTurn finds a prompt that joined a running turn inside Claude's wrapping.
var midTurn = regexp.MustCompile(`(?s)new message while you were working:\n(.*?)\n\n(?:This is how Claude Code|IMPORTANT: After completing)`)

func parseMessages(body []byte, w http.ResponseWriter) (conversation, dialect, error) {
	var req messagesRequest
	if err := json.Unmarshal(body, &req); err != nil {
		return conversation{}, nil, err
	}
	c := conversation{id: req.Metadata.User}
	c.Request = Request{Provider: "claude", Model: req.Model, Effort: req.Output.Effort, Side: len(req.Tools) == 0}
	for _, tool := range req.Tools {
		c.Tools = append(c.Tools, tool.Name)
	}
	for _, message := range req.Messages {
		if message.Role == "assistant" {
			c.modelSaid(message.Content.text())
			continue
		}
		for _, p := range message.Content {
			switch {
			case p.Type == "tool_result":
				c.Results = append(c.Results, Result{p.ToolUseID, p.Content.text(), p.IsError})
				// Old versions put a prompt that joins the turn into the result.
				for _, match := range midTurn.FindAllStringSubmatch(p.Content.text(), -1) {
					c.userSaid(match[1])
				}
			case p.Type == "image":
				c.Images = append(c.Images, "data:"+p.Source.MediaType+";base64,"+p.Source.Data)
			case p.Type == "text" && message.Role == "user" && !hasAnyPrefix(p.Text, claudeNotes):
				c.userSaid(p.Text)
			case p.Type == "text":
				for _, match := range midTurn.FindAllStringSubmatch(p.Text, -1) {
					c.userSaid(match[1])
				}
			}
		}
	}
	return c, &messagesWriter{w: w, stream: req.Stream, message: message{Model: req.Model}}, nil
}

type message struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Model      string  `json:"model"`
	Content    []block `json:"content"`
	StopReason *string `json:"stop_reason"`
	Usage      usage   `json:"usage"`
}

type usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
	Total  int `json:"total_tokens,omitempty"`
}

// Every response reports this use of tokens.
const (
	InputTokens  = 100
	OutputTokens = 20
)

// A block is a content block or a delta to one.
type block struct {
	Type       string          `json:"type,omitempty"`
	Text       *string         `json:"text,omitempty"`
	Thinking   *string         `json:"thinking,omitempty"`
	Signature  string          `json:"signature,omitempty"`
	ID         string          `json:"id,omitempty"`
	Name       string          `json:"name,omitempty"`
	Input      json.RawMessage `json:"input,omitempty"`
	JSON       string          `json:"partial_json,omitempty"`
	StopReason string          `json:"stop_reason,omitempty"`
}

type messagesEvent struct {
	Type    string   `json:"type"`
	Index   *int     `json:"index,omitempty"`
	Message *message `json:"message,omitempty"`
	Block   *block   `json:"content_block,omitempty"`
	Delta   *block   `json:"delta,omitempty"`
	Usage   *usage   `json:"usage,omitempty"`
}

// messagesWriter builds the whole message as it streams, for requests that
// want it in one piece.
type messagesWriter struct {
	w       http.ResponseWriter
	stream  bool
	message message
	stop    string
}

const signature = "c2NyaXB0ZWQ="

func (m *messagesWriter) send(e messagesEvent) {
	if strings.HasPrefix(e.Type, "content_block_") {
		e.Index = new(len(m.message.Content))
	}
	if m.stream {
		sendEvent(m.w, e.Type, e)
	}
}

func (m *messagesWriter) begin(id string) {
	m.stop = "end_turn"
	m.message = message{
		ID: id, Type: "message", Role: "assistant", Model: m.message.Model,
		Content: []block{}, Usage: usage{Input: InputTokens},
	}
	m.send(messagesEvent{Type: "message_start", Message: &m.message})
}

func spoken(kind blockKind, suffix, text string) *block {
	if kind == thinkingBlock {
		return &block{Type: "thinking" + suffix, Thinking: &text}
	}
	return &block{Type: "text" + suffix, Text: &text}
}

func (m *messagesWriter) open(kind blockKind) {
	m.send(messagesEvent{Type: "content_block_start", Block: spoken(kind, "", "")})
}

func (m *messagesWriter) delta(kind blockKind, chunk string) {
	m.send(messagesEvent{Type: "content_block_delta", Delta: spoken(kind, "_delta", chunk)})
}

func (m *messagesWriter) shut(kind blockKind, whole string) {
	b := spoken(kind, "", whole)
	if kind == thinkingBlock {
		b.Signature = signature
		m.send(messagesEvent{Type: "content_block_delta", Delta: &block{Type: "signature_delta", Signature: signature}})
	}
	m.keep(*b)
}

func (m *messagesWriter) keep(b block) {
	m.send(messagesEvent{Type: "content_block_stop"})
	m.message.Content = append(m.message.Content, b)
}

func (m *messagesWriter) shell(command string) call {
	return call{name: "Bash", args: marshal(struct {
		Command string `json:"command"`
	}{command})}
}

func (m *messagesWriter) call(id string, c call) {
	b := block{Type: "tool_use", ID: id, Name: c.name, Input: json.RawMessage("{}")}
	if c.server != "" {
		b.Name = "mcp__" + c.server + "__" + c.name
	}
	m.send(messagesEvent{Type: "content_block_start", Block: &b})
	m.send(messagesEvent{Type: "content_block_delta", Delta: &block{Type: "input_json_delta", JSON: string(c.args)}})
	b.Input, m.stop = c.args, "tool_use"
	m.keep(b)
}

func (m *messagesWriter) end() {
	m.message.StopReason, m.message.Usage.Output = &m.stop, OutputTokens
	m.send(messagesEvent{Type: "message_delta", Delta: &block{StopReason: m.stop}, Usage: &m.message.Usage})
	m.send(messagesEvent{Type: "message_stop"})
	if !m.stream {
		m.w.Header().Set("Content-Type", "application/json")
		_, _ = m.w.Write(marshal(m.message))
	}
}
