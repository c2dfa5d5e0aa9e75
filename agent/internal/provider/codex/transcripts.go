package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// transcripts reads Codex's rollout files, in the paginated format and in the
// legacy one that earlier versions left.
type transcripts struct{}

type row struct {
	Type, Timestamp string
	Ordinal         int64
	Payload         struct {
		Type string

		// task_started
		Turn string `json:"turn_id"`

		// session_meta
		ID, Cwd    string
		ForkedFrom string `json:"forked_from_id"`
		Source     struct{ Subagent json.RawMessage }
		Mode       string `json:"history_mode"`
		Base       struct {
			Thread string `json:"thread_id"`
			End    int64  `json:"end_ordinal_exclusive"`
		} `json:"history_base"`

		// paginated
		Item storedItem

		// legacy
		Message, Text, Name, Arguments, Input, Output string
		Query                                         string
		Action                                        searchAction
		Turns                                         int    `json:"num_turns"`
		Key                                           string `json:"client_id"`
		Call                                          string `json:"call_id"`
	}
}

// storedItem is an item as a transcript spells it.
type storedItem struct {
	item
	Key     string `json:"client_id"`
	Content []struct{ Type, Text string }
	Thought []string `json:"summary_text"`
	Command []string
	Output  string `json:"aggregated_output"`
	Changes map[string]struct {
		Type, Content string
		Diff          string `json:"unified_diff"`
		MoveTo        string `json:"move_path"`
	}
}

func (transcripts) List(root string) ([]wire.Conversation, error) {
	all, err := listRollouts(root)
	return transcript.List(slices.Sorted(maps.Values(all.current)), all.describe), err
}

func (all rollouts) describe(path string) (wire.Conversation, bool) {
	found := wire.Conversation{Provider: name}
	for line := range transcript.Readable(path) {
		if found.ID != "" && !bytes.Contains(line, []byte(`"UserMessage"`)) && !bytes.Contains(line, []byte(`"user_message"`)) {
			continue
		}
		var r row
		relay.Decode(line, &r)
		if found.ID == "" {
			if found.ID, found.Cwd = r.Payload.ID, r.Payload.Cwd; found.ID == "" || r.Payload.Source.Subagent != nil {
				break
			}
			if base := r.Payload.Base; base.Thread != "" && r.Payload.ForkedFrom == "" {
				// An edited conversation begins in an earlier file.
				all.replay(path, math.MaxInt64, func(event wire.Event, _ error) bool {
					if event.Kind == wire.KindPrompt {
						found.Summary = relay.Brief(event.Text)
					}
					return found.Summary == ""
				})
				return found, found.Summary != ""
			}
		} else if event, ok := r.event(nil); ok && event.Kind == wire.KindPrompt {
			found.Summary = relay.Brief(event.Text)
			return found, true
		}
	}
	return found, false
}

func (transcripts) History(root, conversation string) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		all, _ := listRollouts(root)
		if path := all.current[conversation]; path != "" {
			all.replay(path, math.MaxInt64, yield)
		} else {
			yield(wire.Event{}, transcript.Missing(name, root, conversation))
		}
	}
}

// replay returns a file's rows before the ordinal end. The file of a fork or an
// edit holds only its own rows, and names the one that has the earlier.
func (all rollouts) replay(path string, end int64, yield func(wire.Event, error) bool) (more bool) {
	var calls map[string]wire.Tool
	abandoned, number, based := rolledBack(path), -1, false
	for line, err := range transcript.Rows(path) {
		if err != nil {
			yield(wire.Event{}, err)
			return false
		}
		var r row
		if relay.Decode(line, &r); r.Ordinal >= end {
			break
		}
		if r.Type == "session_meta" && r.Payload.Mode != "paginated" {
			calls = map[string]wire.Tool{}
		}
		// The ordinals decrease from each file to its base, so this cannot loop.
		if base := r.Payload.Base; !based && base.End < end && all.byID[base.Thread] != "" {
			if based = true; !all.replay(all.byID[base.Thread], base.End, yield) {
				return false
			}
		}
		for number++; len(abandoned) > 0 && abandoned[0].last < number; {
			abandoned = abandoned[1:]
		}
		if len(abandoned) > 0 && abandoned[0].first <= number {
			continue
		}
		if event, ok := r.event(calls); ok {
			event.Time = relay.Stamp(r.Timestamp)
			if !yield(event, nil) {
				return false
			}
		}
	}
	return true
}

