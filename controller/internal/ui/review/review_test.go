//go:build unix

package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/wire"
)

// change is a file before and after.
type change struct{ path, before, after string }

// host is a scripted host with changes, which keeps comments and notes every call.
type host struct {
	mu       sync.Mutex
	changes  []change
	tooLarge bool
	refusal  wire.Code
	comments []wire.Comment
	calls    []wire.Call
}

func (h *host) serve(x clienttest.Exchange) {
	h.mu.Lock()
	defer h.mu.Unlock()
	call, reply := *x.Call, wire.Reply{Session: new(wire.Session), Lines: []string{"path"}, Delivery: &wire.Delivery{}}
	if h.calls = append(h.calls, call); h.refusal != "" {
		x.Refuse(h.refusal)
		return
	}
	switch call.Op {
	case wire.OpDiff:
		reply.Diff = h.diff(call.Review)
	case wire.OpAddComment:
		call.Comment.ID = call.ID
		h.comments = append(h.comments, *call.Comment)
	case wire.OpDeleteComment:
		h.comments = slices.DeleteFunc(h.comments, func(c wire.Comment) bool { return c.ID == call.Target })
	}
	reply.Comments = h.comments
	x.Reply(reply)
}

func (h *host) diff(only *wire.Review) *wire.Diff {
	diff := &wire.Diff{TooLarge: h.tooLarge && only == nil}
	for _, c := range h.changes {
		context := 3
		if only != nil && only.Path != c.path {
			continue
		} else if only != nil && only.Whole {
			context = 1 << 20
		}
		hunks, _ := udiff.ToUnified("a", "b", c.before, udiff.Lines(c.before, c.after), context)
		diff.Files = append(diff.Files, wire.FileDiff{Path: c.path, Status: "modified", Added: strings.Count(hunks, "\n+") - 1, Removed: strings.Count(hunks, "\n-")})
		if !diff.TooLarge {
			diff.Patch = fmt.Appendf(diff.Patch, "diff --git a/%s b/%[1]s\nindex 1..%d 100644\n%s", c.path, len(c.after), hunks)
		}
	}
	return diff
}

// set changes the host between calls.
func (h *host) set(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *host) callsOf(op wire.Op) (calls []wire.Call) {
	h.set(func() { calls = slices.DeleteFunc(slices.Clone(h.calls), func(c wire.Call) bool { return c.Op != op }) })
	return calls
}

// rig plays the screen around a view, and its loop.
type rig struct {
	*View
	t interface {
		Helper()
		Fatalf(string, ...any)
	}
	size  [2]int
	frame look.Frame
}

func connect(t *testing.T, h *host) *ops.Client {
	return &ops.Client{Client: clienttest.New(t, h.serve)}
}

func open(t *testing.T, c *ops.Client, width, height int) *rig {
	status := ops.Status{Session: wire.Session{Host: "gpu1", Name: "fix"}, Host: api.Host{Name: "gpu1", Contact: api.Connected}}
	actions := &manage.Actions{Loop: loop.New(t.Context()), Client: c}
	r := &rig{t: t, size: [2]int{width, height}, View: New(actions, status, ops.ReviewScope{}, func(action string) string { return action })}
	r.settle()
	return r
}

// settle draws, and runs all that the view has started, until it starts no more.
func (r *rig) settle() {
	for {
		r.frame = r.Draw(r.size[0], r.size[1])
		work := r.actions.Loop.Take()
		if work == nil {
			return
		}
		run(work)
	}
}

func run(work tea.Cmd) {
	switch msg := work().(type) {
	case loop.Outcome:
		msg()
	case tea.BatchMsg:
		for _, each := range msg {
			run(each)
		}
	}
}

// do takes actions or, while the view or a question takes keys, words to type, "enter" and "esc".
func (r *rig) do(steps string) {
	for step := range strings.FieldsSeq(steps) {
		press := tea.KeyPressMsg{Code: []rune(step)[0], Text: step}
		if code, named := map[string]rune{"enter": tea.KeyEnter, "esc": tea.KeyEscape}[step]; named {
			press = tea.KeyPressMsg{Code: code}
		}
		switch {
		case r.actions.Asking():
			r.actions.Input(press)
		case r.Typing():
			r.Input(press)
		default:
			r.Act(step)
		}
		r.settle()
	}
}

func (r *rig) screen() string { return ansi.Strip(strings.Join(r.frame.Lines, "\n")) }

// shows checks that the screen has the texts in this order, ignoring how many spaces there are.
func (r *rig) shows(texts ...string) {
	r.t.Helper()
	rest := strings.Join(strings.Fields(r.screen()), " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			r.t.Fatalf("%q is missing:\n%s", text, r.screen())
		}
	}
}

