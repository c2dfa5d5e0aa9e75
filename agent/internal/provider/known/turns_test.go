//go:build unix

package known_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case mcpArgument:
		serveMCP()
	case hookArgument:
		logHook(os.Args[2], os.Args[3])
	default:
		m.Run()
	}
}

func TestProbeListsWithoutCallingTheModel(t *testing.T) {
	conform(t, every, func(h *host) {
		catalog := h.open(provider.Spec{Probe: true}).catalog
		if want := pick(h, providers.ClaudeVersion, providers.CodexVersion, providers.OpenCodeVersion); catalog.Version != want || catalog.LoggedOut {
			h.Errorf("catalog = %+v, want version %s, logged in", catalog, want)
		}
		works := pick(h, wire.Options{Model: strings.ToUpper(sonnet()), Effort: "LOW"}, wire.Options{Model: "Mock-Model", Effort: "high"}, wire.Options{Model: "mock/second"})
		h.must(provider.CheckOptions(h.name, catalog, works))
		if n := len(h.api.Requests()); n > 0 {
			h.Errorf("%d model calls", n)
		}
		if h.Transcripts == nil {
			return
		}
		if err := provider.CheckOptions(h.name, catalog, wire.Options{Model: "nonesuch"}); wire.CodeOf(err) != wire.CodeBadOption {
			h.Errorf("an unlisted model gave %v", err)
		}
		if !slices.Contains(catalog.Commands, "compact") {
			h.Errorf("commands = %v", catalog.Commands)
		}
	})
}

func TestOpenCodesOwnPortLetsNoStrangerIn(t *testing.T) {
	conform(t, []string{"opencode"}, func(h *host) {
		r := h.start(wire.PermitAsk)
		listening, err := exec.Command("ss", "-Hltnp").Output()
		h.must(err)
		port := regexp.MustCompile(fmt.Sprintf(`(127\.0\.0\.1:\d+) .*pid=%d,`, r.process.Process.Pid)).FindSubmatch(listening)
		if port == nil {
			h.Fatalf("it has no port any more, and so needs no password:\n%s", listening)
		}
		response, err := http.Get("http://" + string(port[1]) + "/session")
		h.must(err)
		if response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
			h.Errorf("a stranger got %s", response.Status)
		}
	})
}

func TestLoggedOutIsSeenBeforeAndAtAPrompt(t *testing.T) {
	conform(t, native, func(h *host) {
		h.logIn(providers.APIKey)
		h.env = slices.DeleteFunc(h.env, func(v string) bool { return strings.HasSuffix(v, providers.Key) })
		r := h.open(provider.Spec{Args: pick(h, nil, []string{"-c", "model_providers.mock.requires_openai_auth=true"})})
		if !r.catalog.LoggedOut {
			h.Error("the catalog says logged in")
		}
		r.end(r.send(wire.Prompt{Text: "hello"}), pick(h, wire.StateFailed, wire.StateRejected))
		r.want("logged_out", is(wire.KindStatus, wire.StateLoggedOut))
	})
}