// event keeps a legacy transcript's open tool calls in calls, which is nil for a paginated one.
func (r row) event(calls map[string]wire.Tool) (event wire.Event, ok bool) {
	switch p := r.Payload; p.Type {
	case "item_completed":
		event = p.Item.event()
	case "user_message":
		event = wire.Event{Kind: wire.KindPrompt, ID: cmp.Or(p.Key, r.Timestamp), Text: p.Message}
	case "agent_message":
		event = wire.Event{Kind: wire.KindText, ID: r.Timestamp, Text: p.Message}
	case "agent_reasoning":
		event = wire.Event{Kind: wire.KindThinking, ID: r.Timestamp, Text: p.Text}
	case "web_search_end":
		tool, _ := item{Type: "webSearch", Query: p.Query, Action: p.Action}.tool()
		event = wire.Event{Kind: wire.KindTool, ID: p.Call, State: wire.StateCompleted, Tool: &tool}
	case "function_call", "custom_tool_call":
		if calls != nil {
			var arguments struct{ Cmd string }
			relay.Decode([]byte(p.Arguments), &arguments)
			calls[p.Call] = wire.Tool{Name: p.Name, Summary: relay.Brief(cmp.Or(arguments.Cmd, p.Arguments, p.Input))}
		}
	case "function_call_output", "custom_tool_call_output":
		if tool, open := calls[p.Call]; open {
			delete(calls, p.Call)
			// A person's answer may be a secret.
			if tool.Name != "request_user_input" {
				tool.Output = commandOutput(p.Output)
			}
			event = wire.Event{Kind: wire.KindTool, ID: p.Call, State: wire.StateCompleted, Tool: &tool}
		}
	}
	return event, event.Text != "" || event.Tool != nil
}

// commandOutput takes off the header with which a legacy transcript gave the model a command's output.
func commandOutput(result string) string {
	header, output, ok := strings.Cut(result, "\nOutput:\n")
	if !ok || !strings.HasPrefix(header, "Chunk ID: ") {
		return result
	}
	_, rest, _ := strings.Cut(header, "Process exited with code ")
	if code, _, _ := strings.Cut(rest, "\n"); code != "" && code != "0" {
		return relay.Join("\n", "Exit code "+code, output)
	}
	return output
}

func (s storedItem) event() wire.Event {
	var texts []string
	for _, part := range s.Content {
		if strings.HasSuffix(part.Type, "image") {
			part.Text = "[image]"
		}
		texts = append(texts, part.Text)
	}
	switch s.Type {
	case "":
		return wire.Event{}
	case "UserMessage":
		return wire.Event{Kind: wire.KindPrompt, ID: s.ID, Text: relay.Join("\n", texts...)}
	case "AgentMessage", "Plan":
		return wire.Event{Kind: wire.KindText, ID: s.ID, Text: s.Text + strings.Join(texts, "")}
	case "Reasoning":
		return wire.Event{Kind: wire.KindThinking, ID: s.ID, Text: strings.Join(s.Thought, paragraph)}
	}
	it := s.item
	it.Type, it.AggregatedOutput = strings.ToLower(s.Type[:1])+s.Type[1:], s.Output
	it.Command = strings.Join(s.Command, " ")
	if len(s.Command) == 3 && strings.HasSuffix(s.Command[0], "sh") {
		it.Command = s.Command[2]
	}
	for _, path := range slices.Sorted(maps.Keys(s.Changes)) {
		stored := s.Changes[path]
		c := change{Path: path, Diff: stored.Diff + stored.Content}
		c.Kind.Type, c.Kind.MoveTo = stored.Type, stored.MoveTo
		it.Changes = append(it.Changes, c)
	}
	if tool, ok := it.tool(); ok {
		return wire.Event{Kind: wire.KindTool, ID: s.ID, State: it.state(), Tool: &tool}
	}
	return wire.Event{}
}

func (transcripts) Arrived(root, conversation, key string) bool {
	all, _ := listRollouts(root)
	for _, path := range all.byID {
		if thread, _ := rolloutIDs(path); thread == conversation && transcript.Holds(path, key, func(line []byte) bool {
			var r row
			relay.Decode(line, &r)
			return r.Payload.Item.Key == key || r.Payload.Key == key
		}) {
			return true
		}
	}
	return false
}
