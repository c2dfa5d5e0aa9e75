//go:build unix

package chat

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/wire"
)

// paneRig is a pane whose host is a script. The test plays its loop.
type paneRig struct {
	*Pane
	t *testing.T
	// marks lists how far the host was told that the user has read.
	marks clienttest.Log
}

func cursorAt(seq int) wire.Cursor { return wire.Cursor(strconv.Itoa(seq)) }

// numbered gives the events from first to last of a journal in which each is a line that says its number.
func numbered(first, last int) (events []wire.Event) {
	for seq := first; seq <= last; seq++ {
		events = append(events, wire.Event{Seq: uint64(seq), Cursor: cursorAt(seq), Kind: wire.KindStatus, State: wire.StateNotice, Text: fmt.Sprintf("<%d>", seq)})
	}
	return events
}

// openPane opens a pane on a numbered journal. It has not been given its history yet.
func openPane(t *testing.T, status ops.Status, length int) *paneRig {
	r := &paneRig{t: t}
	c := &ops.Client{Client: clienttest.New(t, func(x clienttest.Exchange) {
		if x.Call.Op == wire.OpTab {
			r.marks.Add(fmt.Sprint(x.Call.Tab.Viewed))
		}
		if x.Reply(wire.Reply{Session: &idle.Session}); x.Call.Op != wire.OpRead {
			return
		}
		after, _ := strconv.Atoi(string(x.Call.Read.After))
		until, _ := strconv.Atoi(string(x.Call.Read.Until))
		if until == 0 {
			until = min(length, after+2*pageEvents) // The pane must hang up before this.
		} else {
			after = max(until-int(*x.Call.Read.Tail), 0)
		}
		for batch := range slices.Chunk(numbered(after+1, until), 500) {
			x.Events(batch...)
		}
		x.Reply(wire.Reply{})
	})}
	r.Pane = newPane(loop.New(t.Context()), c, status, Draft{}, termview.Key{})
	r.Resize(60, 20)
	return r
}

// screen finishes all work off the loop, and draws the pane.
func (r *paneRig) screen() string {
	var run func(tea.Cmd)
	run = func(cmd tea.Cmd) {
		switch msg := cmd().(type) {
		case tea.BatchMsg:
			for _, cmd := range msg {
				run(cmd)
			}
		case loop.Outcome:
			msg()
		}
	}
	for {
		r.Proceed(false)
		frame, cmd := r.Frame(), r.m.loop.Take()
		if cmd == nil {
			return ansi.Strip(strings.Join(frame.Lines, "\n"))
		}
		run(cmd)
	}
}

var eventNumber = regexp.MustCompile(`<(\d+)>`)