func TestTurnStreamsOnceAndIsAccountedFor(t *testing.T) {
	conform(t, every, func(h *host) {
		h.env = append(h.env, "CLAUDE_CODE_ENABLE_TODO_TOOLS=1")
		r := h.open(provider.Spec{Args: pick(h, nil, []string{"-c", "tools.update_plan.enabled=true"}, nil)})
		gate := modelapi.NewGate()
		p := r.play(modelapi.Think("let me ", "see"), modelapi.Text("one ", "<two> "), gate, modelapi.Text("thrée\n"))
		r.await("text before the reply is whole", is(wire.KindText))
		if _, accepted := r.find(0, is(wire.KindDelivery, wire.StateAccepted)); accepted != pick(h, true, true, false) {
			h.Errorf("accepted in mid-turn = %v", accepted)
		}
		gate.Release()
		r.end(p, wire.StateCompleted)
		r.want("the receipt", is(wire.KindDelivery, wire.StateAccepted))
		if thought := joined(r.events, wire.KindThinking); r.text() != "one <two> thrée\n" || thought != "let me see" {
			h.Errorf("text %q, thinking %q", r.text(), thought)
		}
		first := *r.want("usage", is(wire.KindUsage)).Usage
		if first.InputTokens != modelapi.InputTokens || first.OutputTokens != modelapi.OutputTokens || (first.CostUSD > 0) != pick(h, true, false, false) {
			h.Errorf("usage = %+v", first)
		}

		var picture bytes.Buffer
		h.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
		r.end(r.send(wire.Prompt{Text: "look", Images: []wire.Image{{Name: "a.png", MediaType: "image/png", Data: picture.Bytes()}}}), wire.StateCompleted)
		if request, _ := h.api.Delivery("look"); len(request.Images) != 1 {
			h.Errorf("the model got %d images", len(request.Images))
		}
		if second := *r.want("usage", is(wire.KindUsage)).Usage; !sameUsage(first, second) {
			h.Errorf("like turns used %+v and %+v", first, second)
		}

		r.wantWholeTodoLists()

		options := pick(h, wire.Options{Model: "SONNET", Effort: "Low"}, wire.Options{Model: "GPT-5.5", Effort: "Low"}, wire.Options{Model: "Mock/Second"})
		h.must(r.set(options))
		r.say("with other options")
		if request, _ := h.api.Delivery("with other options"); request.Model != pick(h, sonnet(), "gpt-5.5", "second") || request.Effort != strings.ToLower(options.Effort) {
			h.Errorf("after Set the model is %s, effort %s", request.Model, request.Effort)
		}

		if end := r.end(r.play(modelapi.Fail(http.StatusBadRequest)), wire.StateFailed); !strings.Contains(end.Reason, "scripted failure") || r.text() != "" {
			h.Errorf("a failed turn has reason %q, text %q", end.Reason, r.text())
		}
		if h.name == "opencode" {
			if err := r.adapter.CheckPrompt(wire.Prompt{Text: "x", Steer: true}); wire.CodeOf(err) != wire.CodeUnsupported {
				h.Errorf("steering gave %v", err)
			}
			if err := r.set(wire.Options{Model: "nonesuch"}); wire.CodeOf(err) != wire.CodeBadOption {
				h.Errorf("an unlisted model gave %v", err)
			}
		}
	})
}

func sameUsage(a, b wire.Usage) bool {
	return a.InputTokens == b.InputTokens && a.OutputTokens == b.OutputTokens && math.Abs(a.CostUSD-b.CostUSD) < 1e-9
}

func TestRetriesRepeatNoText(t *testing.T) {
	const overloaded = "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		for _, last := range []string{"", overloaded} {
			h.faults.cut("beta", last)
			r.end(r.play(modelapi.Text("alpha ", "beta ", "gamma")), wire.StateCompleted)
			if r.text() != "alpha beta gamma" {
				h.Errorf("after a cut with %q, text = %q", last, r.text())
			}
		}
		if _, ok := r.find(0, is(wire.KindStatus, wire.StateRetrying)); !ok {
			h.Error("the retry was not shown")
		}
	})
}

func TestAccountTroubleIsNamed(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.end(r.play(modelapi.Fail(http.StatusUnauthorized)), wire.StateFailed)
		r.want("logged_out", is(wire.KindStatus, wire.StateLoggedOut))
		r.end(r.play(modelapi.Fail(http.StatusTooManyRequests)), wire.StateFailed)
		r.want("rate_limited", is(wire.KindStatus, wire.StateRateLimited))
		r.say("recovered")
		if h.name != "codex" {
			// Claude reports a reset time only for a subscription.
			return
		}
		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		h.faults.next <- func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("x-codex-primary-used-percent", "100")
			w.Header().Set("x-codex-primary-reset-at", fmt.Sprint(reset.Unix()))
			http.Error(w, `{"error":{"type":"usage_limit_reached"}}`, http.StatusTooManyRequests)
		}
		r.end(r.send(wire.Prompt{Text: "over the limit"}), wire.StateFailed)
		if until := r.want("rate_limited", is(wire.KindStatus, wire.StateRateLimited)).Until; !until.Equal(reset) {
			h.Errorf("limited until %v, want %v", until, reset)
		}
	})
}