func numbered(count int) string {
	var text strings.Builder
	for n := 1; n <= count; n++ {
		fmt.Fprintf(&text, "x := call(%d)\n", n)
	}
	return text.String()
}

func twoHunks() *host {
	before := numbered(100)
	after := strings.NewReplacer("call(10)", "other(10)\ninserted", "call(80)", "other(80)").Replace(before)
	return &host{changes: []change{{"src/main.go", before, after}, {"go.sum", "a\n", "needle\n"}}}
}

func TestACommentQuotesTheSelectedLinesAndStandsBelowThem(t *testing.T) {
	for width, want := range map[int]string{
		40:  "10 11 false [-x := call(10) +x := other(10) +inserted]",
		200: "10 10 true [-x := call(10)]",
	} {
		h := twoHunks()
		r := open(t, connect(t, h), width, 30)
		r.do("next_change left select down down")
		if width == 200 {
			r.do("up")
		}
		h.set(func() { h.refusal = wire.CodeDiskFull })
		r.do("comment why enter")
		r.shows("Comment on", "why")
		h.set(func() { h.refusal = "" })
		r.do("enter")
		if c := h.callsOf(wire.OpAddComment)[1].Comment; fmt.Sprint(c.Line, c.End, c.Removed, c.Quote) != want || c.Text != "why" {
			t.Errorf("at %d columns the comment is %+v", width, c)
		}
		r.shows("●1", "call(10)", "● ", "┃ why", "call(11)")
		r.do("send_comments")
		if len(h.callsOf(wire.OpSendComments)) != 1 || h.callsOf(wire.OpMarkReviewed)[0].Review.Digest != r.shown.Digest {
			t.Error("sending has not ended the review")
		}
	}
}

func TestSendingMayBeAskedForWhileTheCommentIsSaved(t *testing.T) {
	h := twoHunks()
	r := open(t, connect(t, h), 80, 30)
	r.do("next_change comment why")
	r.Input(tea.KeyPressMsg{Code: tea.KeyEnter})
	r.Input(tea.KeyPressMsg{Code: 'S', Text: r.keyName("send_comments")})
	if r.settle(); len(h.callsOf(wire.OpSendComments)) != 1 {
		t.Error("the comment was not sent")
	}
}

func TestARevertIsAskedAboutAndNamesWhatWasShown(t *testing.T) {
	h := twoHunks()
	r := open(t, connect(t, h), 80, 30)
	digest := r.files[0].Digest()
	r.do("next_change next_change revert n revert")
	r.shows("┃77 78", "┃83 84")
	// A turn that ends under the question changes neither the screen nor what is asked for.
	h.set(func() { h.changes[0].after += "more\n" })
	status := r.Status()
	for _, status.Session.InTurn = range []bool{true, false} {
		r.SetStatus(status)
		r.settle()
	}
	r.do("y")
	if calls := h.callsOf(wire.OpRevert); len(calls) != 1 || *calls[0].Review != (wire.Review{Path: "src/main.go", Digest: digest, Hunk: 2}) {
		t.Fatalf("the reverts: %+v", calls)
	}
	r.shows("❯ 80 - x := call(80)", "+ more")
}

func TestATurnThatWasNeverSeenRunningRefreshesTheChanges(t *testing.T) {
	h := new(host)
	r := open(t, connect(t, h), 80, 24)
	h.set(func() { h.changes = twoHunks().changes })
	status := r.Status()
	status.Session.Usage = &wire.Usage{OutputTokens: 1}
	r.SetStatus(status)
	r.settle()
	r.shows("other(10)")
}

func TestFoldedLinesCanBeShownAndSearched(t *testing.T) {
	r := open(t, connect(t, twoHunks()), 80, 100)
	r.shows("⋯ 6 unchanged lines", "⋯ 63 unchanged lines", "⋯ the rest of the file", "▸ M go.sum")
	r.do("next_change down down down down down down open")
	r.shows("33 34 x := call(33)", "⋯ 23 unchanged lines", "57 58 x := call(57)", "⋯ 17 unchanged lines")
	r.do("search_diff NEEDLE")
	r.shows("no match")
	r.do("esc search_diff needle enter")
	r.shows("match 1 of 1", "▾ M go.sum", "❯ 1 + needle")
	r.do("search_diff other enter previous_match")
	r.shows("match 2 of 2", "❯ 81 + x := other(80)")
}

