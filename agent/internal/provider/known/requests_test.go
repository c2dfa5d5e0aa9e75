//go:build unix

package known_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// edit writes a file, and gives the steps that change its line "two" to "2".
func (h *host) edit(name string) []modelapi.Step {
	path := filepath.Join(h.cwd, name)
	h.must(os.WriteFile(path, []byte("one\ntwo\nthree\n"), 0o600))
	patch := "apply_patch <<'END'\n*** Begin Patch\n*** Update File: " + name + "\n@@\n one\n-two\n+2\n*** End Patch\nEND"
	return pick(h,
		[]modelapi.Step{
			modelapi.Tool("Read", fmt.Sprintf(`{"file_path":%q}`, path)),
			modelapi.Tool("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":"two","new_string":"2"}`, path)),
		},
		[]modelapi.Step{modelapi.Tool("exec_command", fmt.Sprintf(`{"cmd":%q}`, patch))},
		[]modelapi.Step{modelapi.Tool("write", fmt.Sprintf(`{"filePath":%q,"content":"one\n2\nthree\n"}`, path))},
	)
}

func (h *host) edited(name string) bool {
	content, _ := os.ReadFile(filepath.Join(h.cwd, name))
	return string(content) == "one\n2\nthree\n"
}

func TestAskModeAndPlanModeAskFirst(t *testing.T) {
	conform(t, every, func(h *host) {
		r := h.start(wire.PermitAsk)
		const command = "touch 'a b' && echo \"it's\" made"
		p := r.play(h.shell(command))
		id, asked := r.request()
		if asked.Kind != wire.RequestApproval || asked.Summary != "Run: "+command || asked.Detail != command || h.exists("a b") {
			h.Errorf("asked %+v; ran already: %v", asked, h.exists("a b"))
		}
		r.adapter.Answer(wire.Answer{Request: id, State: wire.StateApproved})
		r.end(p, wire.StateCompleted)
		// The oldest Codex can report the end of a slow command after that of its turn.
		tool := r.await("the call's end", is(wire.KindTool, wire.StateCompleted)).Tool
		if tool.Summary != command || !strings.Contains(tool.Output, "it's made") && !r.withheld("it's made") || !h.exists("a b") {
			h.Errorf("tool = %+v", tool)
		}

		p = r.play(h.edit("notes")...)
		asked = r.answer(wire.Answer{})
		r.end(p, wire.StateCompleted)
		path := filepath.Join(h.cwd, "notes")
		want := "--- " + path + "\n+++ " + path + "\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
		if asked.Diff != want || !h.edited("notes") {
			h.Errorf("asked with diff %q; edited: %v", asked.Diff, h.edited("notes"))
		}
		r.want("the call's diff", func(e wire.Event) bool { return e.State == wire.StateCompleted && e.Tool != nil && e.Tool.Diff == want })
		r.record()

		p = r.play(h.shell("touch denied"))
		r.answer(wire.Answer{State: wire.StateDenied, Reason: "not on a Friday"})
		r.end(p, wire.StateCompleted)
		r.want("the denied call's end", is(wire.KindTool, wire.StateFailed))
		if h.exists("denied") || !h.modelReceived("not on a Friday") {
			h.Errorf("denied: ran %v, the model heard why: %v", h.exists("denied"), h.modelReceived("not on a Friday"))
		}

		p = r.play(h.shell("touch often"), h.shell("touch often"))
		if asked = r.answer(wire.Answer{Always: true}); asked.Always == "" {
			h.Error("no approval for the run is on offer")
		}
		r.end(p, wire.StateCompleted)
		p = r.play(h.shell("touch other"))
		r.answer(wire.Answer{State: wire.StateDenied})
		r.end(p, wire.StateCompleted)
		r.wantPlanModeToChangeNothing()
		if h.name == "opencode" {
			return
		}
		r.stop()

		// The provider has not stored the approval for the run.
		r = h.start(wire.PermitAsk)
		r.play(h.shell("touch often"))
		r.request()
	})
}

func TestWiderModesDoNotAsk(t *testing.T) {
	conform(t, every, func(h *host) {
		r := h.start(pick(h, wire.PermitAsk, wire.PermitAsk, wire.PermitEdits))
		h.must(r.set(wire.Options{Permissions: wire.PermitEdits}))
		if r.end(r.play(h.edit("notes")...), wire.StateCompleted); !h.edited("notes") {
			h.Error("the edit was not made")
		}
		outside := h.shell("git init -q " + filepath.Join(h.home, "elsewhere"))
		p := r.play(outside)
		r.answer(wire.Answer{State: wire.StateDenied})
		r.end(p, wire.StateCompleted)

		err := r.set(wire.Options{Permissions: wire.PermitFull})
		var refusal wire.Code
		if refusal = pick(h, "", "", wire.CodeUnsupported); h.name == "claude" && os.Geteuid() == 0 {
			refusal = wire.CodeBadOption
		}
		if wire.CodeOf(err) != refusal {
			h.Fatalf("Set full gave %v, want code %q", err, refusal)
		}
		if err == nil {
			r.end(r.play(outside), wire.StateCompleted)
			_, err := os.Stat(filepath.Join(h.home, "elsewhere"))
			h.must(err)
		}
	})
}

func (r *run) wantPlanModeToChangeNothing() {
	r.must(r.set(wire.Options{Permissions: wire.PermitPlan}))
	p := r.play(append(r.edit("frozen"), r.shell("touch x"))...)
	for {
		e := r.await("a request or the end", func(e wire.Event) bool { return e.Kind == wire.KindRequest || unblocksNext(p.ID)(e) })
		if e.Kind != wire.KindRequest {
			break
		}
		r.mark = len(r.events)
		r.adapter.Answer(wire.Answer{Request: e.ID, State: wire.StateDenied})
	}
	if r.edited("frozen") || r.exists("x") {
		r.Error("plan mode changed the folder without leave")
	}
}

func TestQuestionsAndPlansWaitForAPerson(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitPlan)
		const options = `"header":"Colour","question":"Which colour?","options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]`
		p := r.play(pick(h,
			modelapi.Tool("AskUserQuestion", `{"questions":[{"multiSelect":false,`+options+`}]}`),
			modelapi.Tool("request_user_input", `{"questions":[{"id":"colour",`+options+`}]}`)))
		asked := r.answer(wire.Answer{State: wire.StateAnswered, Answers: [][]string{{"chartreuse"}}})
		r.end(p, wire.StateCompleted)
		if asked.Kind != wire.RequestQuestion || asked.Questions[0].Text != "Which colour?" || asked.Questions[0].Choices[1] != (wire.Choice{Label: "Blue", Description: "cold"}) || !h.modelReceived("chartreuse") {
			h.Errorf("asked %+v; the model heard the answer: %v", asked, h.modelReceived("chartreuse"))
		}

		propose := []modelapi.Step{modelapi.Text("<proposed_plan>\n# Paint it\n</proposed_plan>\n")}
		if h.name == "claude" {
			file := regexp.MustCompile(regexp.QuoteMeta(h.root) + `/plans/[\w-]+\.md`).Find(h.api.Requests()[0].Body)
			h.must(os.MkdirAll(filepath.Dir(string(file)), 0o700))
			h.must(os.WriteFile(string(file), []byte("# Paint it\n"), 0o600))
			propose = []modelapi.Step{modelapi.Tool("ExitPlanMode", `{}`)}
		}
		p = r.play(propose...)
		asked = r.answer(wire.Answer{State: wire.StateDenied, Reason: "two coats"})
		r.end(p, wire.StateCompleted)
		if asked.Kind != wire.RequestPlan || !strings.Contains(asked.Detail, "# Paint it") || !h.modelReceived("two coats") {
			h.Errorf("asked %+v; the model heard the objection: %v", asked, h.modelReceived("two coats"))
		}

		p = r.play(propose...)
		r.request()
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)
		r.want("the withdrawal", is(wire.KindResolution, wire.StateWithdrawn))

		for _, next := range []wire.Permissions{wire.PermitAsk, wire.PermitEdits} {
			h.must(r.set(wire.Options{Permissions: wire.PermitPlan}))
			p = r.play(propose...)
			r.answer(wire.Answer{Always: next == wire.PermitEdits})
			r.end(p, wire.StateCompleted)
			if mode := r.want("the new mode", is(wire.KindStatus, wire.StateOptions)).Options.Permissions; mode != next {
				h.Errorf("after the approval the mode is %s, want %s", mode, next)
			}
		}
		if r.end(r.play(h.edit("notes")...), wire.StateCompleted); !h.edited("notes") {
			h.Error("the plan could not be carried out")
		}
	})
}

