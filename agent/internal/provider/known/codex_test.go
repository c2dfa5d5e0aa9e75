//go:build unix

package known_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

var onlyCodex = []string{"codex"}

func TestCodexSlashCommandsNeverReachTheModel(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		r := h.start(wire.PermitAsk)
		for _, text := range []string{"/undo", " /Model gpt-5.5", "/diff", "/init", "/prompts:mine now", "/stauts"} {
			name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), " ")
			if err := r.adapter.CheckPrompt(wire.Prompt{Text: text}); wire.CodeOf(err) != wire.CodeUnsupported || !strings.Contains(err.Error(), name) {
				h.Errorf("%q gave %v", text, err)
			}
		}
		for _, path := range []string{"/usr", "/users returns 500", "/status/health is down", "/main.go"} {
			if r.say(path); h.api.Deliveries(path) != 1 {
				h.Errorf("%q was taken for a command", path)
			}
		}
		calls := len(h.api.Requests())
		for _, text := range []string{"/status", "/context"} {
			used := fmt.Sprint("Context: ", modelapi.InputTokens+modelapi.OutputTokens, " of ")
			if r.say(text); !strings.Contains(r.text(), "mock-model") || !strings.Contains(r.text(), used) || len(h.api.Requests()) > calls {
				h.Errorf("%s said %q after %d model calls", text, r.text(), len(h.api.Requests())-calls)
			}
		}
	})
}

func TestCodexAsksForReasoningSummariesUnlessTheUserChose(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		for chosen, want := range map[string]string{"": "auto", "none": "", "detailed": "detailed"} {
			spec := provider.Spec{Options: wire.Options{Model: "gpt-5.5"}}
			if chosen != "" {
				spec.Args = []string{"-c", "model_reasoning_summary=" + chosen}
			}
			h.open(spec).say("think")
			var body struct{ Reasoning struct{ Summary string } }
			request, _ := h.api.Delivery("think")
			if h.must(json.Unmarshal(request.Body, &body)); body.Reasoning.Summary != want {
				h.Errorf("with %q the summary is %q, want %q", chosen, body.Reasoning.Summary, want)
			}
		}
	})
}

func TestCodexConfigProfileLiesBetweenTheUsersConfigAndTheProjects(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		const token = "a-token-of-the-profile"
		other := modelapi.Start(h.T)
		h.write(".codex/work.config.toml", fmt.Sprintf(`model = "work-model"
model_provider = "work"
developer_instructions = "from the profile"
[model_providers.work]
name = "work"
base_url = "%s/v1"
experimental_bearer_token = %q`, other.URL, token))
		h.write(filepath.Join(h.cwd, ".codex/config.toml"), `developer_instructions = "from the project"`)
		r := h.open(provider.Spec{Args: []string{"--profile=work"}, Options: withMode(wire.PermitAsk)})
		r.say("hello")
		request, _ := other.Delivery("hello")
		if body := string(request.Body); request.Model != "work-model" || !strings.Contains(body, "from the project") || strings.Contains(body, "from the profile") {
			h.Errorf("the profile's API got the model %q, and %.300s", request.Model, body)
		}
		if line := strings.Join(r.process.Args, " "); strings.Contains(line, token) {
			h.Errorf("a secret is on the command line: %s", line)
		}
		if _, err := h.Open(provider.Spec{Root: h.root, Args: []string{"-p", "play"}}, r.ledger); wire.CodeOf(err) != wire.CodeBadOption {
			h.Errorf("a profile that does not exist gave %v", err)
		}
	})
}

func TestCodexWebSearchShowsItsQuery(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		r := h.start(wire.PermitAsk)
		h.faults.next <- func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for i, action := range []string{`{"type":"search","query":"kumquat jam"}`, `{"type":"open_page","url":"https://example.com/jam"}`} {
				fmt.Fprintf(w, `data: {"type":"response.output_item.added","item":{"type":"web_search_call","id":"ws%d","status":"in_progress"}}`+"\n\n", i)
				fmt.Fprintf(w, `data: {"type":"response.output_item.done","item":{"type":"web_search_call","id":"ws%d","status":"completed","action":%s}}`+"\n\n", i, action)
			}
			fmt.Fprint(w, `data: {"type":"response.completed","response":{"id":"r"}}`+"\n\n")
		}
		r.say("look it up")
		var shown []string
		for _, e := range r.events {
			if e.Tool != nil {
				shown = append(shown, e.Tool.Summary)
			}
		}
		r.stop()
		stored := h.history(r.conversation)
		if !slices.Equal(shown, []string{"kumquat jam", "kumquat jam", "https://example.com/jam", "https://example.com/jam"}) || !slices.Contains(stored, "tool: kumquat jam → ") {
			h.Errorf("shown %q, stored %q", shown, stored)
		}
	})
}

func TestCodexCommandCanEndAfterItsTurn(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		r := h.start(wire.PermitFull)
		r.end(r.play(modelapi.Tool("exec_command", `{"cmd":"until test -e go; do sleep 0.1; done; exit 3","yield_time_ms":250}`)), wire.StateCompleted)
		h.write(filepath.Join(h.cwd, "go"), "")
		end := r.await("the call's end", is(wire.KindTool, wire.StateCompleted, wire.StateFailed, wire.StateInterrupted))
		if end.State != wire.StateFailed || !strings.HasPrefix(end.Tool.Output, "Exit code 3") {
			h.Errorf("the call was %s: %+v", end.State, end.Tool)
		}
	})
}