func TestOnlyTheLinesOnScreenAreHighlighted(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	r := open(t, connect(t, &host{changes: []change{{"a.go", "return old\n", "return now\n" + numbered(20_000)}}}), 80, 24)
	if line := r.frame.Lines[3]; !strings.Contains(line, look.Ask.On("return")) || !strings.Contains(line, look.Reverse.On(look.Good.On("now"))) {
		t.Errorf("the keyword or the changed word is not marked in %q", line)
	}
	r.do("last")
	if r.shows("20001 + x := call(20000)"); len(r.files[0].highlighted) > 2*24+lookBack {
		t.Errorf("%d lines were lexed", len(r.files[0].highlighted))
	}
}

func TestOnlyAReviewThatWasReadThroughIsMarkedOnClosing(t *testing.T) {
	h := twoHunks()
	c := connect(t, h)
	for marks, steps := range []string{"fold_all", "last"} {
		r := open(t, c, 80, 12)
		r.do(steps)
		r.Close()
		if r.settle(); len(h.callsOf(wire.OpMarkReviewed)) != marks {
			t.Errorf("after %s there should be %d marks", steps, marks)
		}
	}
}

func TestEmptyFailedTooLargeAndLostLinkSaySo(t *testing.T) {
	h := &host{refusal: wire.CodeGitNotFound}
	r := open(t, connect(t, h), 80, 24)
	r.shows("Cannot read the changes: git_not_found")
	h.set(func() { h.refusal = "" })
	r.do("refresh")
	r.shows("Nothing has changed.")
	h.set(func() { h.changes, h.tooLarge = twoHunks().changes, true })

	status := r.Status()
	lost := status
	lost.Host.Contact, lost.Host.Reason = api.Unreachable, "no route"
	r.SetStatus(lost)
	r.do("refresh undo_revert")
	r.shows("gpu1 unreachable", "Nothing has changed.")
	r.SetStatus(status)
	r.do("down")
	r.shows("over 24 MiB", "src/main.go", "reads this file's changes")
	r.do("down open")
	r.shows("other(10)")
	if len(h.callsOf(wire.OpUndoRevert)) > 0 {
		t.Error("a command was sent without a link")
	}
}

func TestEveryScreenFitsAndIsHarmless(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "word ", "日本語", "🎉", "\x1b[2J", "\x1b]0;x\a", "\t", "\r", "\u009b", "\xff", strings.Repeat("long", 200)})
	text := rapid.Map(rapid.SliceOfN(parts, 0, 4), func(parts []string) string { return strings.Join(parts, "") })
	steps := strings.Fields("up down down down first last scroll_up scroll_down open open back enter enter esc y word")
	for _, binding := range Bindings() {
		steps = append(steps, binding.Action)
	}
	h := new(host)
	c := connect(t, h)
	rapid.Check(t, func(rt *rapid.T) {
		edit := func() {
			h.changes = nil
			for n := range rapid.IntRange(0, 3).Draw(rt, "files") {
				path, lines := fmt.Sprint(n, "/", strings.ToValidUTF8(text.Draw(rt, "name"), ""), ".txt"), numbered(rapid.IntRange(0, 12).Draw(rt, "lines"))
				h.changes = append(h.changes, change{path, "first\n" + lines + "old\n" + lines, text.Draw(rt, "head") + "\n" + lines + text.Draw(rt, "tail")})
			}
		}
		h.set(func() {
			h.comments, h.calls = []wire.Comment{{ID: "c", Path: "0/.txt", Line: 1, Quote: []string{" " + text.Draw(rt, "quote")}, Text: text.Draw(rt, "comment")}}, nil
			edit()
		})
		r := open(t, c, rapid.SampledFrom([]int{20, 40, 80, 120, 200}).Draw(rt, "width"), rapid.IntRange(5, 24).Draw(rt, "height"))
		for i := range 25 {
			if i == 15 {
				h.set(edit)
				r.do("refresh")
			} else if i%6 == 5 {
				r.Mouse(tea.MouseMotionMsg{Button: tea.MouseLeft}, r.size[0]-1, rapid.IntRange(0, 24).Draw(rt, "y"))
			}
			r.do(rapid.SampledFrom(steps).Draw(rt, "step"))
			for _, line := range r.frame.Lines {
				if look.Width(line) > r.size[0] || strings.ContainsAny(line, "\a\r\n\t\u009b") || strings.Contains(line, "\x1b[2J") {
					rt.Fatalf("the line %q in:\n%s", line, r.screen())
				}
			}
			if len(r.rows) > 0 && r.menu == nil && !slices.Contains(slices.Collect(maps.Values(r.rowAt)), r.cursor) {
				rt.Fatalf("the cursor is out of sight:\n%s", r.screen())
			}
		}
	})
}