func TestSteerReachesTheModelWithinTheTurn(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		steered := func(p, steer provider.Prompt) {
			h.Helper()
			r.end(p, wire.StateCompleted)
			r.want("the steer's receipt", func(e wire.Event) bool { return e.ID == steer.ID && e.State == wire.StateAccepted })
			if n := h.api.Deliveries(steer.Text); n != 1 {
				h.Errorf("the model saw %q %d times", steer.Text, n)
			}
		}
		gate := modelapi.NewGate()
		p := r.play(modelapi.Text("thinking aloud"), gate)
		r.await("text", is(wire.KindText))
		steer := r.send(wire.Prompt{Text: "go left", Steer: true})
		gate.Release()
		steered(p, steer)

		p = r.play(h.shell("touch x"))
		id, _ := r.request()
		steer = r.send(wire.Prompt{Text: "go right", Steer: true})
		r.adapter.Answer(wire.Answer{Request: id, State: wire.StateApproved})
		steered(p, steer)

		p = r.play(h.shell("touch y"))
		r.request()
		dropped := r.send(wire.Prompt{Text: "too late", Steer: true})
		// The answer to a later call shows that the provider has read the steer.
		h.must(r.set(wire.Options{Effort: "low"}))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		r.want("the dropped steer's rejection", unblocksNext(dropped.ID))
		if r.say("afterwards"); h.modelReceived(dropped.Text) {
			h.Error("the model saw a rejected steer")
		}
		r.stop()
		if !h.Transcripts.Arrived(h.root, r.conversation, steer.Key) || h.Transcripts.Arrived(h.root, r.conversation, dropped.Key) {
			h.Error("the transcript disagrees with the deliveries")
		}
	})
}

func TestInterruptEndsWhateverRuns(t *testing.T) {
	conform(t, every, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.adapter.Interrupt()
		r.say("an idle interrupt is harmless")

		p := r.play(modelapi.Text("half"), modelapi.NewGate())
		r.adapter.Interrupt()
		early := r.await("the end of a turn that was interrupted at once", unblocksNext(p.ID))
		if r.say("next"); early.State != wire.StateInterrupted && (h.name != "claude" || early.State != wire.StateRejected || h.modelReceived(p.Text)) {
			h.Errorf("interrupted at once, the prompt was %s; the model heard it: %v", early.State, h.modelReceived(p.Text))
		}

		p = r.play(modelapi.Text("half"), modelapi.NewGate())
		r.await("the turn", is(wire.KindTurn))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)

		p = r.play(modelapi.Text("half"), modelapi.NewGate())
		r.await("text", is(wire.KindText))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)

		p = r.play(h.shell("touch never"))
		id, _ := r.request()
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		r.await("the withdrawal", func(e wire.Event) bool { return e.ID == id && e.State == wire.StateWithdrawn })
		r.adapter.Answer(wire.Answer{Request: id, State: wire.StateApproved})

		// The command holds a pipe open for as long as it lives. It must not be
		// brand new: Codex leaves a command running only once it has settled.
		fifo := filepath.Join(h.cwd, "alive")
		h.must(syscall.Mkfifo(fifo, 0o600))
		p = r.play(h.shell("sleep 1; tail -f /dev/null > alive"))
		r.answer(wire.Answer{})
		r.until("the approval is written", func() bool { return true })
		began, ended := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(ended)
			if pipe, err := os.Open(fifo); err == nil {
				close(began)
				_, _ = io.Copy(io.Discard, pipe)
				pipe.Close()
			}
		}()
		h.receive(began, "the command's start")
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		h.receive(ended, "the command's end")
		r.want("the end of the tool call", is(wire.KindTool, wire.StateInterrupted))

		if r.say("still there"); !strings.HasSuffix(r.text(), "still there") || h.exists("never") {
			h.Errorf("afterwards: text %q, the withdrawn command ran: %v", r.text(), h.exists("never"))
		}
	})
}