func TestMCPCallsAndFormsAsk(t *testing.T) {
	conform(t, native, func(h *host) {
		self, err := os.Executable()
		h.must(err)
		r := h.open(provider.Spec{Options: wire.Options{Permissions: wire.PermitAsk}, Args: pick(h,
			[]string{"--mcp-config", fmt.Sprintf(`{"mcpServers":{"desk":{"command":%q,"args":[%q],"alwaysLoad":true}}}`, self, mcpArgument)},
			[]string{"-c", fmt.Sprintf(`mcp_servers.desk={command=%q,args=[%q],required=true}`, self, mcpArgument)})})
		report := modelapi.MCP("desk", "report", `{"level":"high"}`)
		p := r.play(report, report)
		asked := r.answer(wire.Answer{Always: true})
		r.end(p, wire.StateCompleted)
		if !strings.HasSuffix(asked.Tool, "report") || asked.Detail != `{"level":"high"}` || asked.Always == "" {
			h.Errorf("asked %+v", asked)
		}
		if tool := r.want("the call's end", is(wire.KindTool, wire.StateCompleted)).Tool; tool.Output != "noted" {
			h.Errorf("tool = %+v", tool)
		}

		p = r.play(modelapi.MCP("desk", "survey", `{}`))
		r.answer(wire.Answer{})
		form := r.answer(wire.Answer{State: wire.StateAnswered, Answers: [][]string{{"3"}, {"west"}}})
		r.end(p, wire.StateCompleted)
		if len(form.Questions) != 2 || !slices.Contains(form.Questions[1].Choices, wire.Choice{Label: "west"}) {
			h.Errorf("form = %+v", form)
		}
		if got := r.want("the call's end", is(wire.KindTool, wire.StateCompleted)).Tool.Output; !strings.Contains(got, `{"count":3,"region":"west"}`) {
			h.Errorf("the server got %s", got)
		}
	})
}
