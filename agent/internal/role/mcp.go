package role

import (
	"encoding/json"
	"io"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/ticket"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// mcpVersion is a revision that every client takes, and has all that these tools need.
	mcpVersion = "2025-06-18"

	parseError     = -32700
	methodNotFound = -32601
	invalidParams  = -32602
)

type mcpRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"params"`
}

type mcpResponse struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *mcpResult      `json:"result,omitempty"`
	Error   *mcpError       `json:"error,omitempty"`
}

type mcpError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// mcpResult has the fields of every method's result.
type mcpResult struct {
	ProtocolVersion string           `json:"protocolVersion,omitempty"`
	Capabilities    *mcpCapabilities `json:"capabilities,omitempty"`
	ServerInfo      *mcpServer       `json:"serverInfo,omitempty"`
	Tools           []mcpTool        `json:"tools,omitempty"`
	Content         []mcpText        `json:"content,omitempty"`
	IsError         bool             `json:"isError,omitempty"`
}

type mcpCapabilities struct {
	Tools struct{} `json:"tools"`
}

type mcpServer struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type mcpTool struct {
	Name        string    `json:"name"`
	Description string    `json:"description"`
	InputSchema mcpSchema `json:"inputSchema"`
}

type mcpSchema struct {
	Type        string               `json:"type"`
	Description string               `json:"description,omitempty"`
	Properties  map[string]mcpSchema `json:"properties,omitzero"`
	Required    []string             `json:"required,omitempty"`
}

type mcpText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Serve offers a role's tools over the Model Context Protocol, until in ends.
func Serve(messenger Messenger, in io.Reader, out io.Writer) error {
	for batch := range lines.Batches(in) {
		for _, line := range batch {
			response, wanted := respond(messenger, line.Text)
			if !wanted {
				continue
			}
			if err := json.NewEncoder(out).Encode(response); err != nil {
				return err
			}
		}
	}
	return nil
}

func respond(messenger Messenger, line []byte) (response mcpResponse, wanted bool) {
	var request mcpRequest
	err := json.Unmarshal(line, &request)
	response = mcpResponse{JSONRPC: "2.0", ID: request.ID}
	switch {
	case err != nil && request.ID == nil:
		response.ID, response.Error = json.RawMessage("null"), &mcpError{parseError, err.Error()}
	case request.ID == nil || request.Method == "":
		return response, false
	case err != nil:
		response.Error = &mcpError{invalidParams, "every argument is a string: " + err.Error()}
	case request.Method == "initialize":
		response.Result = &mcpResult{ProtocolVersion: mcpVersion, Capabilities: new(mcpCapabilities), ServerInfo: &mcpServer{"orca-ctl", build.Version}}
	case request.Method == "ping":
		response.Result = new(mcpResult)
	case request.Method == "tools/list":
		session, _ := messenger.Session()
		response.Result = &mcpResult{Tools: describe(tools(session.Role))}
	case request.Method == "tools/call":
		text, err := call(messenger, request.Params.Name, request.Params.Arguments)
		if err != nil {
			text = err.Error()
		}
		response.Result = &mcpResult{Content: []mcpText{{"text", text}}, IsError: err != nil}
	default:
		response.Error = &mcpError{methodNotFound, "no method " + request.Method}
	}
	return response, true
}

func describe(tools []tool) (described []mcpTool) {
	for _, t := range tools {
		schema := mcpSchema{Type: "object", Properties: map[string]mcpSchema{}}
		for _, p := range t.parameters {
			if schema.Properties[p.name] = (mcpSchema{Type: "string", Description: p.description}); !p.optional {
				schema.Required = append(schema.Required, p.name)
			}
		}
		described = append(described, mcpTool{Name: t.name, Description: t.description, InputSchema: schema})
	}
	return described
}

func call(messenger Messenger, name string, a arguments) (string, error) {
	session, err := messenger.Session()
	if err != nil {
		return "", err
	}
	own := tools(session.Role)
	at := slices.IndexFunc(own, func(t tool) bool { return t.name == name })
	if at < 0 || session.Workspace == nil {
		return "", wire.Errorf(wire.CodeForbidden, "this session has no tool %q", name)
	}
	tickets, err := ticket.Of(*session.Workspace)
	if err != nil {
		return "", err
	}
	return own[at].run(toolContext{messenger: messenger, session: session, tickets: tickets}, a)
}