func (r *paneRig) firstShown() int {
	r.t.Helper()
	match := eventNumber.FindStringSubmatch(r.screen())
	if match == nil {
		r.t.Fatalf("no event is on screen:\n%s", r.screen())
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func (r *paneRig) wantShown(text string) {
	r.t.Helper()
	if screen := strings.Join(strings.Fields(strings.ReplaceAll(r.screen(), "─", "")), " "); !strings.Contains(screen, text) {
		r.t.Fatalf("%q is not in:\n%s", text, r.screen())
	}
}

// scrollBy moves by a number of events, in steps, and checks that no step skips or repeats any.
func (r *paneRig) scrollBy(events int) {
	r.t.Helper()
	step := max(min(events, 50), -50)
	for range events / step {
		before := r.firstShown()
		if r.Scroll(2 * step); r.firstShown() != before+step {
			r.t.Fatalf("a step of %d from %d led to %d", step, before, r.firstShown())
		}
		if r.past != nil && len(r.past.events) > 3*pageEvents {
			r.t.Fatalf("%d events are held", len(r.past.events))
		}
	}
}

func TestPaneOpensAtAnyEventAndScrollsBothWays(t *testing.T) {
	const length = 1_000_000
	r := openPane(t, idle, length)
	r.ShowEvent(400_000, cursorAt(400_000))
	r.Focus(true)
	r.handle(history(numbered(length-pageEvents+1, length)))
	r.wantShown("· <399999> Match · <400000>")
	r.Resize(50, 20)
	r.wantShown("Match · <400000>")
	r.scrollBy(-5000)
	r.Scroll(2*5100 + 2) // Far past what is held.
	r.ShowEvent(0, cursorAt(500_000))
	r.wantShown("Match · <500000>")
	r.Scroll(20)
	r.scrollBy(5000)
	if marks := r.marks.Entries(); len(marks) > 0 {
		t.Errorf("the end has not been seen, but the marks are %v", marks)
	}
	r.Input(tea.KeyPressMsg{Code: tea.KeyEnd})
	r.wantShown("<1000000>")
}

func TestPaneScrollsFromAMatchIntoTheLiveEnd(t *testing.T) {
	const length = 10_000
	r := openPane(t, idle, length)
	r.handle(history(numbered(length-pageEvents+1, length)))
	r.ShowEvent(5000, cursorAt(4999))
	r.wantShown("Match · <5000>")
	r.Scroll(20)
	r.scrollBy(4900)
	r.Scroll(1000)
	r.handle(newEvents(numbered(length+1, length+1)))
	r.wantShown("<10001>")

	r.Scroll(-20)
	r.scrollBy(-3000)
	r.ShowEvent(9000, cursorAt(9000))
	r.wantShown("Match · <9000>")
}

func TestOnlyAChatWithTheKeysMarksWhatIsRead(t *testing.T) {
	status := idle
	status.Session.Viewed = &wire.Viewed{Seq: 3}
	r := openPane(t, status, 5)
	wantMarks := func(want string) {
		t.Helper()
		if r.screen(); strings.Join(r.marks.Entries(), " ") != want {
			t.Fatalf("the marks are %v, not %s", r.marks.Entries(), want)
		}
	}
	r.handle(history(numbered(1, 5)))
	r.wantShown("<3> New since")
	wantMarks("")
	r.Focus(true)
	wantMarks("5")
	r.wantShown("<3> New since")

	r.handle(newEvents{{Seq: 6, Kind: wire.KindTurn, State: wire.StateStarted, Time: time.Now()}})
	for _, e := range numbered(7, 9) {
		r.handle(newEvents{e})
		wantMarks("5")
	}
	r.handle(newEvents{{Seq: 10, Kind: wire.KindTurn, State: wire.StateCompleted}})
	wantMarks("5 10")
	r.handle(newEvents{{Seq: 11, Kind: wire.KindCommand, Op: wire.OpTab}})
	wantMarks("5 10")

	r.Focus(false)
	r.handle(newEvents(numbered(12, 12)))
	wantMarks("5 10")
	r.Focus(true)
	r.wantShown("<9> New since")
	wantMarks("5 10 12")

	r.SetAway(true)
	r.handle(newEvents(numbered(13, 13)))
	wantMarks("5 10 12")
	r.SetAway(false)
	r.wantShown("<12> New since")
	wantMarks("5 10 12 13")

	status.Session.Scope = "watch"
	r.SetStatus(status)
	r.handle(newEvents(numbered(14, 14)))
	wantMarks("5 10 12 13")
}

func TestPaneExpandsACallInPlace(t *testing.T) {
	r := openPane(t, idle, 0)
	call := func(seq uint64, name string) wire.Event {
		return wire.Event{Seq: seq, Kind: wire.KindTool, ID: name, State: wire.StateCompleted, Tool: &wire.Tool{Name: name, Output: "1\n2\n3\n4\n5\nlast of " + name}}
	}
	r.handle(history(slices.Concat([]wire.Event{call(1, "old")}, numbered(2, 50), []wire.Event{call(51, "new")})))
	r.Focus(true)
	r.wantShown("2 more lines (Ctrl-L)")
	press := func(codes ...rune) {
		r.Input(tea.KeyPressMsg{Code: 'l', Mod: tea.ModCtrl})
		for _, code := range codes {
			r.screen()
			r.Input(tea.KeyPressMsg{Code: code})
		}
	}
	press(tea.KeyUp, tea.KeyEnter)
	r.wantShown("last of old · <2>")
	press(tea.KeyEnter)
	r.wantShown("2 more lines (Ctrl-L) · <2>")
}
