package claude

import (
	"bytes"
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// transcripts reads ROOT/projects/FOLDER/ID.jsonl.
type transcripts struct{}

type row struct {
	Type, UUID, Cwd string
	Subtype         string
	// ParentUUID is null for the first row of a conversation.
	ParentUUID json.RawMessage
	// LeafUUID, if Explicit, is the row that the conversation was taken back to.
	LeafUUID        string
	Explicit        bool
	Timestamp       string
	Message         message
	ToolUseResult   toolResult
	MergedSendUUIDs []string
	Origin          struct{ Kind string }
	// Attachment is a prompt that joined a running turn, among other things.
	Attachment struct {
		Type, CommandMode string
		Source            string `json:"source_uuid"`
		Prompt            blocks
	}

	IsSidechain, IsMeta, IsCompactSummary, IsAPIErrorMessage bool
}

// find returns the path of a conversation's transcript, if it has one.
func find(root, conversation string) string {
	if !relay.IsUUID(conversation) {
		return ""
	}
	projects := filepath.Join(root, "projects")
	folders, _ := os.ReadDir(projects)
	for _, folder := range folders {
		path := filepath.Join(projects, folder.Name(), conversation+".jsonl")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// userRows skips the other rows without decoding them, since some are very long.
func userRows(path string) iter.Seq[row] {
	return func(yield func(row) bool) {
		for line := range transcript.Readable(path) {
			var r row
			if bytes.Contains(line, []byte(`"user"`)) && relay.Decode(line, &r) && r.Type == "user" && !yield(r) {
				return
			}
		}
	}
}

func prompted(path string) bool {
	for range userRows(path) {
		return true
	}
	return false
}

// prompt returns what a person typed, if the row holds that.
func (r row) prompt() (text string, ok bool) {
	content := r.Message.Content
	switch {
	case r.Attachment.Type == "queued_command" && r.Attachment.CommandMode != "task-notification":
		content = r.Attachment.Prompt
	case r.Type != "user" || r.IsMeta || r.IsCompactSummary || r.IsSidechain || r.Origin.Kind == "task-notification":
		return "", false
	}
	var parts []string
	for _, b := range content {
		switch {
		case b.Type == "image":
			parts = append(parts, "[image]")
		case strings.HasPrefix(b.Text, "<command-"):
			parts = append(parts, relay.Join(" ", tagged(b.Text, "command-name"), tagged(b.Text, "command-args")))
		case !strings.HasPrefix(b.Text, "<local-command-") && !strings.HasPrefix(b.Text, "[Request interrupted"):
			parts = append(parts, b.Text)
		}
	}
	text = relay.Join("\n", parts...)
	return text, text != ""
}

func tagged(text, tag string) string {
	_, text, _ = strings.Cut(text, "<"+tag+">")
	text, _, _ = strings.Cut(text, "</"+tag+">")
	return text
}

func (transcripts) List(root string) ([]wire.Conversation, error) {
	paths, err := transcript.Files(filepath.Join(root, "projects"), 1)
	return transcript.List(paths, func(path string) (wire.Conversation, bool) {
		id := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		if !relay.IsUUID(id) {
			return wire.Conversation{}, false
		}
		for r := range userRows(path) {
			// A conversation that /clear began opens with that command.
			if text, ok := r.prompt(); ok && text != "/clear" {
				return wire.Conversation{ID: id, Provider: name, Cwd: r.Cwd, Summary: relay.Brief(text)}, true
			}
		}
		return wire.Conversation{}, false
	}), err
}

func (transcripts) History(root, conversation string) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		path := find(root, conversation)
		if path == "" {
			yield(wire.Event{}, transcript.Missing(name, root, conversation))
			return
		}
		calls, abandoned := map[string]wire.Tool{}, abandonedRows(path)
		rewound := false
		for line, err := range transcript.Rows(path) {
			if err != nil {
				yield(wire.Event{}, err)
				return
			}
			var r row
			relay.Decode(line, &r)
			when := relay.Stamp(r.Timestamp)
			if abandoned[r.UUID] {
				rewound = true
				continue
			}
			events := r.events(calls)
			if rewound && len(events) > 0 {
				rewound, events = false, slices.Insert(events, 0, rewindNotice)
			}
			for _, event := range events {
				event.Time = when
				if !yield(event, nil) {
					return
				}
			}
		}
		if info, err := os.Stat(path); err == nil && rewound {
			event := rewindNotice
			event.Time = info.ModTime()
			yield(event, nil)
		}
	}
}

// rewindNotice stands where turns were taken back. A journal that has those turns keeps them.
var rewindNotice = wire.Event{Kind: wire.KindStatus, State: wire.StateNotice, Text: "the conversation was rewound here; the model no longer knows the turns that were taken back"}

// events keeps the open tool calls in calls.
func (r row) events(calls map[string]wire.Tool) []wire.Event {
	if r.IsSidechain || r.IsAPIErrorMessage {
		return nil
	}
	var events []wire.Event
	for _, b := range r.Message.Content {
		switch {
		case b.Type == "tool_use":
			tool, _ := describe(b.Name, b.Input)
			calls[b.ID] = tool
			events = append(events, wire.Event{Kind: wire.KindTool, ID: b.ID, State: wire.StateStarted, Tool: &tool})
		case b.Type == "tool_result":
			tool, state := calls[b.Call], wire.StateCompleted
			delete(calls, b.Call)
			if tool.Output, tool.Diff = b.output(), r.ToolUseResult.diff(); b.IsError {
				state = wire.StateFailed
			}
			events = append(events, wire.Event{Kind: wire.KindTool, ID: b.Call, State: state, Tool: &tool})
		case r.Type == "assistant" && b.Text != "":
			events = append(events, wire.Event{Kind: wire.KindText, ID: r.UUID, Text: b.Text})
		case r.Type == "assistant" && b.Thinking != "":
			events = append(events, wire.Event{Kind: wire.KindThinking, ID: r.UUID, Text: b.Thinking})
		}
	}
	if text, ok := r.prompt(); ok {
		events = append(events, wire.Event{Kind: wire.KindPrompt, ID: r.UUID, Text: text})
	}
	return events
}

func (transcripts) Arrived(root, conversation, key string) bool {
	return transcript.Holds(find(root, conversation), key, func(line []byte) bool {
		var r row
		relay.Decode(line, &r)
		return r.UUID == key || r.Attachment.Source == key || slices.Contains(r.MergedSendUUIDs, key)
	})
}
