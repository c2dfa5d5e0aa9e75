//go:build unix

package known_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestResumeContinuesAndForkBranches(t *testing.T) {
	conform(t, every, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("remember the kumquat")
		spent, id := *r.want("usage", is(wire.KindUsage)).Usage, r.conversation
		r.stop()

		r = h.open(provider.Spec{Conversation: id, Fork: true})
		r.say("only in the fork")
		fork := r.conversation
		if usage := *r.want("usage", is(wire.KindUsage)).Usage; fork == id || !h.modelReceived("kumquat") || !sameUsage(usage, spent) {
			h.Errorf("fork %s of %s used %+v, remembers: %v", fork, id, usage, h.modelReceived("kumquat"))
		}
		r.stop()

		r = h.open(provider.Spec{Conversation: id, Spent: spent, Options: wire.Options{Permissions: wire.PermitAsk}})
		r.say("back again")
		if text := joined(r.events, wire.KindText); r.conversation != id || !h.modelReceived("kumquat") || h.modelReceived("only in the fork") || text != modelapi.Echo("back again") {
			h.Errorf("resumed as %s with text %q, remembers: %v", r.conversation, text, h.modelReceived("kumquat"))
		}
		if usage := *r.want("usage", is(wire.KindUsage)).Usage; !sameUsage(usage, spent) {
			h.Errorf("like turns used %+v and, after a resume, %+v", spent, usage)
		}
		// The oldest Codex lets two processes open one conversation.
		if h.name == "codex" && !providers.Old() {
			if err := h.launch(provider.Spec{Conversation: id}).failure; wire.CodeOf(err) != wire.CodeConversationInUse {
				h.Errorf("a second process gave %v", err)
			}
		}
		if h.Transcripts != nil {
			want := []string{"prompt: remember the kumquat", "text: echo: remember the kumquat", "prompt: only in the fork", "text: echo: only in the fork"}
			if got := h.history(fork); !slices.Equal(got, want) {
				h.Errorf("the fork's history = %q", got)
			}
		}
	})
}

func TestConversationWithoutAPromptCanBeContinued(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.stop()
		if found, err := h.Transcripts.List(h.root); len(found) > 0 || err != nil {
			h.Errorf("listed %v, %v", found, err)
		}
		fork := h.open(provider.Spec{Conversation: r.conversation, Fork: true})
		if fork.say("in the fork"); fork.conversation == r.conversation {
			h.Error("the fork took over the id")
		}
		r = h.open(provider.Spec{Conversation: r.conversation})
		r.say("at last")
		r.say("/clear")
		r.stop()
		h.open(provider.Spec{Conversation: r.conversation}).say("after a clear")
	})
}

func (h *host) history(conversation string) (lines []string) {
	for e, err := range h.Transcripts.History(h.root, conversation) {
		h.must(err)
		if e.Time.IsZero() {
			h.Errorf("no time on %+v", e)
		}
		switch {
		case e.Tool == nil:
			lines = append(lines, fmt.Sprintf("%s: %s", e.Kind, e.Text))
		case e.State != wire.StateStarted:
			lines = append(lines, fmt.Sprintf("tool: %s → %s", e.Tool.Summary, strings.TrimSpace(e.Tool.Output)))
		}
	}
	return lines
}

func TestTranscriptsTellWhatHappened(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		p := r.play(modelapi.Think("hm"), modelapi.Text("first"), h.shell("touch x; echo made$?"), modelapi.Text("last"))
		r.answer(wire.Answer{})
		r.end(p, wire.StateCompleted)
		r.stop()

		found, err := h.Transcripts.List(h.root)
		h.must(err)
		if len(found) != 1 || found[0] != (wire.Conversation{ID: r.conversation, Provider: h.name, Cwd: h.cwd, Summary: p.Text, Updated: found[0].Updated}) {
			h.Errorf("listed %+v", found)
		}
		want := []string{"prompt: " + p.Text, "thinking: hm", "text: first", "tool: touch x; echo made$? → made0", "text: last"}
		got := h.history(r.conversation)
		if at := slices.Index(got, "tool: touch x; echo made$? → "); at >= 0 && r.withheld("made0") {
			got[at] += "made0"
		}
		if !slices.Equal(got, want) {
			h.Errorf("history = %q", got)
		}
		if !h.Transcripts.Arrived(h.root, r.conversation, p.Key) || h.Transcripts.Arrived(h.root, r.conversation, key(99)) {
			h.Error("Arrived is wrong")
		}
		for _, err := range h.Transcripts.History(h.root, "../"+r.conversation) {
			if wire.CodeOf(err) != wire.CodeSessionNotFound {
				h.Errorf("a path for an id gave %v", err)
			}
		}
	})
}

// Each transcript is a sparse gigabyte, which List cannot afford to read.
func TestListReadsOnlyTheStartOfATranscript(t *testing.T) {
	for name, format := range map[string]struct{ path, rows string }{
		"claude": {"projects/-app/%s.jsonl", `{"type":"user","sessionId":"%s","cwd":"/app","message":{"content":"héllo\r\nthere"}}`},
		"codex": {"sessions/2026/01/02/rollout-x-%s.jsonl", `{"type":"session_meta","payload":{"id":"%s","cwd":"/app","source":"cli"}}` + "\r\n\r\nnot JSON\r\n" +
			`{"type":"event_msg","payload":{"type":"user_message","message":"héllo\r\nthere"}}`},
	} {
		h := &host{T: t, root: t.TempDir()}
		h.Provider, _ = known.Lookup(name, wire.Program{})
		const count = 1000
		for i := range count {
			path := filepath.Join(h.root, fmt.Sprintf(format.path, key(i)))
			h.must(os.MkdirAll(filepath.Dir(path), 0o700))
			h.must(os.WriteFile(path, fmt.Appendf(nil, format.rows+"\r\n", key(i)), 0o600))
			h.must(os.Truncate(path, 1<<30))
			h.must(os.Chtimes(path, time.Time{}, time.Unix(int64(1e9+i), 0)))
		}
		found, err := h.Transcripts.List(h.root)
		h.must(err)
		if len(found) != count || found[0].ID != key(count-1) || found[0].Summary != "héllo there" {
			t.Errorf("%s: listed %d, first %+v", name, len(found), found[:min(1, len(found))])
		}
	}
}