func TestCodexSecretAnswerIsInNoEvent(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		const secret = "hunter2-hunter2"
		r := h.start(wire.PermitPlan)
		const rest = `"header":"Login","question":"Which?","options":[{"label":"a","description":"a"},{"label":"b","description":"b"}]`
		p := r.play(modelapi.Tool("request_user_input", `{"questions":[{"id":"user",`+rest+`},{"id":"password","isSecret":true,`+rest+`}]}`))
		asked := r.answer(wire.Answer{State: wire.StateAnswered, Answers: [][]string{{"a"}, {secret}}})
		r.end(p, wire.StateCompleted)
		r.stop()
		if asked.Questions[0].Secret || !asked.Questions[1].Secret || !h.modelReceived(secret) {
			h.Errorf("asked %+v; the model heard the answer: %v", asked.Questions, h.modelReceived(secret))
		}
		events, err := json.Marshal(r.events)
		h.must(err)
		if all := fmt.Sprint(string(events), h.history(r.conversation)); strings.Contains(all, secret) {
			h.Errorf("the answer is in %s", all)
		}
	})
}

// call makes a request of Codex that the adapter knows nothing of.
func (r *run) call(method, params string, result any) {
	r.Helper()
	_, err := fmt.Fprintf(r.stdin, `{"id":"test","method":%q,"params":%s}`+"\n", method, params)
	r.must(err)
	for line := range r.lines {
		var reply struct{ ID, Result, Error json.RawMessage }
		if r.must(json.Unmarshal(line, &reply)); string(reply.ID) != `"test"` {
			continue
		}
		if reply.Error != nil {
			r.Fatalf("%s: %s", method, reply.Error)
		}
		r.must(json.Unmarshal(reply.Result, result))
		return
	}
	r.Fatalf("no answer to %s", method)
}

// rewind does what Codex's own interface does when the prompt that is so many turns back is edited.
func (r *run) rewind(turns int) {
	if providers.Old() {
		r.call("thread/rollback", fmt.Sprintf(`{"threadId":%q,"numTurns":%d}`, r.conversation, turns), new(struct{}))
		return
	}
	var latest struct{ Data []struct{ ID string } }
	r.call("thread/turns/list", fmt.Sprintf(`{"threadId":%q,"limit":%d,"sortDirection":"desc"}`, r.conversation, turns), &latest)
	r.call("thread/revert", fmt.Sprintf(`{"threadId":%q,"beforeTurnId":%q}`, r.conversation, latest.Data[turns-1].ID), new(struct{}))
}

func (h *host) promptsOf(conversation string) string {
	var prompts []string
	for _, line := range h.history(conversation) {
		if prompt, ok := strings.CutPrefix(line, "prompt: "); ok {
			prompts = append(prompts, prompt)
		}
	}
	return strings.Join(prompts, " ")
}

func TestCodexHistoryIsTheCurrentBranch(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("one")
		r.say("two")
		r.say("three")
		r.rewind(2)
		r.say("deux")
		r.say("trois")
		r.rewind(1)
		last := r.say("drei")
		r.stop()
		if got := h.promptsOf(r.conversation); got != "one deux drei" || !h.Transcripts.Arrived(h.root, r.conversation, last.Key) {
			h.Errorf("history = %q; the last prompt arrived: %v", got, h.Transcripts.Arrived(h.root, r.conversation, last.Key))
		}
		if found, err := h.Transcripts.List(h.root); err != nil || len(found) != 1 || found[0].ID != r.conversation || found[0].Summary != "one" {
			h.Errorf("listed %+v, %v", found, err)
		}

		fork := h.open(provider.Spec{Conversation: r.conversation, Fork: true})
		fork.say("vier")
		fork.call("thread/archive", fmt.Sprintf(`{"threadId":%q}`, r.conversation), new(struct{}))
		fork.stop()
		if got := h.promptsOf(fork.conversation); got != "one deux drei vier" {
			h.Errorf("a fork of what is now archived has the history %q", got)
		}
	})
}

// The pinned version no longer writes such a transcript, but users have them.
func TestCodexLegacyHistoryLeavesOutWhatWasRolledBack(t *testing.T) {
	h := &host{T: t, root: t.TempDir()}
	h.Provider, _ = known.Lookup("codex", wire.Program{})
	rows := `{"type":"session_meta","payload":{"id":"` + key(1) + `"}}` + "\n"
	for _, step := range strings.Fields("a b c 1 d 2 e 9 f g 1 h") {
		payload := fmt.Sprintf(`"user_message","message":%q`, step)
		if step < "a" {
			payload = `"thread_rolled_back","num_turns":` + step
		}
		rows += `{"timestamp":"2026-01-02T03:04:05Z","type":"event_msg","payload":{"type":` + payload + "}}\n"
	}
	path := filepath.Join(h.root, "sessions/2026/01/02/rollout-x-"+key(1)+".jsonl")
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(rows), 0o600))
	if got := h.promptsOf(key(1)); got != "f h" {
		t.Errorf("history = %q", got)
	}
}
