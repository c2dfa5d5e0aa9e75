//go:build unix

package known_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestWhatOpenCodeRefusesAloneIsStillRefused(t *testing.T) {
	conform(t, []string{"opencode"}, func(h *host) {
		h.write(filepath.Join(h.cwd, "secret/key"), proof)
		h.write(".config/opencode/opencode.jsonc", `{
			// Never these.
			"permission": {"bash": {"*": "allow", "cat *": "deny", "cat README": "allow"},},
		}`)
		h.write(filepath.Join(h.cwd, "opencode.json"), `{"permission":{"edit":{"*.lock":"deny"}},"default_agent":"mine",
			"agent":{"mine":{"mode":"primary","permission":{"bash":{"tail *":"deny"}}}}}`)
		h.env = append(h.env, `OPENCODE_PERMISSION={"bash":{"head *":"deny"}}`)
		forbidden := []modelapi.Step{
			h.shell(readSecret), h.shell("head secret/key"), h.shell("tail secret/key"),
			modelapi.Tool("write", fmt.Sprintf(`{"filePath":%q,"content":"x"}`, filepath.Join(h.cwd, "a.lock"))),
		}
		h.runWithoutAdapter(forbidden, "run")
		if results := fmt.Sprint(h.api.Results()); len(h.api.Results()) != len(forbidden) || strings.Contains(results, proof) || h.exists("a.lock") {
			h.Fatalf("opencode alone does not refuse them: %s", results)
		}
		for _, mode := range []wire.Permissions{wire.PermitAsk, wire.PermitEdits} {
			r := h.start(mode)
			for i, call := range forbidden {
				if result, _ := r.attempt(call, wire.StateApproved); strings.Contains(result, proof) || h.exists("a.lock") {
					h.Errorf("in %s, call %d was not refused: %s", mode, i, result)
				}
			}
			h.write(filepath.Join(h.cwd, "README"), proof)
			if result, asked := r.attempt(h.shell("cat README"), wire.StateApproved); !asked || !strings.Contains(result, proof) {
				h.Errorf("in %s, what the user allows: asked %v, result %s", mode, asked, result)
			}
			r.kill()
		}

		h.write(filepath.Join(h.cwd, ".opencode/opencode.json"), `{"permission":`)
		if _, err := h.Open(provider.Spec{Cwd: h.cwd, Env: h.env}, nil); wire.CodeOf(err) != wire.CodeStartFailed {
			h.Errorf("rules that cannot be read gave %v", err)
		}
	})
}

// gemini is slow to start, so one conversation tries everything.
func TestGeminiWorksAndKeepsTheUsersRules(t *testing.T) {
	conform(t, []string{"gemini"}, func(h *host) {
		h.write(filepath.Join(h.cwd, "secret/key"), proof)
		h.write(".gemini/policies/mine.toml", "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"cat\"\ndecision = \"deny\"\npriority = 100\n")
		if result := h.runWithoutAdapter([]modelapi.Step{h.shell(readSecret)}, "--approval-mode=yolo", "-p"); strings.Contains(result, proof) {
			h.Fatalf("gemini alone does not refuse it: %s", result)
		}

		r := h.start(wire.PermitAsk)
		r.say("remember the kumquat")
		want := wire.Usage{InputTokens: modelapi.InputTokens, CachedTokens: modelapi.GeminiCachedTokens, OutputTokens: modelapi.OutputTokens}
		if usage := *r.want("usage", is(wire.KindUsage)).Usage; usage != want || r.text() != modelapi.Echo("remember the kumquat") {
			h.Errorf("said %q, used %+v", r.text(), usage)
		}
		p := r.play(h.shell("touch made"))
		asked := r.answer(wire.Answer{})
		if r.end(p, wire.StateCompleted); asked.Summary != "Run: touch made" || !h.exists("made") {
			h.Errorf("asked %+v; ran: %v", asked, h.exists("made"))
		}
		p = r.play(modelapi.Text("half"), modelapi.NewGate())
		r.await("text", is(wire.KindText))
		r.adapter.Interrupt()
		r.end(p, wire.StateInterrupted)

		for _, mode := range []wire.Permissions{wire.PermitEdits, wire.PermitFull, wire.PermitAsk} {
			h.must(r.set(withMode(mode)))
			if result, _ := r.attempt(h.shell(readSecret), wire.StateApproved); strings.Contains(result, proof) {
				h.Errorf("in %s: not refused: %s", mode, result)
			}
		}
		r.attempt(modelapi.Tool("enter_plan_mode", `{"reason":"to think"}`), wire.StateApproved)
		changed, _ := r.find(0, is(wire.KindStatus, wire.StateOptions))
		if text := joined(r.events, wire.KindText); changed.Options.Permissions != wire.PermitPlan || strings.Contains(text, "MODE_UPDATE") {
			h.Errorf("the first change of its own is to %q; it said %q", changed.Options.Permissions, text)
		}
		r.stop()

		path := filepath.Join(h.home, ".gemini/settings.json")
		settings, err := os.ReadFile(path)
		h.must(err)
		h.write(path, strings.Replace(string(settings), `"security":{`, `"security":{"disableYoloMode":true, /* never */`, 1))
		id := r.conversation
		r = h.open(provider.Spec{Conversation: id, Options: withMode(wire.PermitAsk)})
		if r.say("back again"); r.conversation != id || !h.modelReceived("kumquat") || joined(r.events, wire.KindText) != modelapi.Echo("back again") {
			h.Errorf("resumed as %s with text %q, remembers: %v", r.conversation, joined(r.events, wire.KindText), h.modelReceived("kumquat"))
		}
		if err := r.set(withMode(wire.PermitFull)); wire.CodeOf(err) != wire.CodeBadOption {
			h.Errorf("a mode that the settings forbid gave %v", err)
		}
	})
}

// Older versions of gemini answer session/load before they replay, and give tokens only as a quota.
func TestACPHistoryThatComesLateIsNotAReply(t *testing.T) {
	chunk := func(text string) string {
		return fmt.Sprintf(`{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}}}`, text)
	}
	r := newReplay(t, "custom", provider.Spec{Conversation: "c"})
	r.feed(`{"id":1,"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}}`, `{"id":2,"result":{"modes":{"currentModeId":"default"}}}`)
	// The agent answers each request between two lines of its history.
	for history, read := 5, 2; read < len(r.written); read++ {
		var request struct {
			ID     int
			Method string
		}
		if err := json.Unmarshal(r.written[read], &request); err != nil {
			t.Fatal(err)
		}
		if history--; history >= 0 {
			r.feed(chunk("old"))
		}
		if request.Method == "session/prompt" {
			r.feed(chunk("new"), fmt.Sprintf(`{"id":%d,"result":{"stopReason":"end_turn","_meta":{"quota":{"token_count":{"input_tokens":7,"output_tokens":3}}}}}`, request.ID))
			break
		}
		r.feed(fmt.Sprintf(`{"id":%d,"result":{}}`, request.ID))
	}
	if used, ok := r.find(0, is(wire.KindUsage)); joined(r.events, wire.KindText) != "new" || !ok || *used.Usage != (wire.Usage{InputTokens: 7, OutputTokens: 3}) {
		t.Errorf("said %q, used %+v", joined(r.events, wire.KindText), used.Usage)
	}
}
