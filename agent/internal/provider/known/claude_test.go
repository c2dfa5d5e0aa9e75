//go:build unix

package known_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

var claudeOnly = []string{"claude"}

// sonnet is the id of the model that Claude's alias of that name stands for.
func sonnet() string {
	switch providers.ClaudeVersion {
	case providers.OldClaude:
		return "claude-sonnet-4-6"
	case "2.1.328":
		return "claude-sonnet-5-5"
	}
	return "claude-sonnet-5-6"
}

// put writes a file, with the folders above it.
func (h *host) put(path, content string) {
	h.Helper()
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(content), 0o600))
}

func TestClaudeSaysWhyItAsks(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		h.put(filepath.Join(h.root, "settings.json"), `{"permissions":{"ask":["Bash(uname:*)"]}}`)
		r := h.start(wire.PermitAsk)
		ask := func(command string) wire.Request {
			p := r.play(h.shell(command))
			asked := r.answer(wire.Answer{State: wire.StateDenied})
			r.end(p, wire.StateCompleted)
			return asked
		}
		if asked := ask("rm -rf " + h.home); !strings.Contains(asked.Reason, "Dangerous rm") || !asked.DefaultToNo {
			h.Errorf("a flagged rm: %+v", asked)
		}
		outside := filepath.Join(filepath.Dir(h.cwd), "outside")
		if asked := ask("touch " + outside); asked.BlockedPath != outside || asked.DefaultToNo {
			h.Errorf("a path outside the folder: %+v", asked)
		}
		if asked := ask("uname -a"); !strings.Contains(asked.Reason, "settings") {
			h.Errorf("a rule that asks: %+v", asked)
		}
	})
}

func TestClaudeSystemLinesAreUnderstood(t *testing.T) {
	// The driver fails a test in which a line is not understood.
	conform(t, claudeOnly, func(h *host) {
		r := h.start(wire.PermitAsk)
		p := r.play(h.shell("git init -q && git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m first"))
		r.answer(wire.Answer{})
		r.end(p, wire.StateCompleted)
		r.want("the commit", is(wire.KindTool, wire.StateCompleted))
	})
	// These need a real service, so they follow the schemas in Claude's program.
	r, _ := midTurn(t, "claude")
	for fields, want := range map[string]string{
		`"dev_intent","kind":"ios_app"`:                                                 "",
		`"permission_check_status","status":"checking"`:                                 "",
		`"code_change_published","action":"created","url":"https://example.com/pull/7"`: "pull request created: https://example.com/pull/7",
		`"model_fallback","content":"Switched to Sonnet"`:                               "Switched to Sonnet",
		`"model_consent_fallback","original_model":"big","fallback_model":"small"`:      "claude uses small in place of big",
	} {
		got := r.feed(`{"type":"system","subtype":` + fields + `}`)
		if joined(got, wire.KindStatus) != want || slices.ContainsFunc(got, is(wire.KindRaw)) {
			t.Errorf("%s gave %+v", fields, got)
		}
	}
}

func TestClaudeIsAskedForThinkingAndGivenAFullModelID(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		const dated = "claude-sonnet-4-5-20250929"
		r := h.start(wire.PermitAsk)
		if r.say("think"); !h.modelReceived(`"display":"summarized"`) {
			h.Error("no summary of the thinking was asked for")
		}
		for _, model := range []string{dated, "opus"} {
			h.must(provider.CheckOptions(h.name, r.catalog, wire.Options{Model: model}))
		}
		h.must(r.set(wire.Options{Model: dated}))
		r.say("after set")
		if request, _ := h.api.Delivery("after set"); request.Model != dated {
			h.Errorf("the model is %s", request.Model)
		}
	})
}

func TestClaudeAccountFailuresAreLogouts(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		r := h.start(wire.PermitAsk)
		h.faults.next <- func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."}}`)
		}
		r.end(r.send(wire.Prompt{Text: "no credit"}), wire.StateFailed)
		if cause := r.want("logged_out", is(wire.KindStatus, wire.StateLoggedOut)).Text; !strings.Contains(cause, "balance") {
			h.Errorf("the cause is %q", cause)
		}
		r.kill()

		// With the instance metadata service turned off, the search for credentials stays on this machine.
		h.env = append(h.env, "CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_BEDROCK_BASE_URL="+h.faults.URL, "AWS_ENDPOINT_URL="+h.faults.URL,
			"AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
		r = h.start(wire.PermitAsk)
		r.end(r.send(wire.Prompt{Text: "no credentials"}), wire.StateFailed)
		if cause := r.want("logged_out", is(wire.KindStatus, wire.StateLoggedOut)).Text; !strings.Contains(cause, "credentials") {
			h.Errorf("the cause is %q", cause)
		}
	})
}

func (r *run) background() (tasks []wire.Task) {
	for _, e := range r.events {
		if e.Kind == wire.KindBackground {
			tasks = e.Tasks
		}
	}
	return tasks
}

func TestClaudeBackgroundTasksOutliveAnInterruptAndStopOneByOne(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		r := h.open(provider.Spec{Options: wire.Options{Permissions: wire.PermitAsk}, Args: []string{"--allowedTools=Bash"}})
		gate := modelapi.NewGate()
		h.api.On("delegated", gate, modelapi.Text("from below"))
		r.end(r.play(
			modelapi.Tool("Bash", `{"command":"tail -f /dev/null","description":"serve","run_in_background":true}`),
			modelapi.Tool("Agent", `{"description":"help","prompt":"delegated","subagent_type":"general-purpose","run_in_background":true}`),
		), wire.StateCompleted)
		tasks := r.background()
		if len(tasks) != 2 || tasks[0].Kind != wire.TaskCommand || tasks[0].Summary != "serve" || tasks[1].Kind != wire.TaskAgent {
			h.Fatalf("tasks = %+v", tasks)
		}

		p := r.play(modelapi.Text("half"), modelapi.NewGate())
		r.await("text", is(wire.KindText))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		r.end(r.play(modelapi.Fail(http.StatusBadRequest)), wire.StateFailed)
		r.say("/cost")
		if r.say("still there"); !slices.Equal(r.background(), tasks) {
			h.Fatalf("after an interrupt, tasks = %+v", r.background())
		}

		stopped := false
		r.adapter.(provider.TaskStopper).StopTask(tasks[0].ID, func(err error) { h.must(err); stopped = true })
		if r.until("the stop", func() bool { return stopped }); !slices.Equal(r.background(), tasks[1:]) {
			h.Fatalf("after one was stopped, tasks = %+v", r.background())
		}
		gate.Release()
		r.await("the subagent's success", func(e wire.Event) bool { return strings.HasPrefix(e.Text, "task completed") })
		r.until("the subagent's end", func() bool { return len(r.background()) == 0 })
	})
}

func TestClaudeSaysThatItsTranscriptIsGone(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("remember the kumquat")
		r.stop()
		h.must(os.RemoveAll(filepath.Join(h.root, "projects")))
		r = h.open(provider.Spec{Conversation: r.conversation, Prompted: true})
		if warning := r.want("a warning", is(wire.KindStatus, wire.StateWarning)).Text; !strings.Contains(warning, "remembers nothing") {
			h.Errorf("the warning is %q", warning)
		}
	})
}
