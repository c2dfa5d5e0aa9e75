package acp

import (
	"encoding/json"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
)

// What we write.

// initialize offers no file system and no terminal: the agent runs on the host, and has its own.
type initialize struct {
	Version      int          `json:"protocolVersion"`
	Capabilities jsonrpc.None `json:"clientCapabilities"`
}

type sessionParams struct {
	Session string         `json:"sessionId,omitempty"`
	Cwd     string         `json:"cwd"`
	Servers []jsonrpc.None `json:"mcpServers"`
}

type promptParams struct {
	Session string `json:"sessionId"`
	Prompt  []part `json:"prompt,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	MediaType string `json:"mimeType,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

type setParams struct {
	Session string `json:"sessionId"`
	Option  string `json:"configId,omitempty"`
	Value   string `json:"value,omitempty"`
	Mode    string `json:"modeId,omitempty"`
	Model   string `json:"modelId,omitempty"`
}

type permissionReply struct {
	Outcome selection `json:"outcome"`
}

type selection struct {
	Outcome string `json:"outcome"`
	Option  string `json:"optionId,omitempty"`
}

// What we read.

type handshake struct {
	ProtocolVersion   int
	AgentInfo         struct{ Version string }
	AgentCapabilities struct {
		LoadSession         bool
		PromptCapabilities  struct{ Image bool }
		SessionCapabilities struct{ Fork, Resume *jsonrpc.None }
	}
}

type promptReply struct {
	StopReason string
	Usage      struct{ InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens int64 }
	Meta       struct {
		Quota struct {
			Count *struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"token_count"`
		}
	} `json:"_meta"`
}

// update has the fields of every kind of session update that we use.
type update struct {
	SessionUpdate, MessageID, CurrentModeID string
	// Content is one block in a chunk, and a list in a tool call.
	Content json.RawMessage

	ToolCallID, Title, Kind, Status string
	RawInput                        json.RawMessage
	Locations                       []struct{ Path string }

	Entries       []todo
	ConfigOptions []configOption
	// Used and Size are the tokens in the context, and how many fit.
	Used, Size int64
	Cost       struct {
		Amount   float64
		Currency string
	}
}

type todo struct{ Content, Status string }

type content struct{ Type, Text, URI string }

type toolContent struct {
	Type          string
	Content       content
	Path, NewText string
	OldText       *string
}

type permissionRequest struct {
	ToolCall update
	Options  []struct{ OptionID, Kind string }
}