func (h *host) receive(signal chan struct{}, what string) {
	h.Helper()
	select {
	case <-signal:
	case <-time.After(testTimeout):
		h.Fatalf("no sign of %s", what)
	}
}

func TestSlashCommandsAreTurns(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		first := r.say("remember the kumquat")
		if h.name == "claude" {
			first.ID = "again"
			r.adapter.Prompt(first)
			r.end(first, wire.StateCompleted)
			// The oldest version answers that it has no such command.
			if r.say("/model sonnet"); r.text() == "" || !providers.Old() && r.want("options", is(wire.KindStatus, wire.StateOptions)).Options.Model != "sonnet" {
				h.Error("/model showed nothing, or did not change the options")
			}
		} else {
			if r.say("/review the kumquat"); r.text() == "" {
				h.Error("/review showed nothing")
			}
			r.say("/rename fruit")
		}
		r.say("/compact")
		r.want("word of the compaction", func(e wire.Event) bool { return strings.Contains(e.Text, "compacted") })
		if r.say("/etc/hosts is no command"); !h.modelReceived("/etc/hosts is no command") {
			h.Error("a path was taken for a command")
		}
		old := r.conversation
		if r.say("/clear"); r.conversation == old {
			h.Fatal("/clear kept the conversation id")
		}
		fresh := r.say("a clean slate")
		if h.modelReceived("kumquat") {
			h.Error("/clear kept the history")
		}
		r.stop()
		if !h.Transcripts.Arrived(h.root, r.conversation, fresh.Key) {
			h.Error("the new id is not the transcript's")
		}
	})
}

func TestSubagentWorkHasAParent(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		gate := modelapi.NewGate()
		h.api.On("delegated", gate, h.shell("touch sub"), modelapi.Text("from below"))
		p := r.play(pick(h,
			modelapi.Tool("Agent", `{"description":"help","prompt":"delegated","subagent_type":"general-purpose"}`),
			modelapi.MCP(agentTools, "spawn_agent", `{"message":"delegated"}`)))
		// The oldest Claude runs a subagent within the turn.
		foreground := h.name == "claude" && providers.Old()
		if !foreground {
			r.end(p, wire.StateCompleted)
		}
		spawn := r.await("the spawning call", is(wire.KindTool))
		gate.Release()
		r.answer(wire.Answer{})
		said := r.await("the subagent's text", is(wire.KindSubagent))
		call := r.want("the subagent's call", func(e wire.Event) bool { return e.Tool != nil && e.Tool.Summary == "touch sub" })
		if said.Text != "from below" || said.Parent != spawn.ID || call.Parent != spawn.ID || strings.Contains(r.text(), "from below") {
			h.Errorf("subagent said %+v, called %+v", said, call)
		}
		if foreground {
			r.end(p, wire.StateCompleted)
		} else if h.name == "claude" {
			r.await("the turn that Claude begins itself", unblocksNext(""))
		}
	})
}

func (r *run) wantWholeTodoLists() {
	h := r.host
	r.end(r.play(pick(h,
		[]modelapi.Step{
			modelapi.Tool("TaskCreate", `{"subject":"dig","description":"d"}`), modelapi.Tool("TaskCreate", `{"subject":"plant","description":"d"}`),
			modelapi.Tool("TaskUpdate", `{"taskId":"1","status":"in_progress"}`),
		},
		[]modelapi.Step{modelapi.Tool("update_plan", `{"plan":[{"step":"dig","status":"in_progress"},{"step":"plant","status":"pending"}]}`)},
		[]modelapi.Step{modelapi.Tool("todowrite", `{"todos":[{"content":"dig","status":"in_progress","priority":"low"},{"content":"plant","status":"pending","priority":"low"}]}`)},
	)...), wire.StateCompleted)
	r.want("the list", func(e wire.Event) bool {
		return slices.Equal(e.Todos, []wire.Todo{{Text: "dig", State: wire.StateStarted}, {Text: "plant", State: wire.StateQueued}})
	})
}
