//go:build unix

package terminal

import (
	"errors"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// asker asks for the cursor's position at the first key, and shows all input from then on.
const asker = `stty raw -echo; printf ready; head -c 1 >/dev/null; printf '\033[6n asked '; exec cat -v`

func asking(t *testing.T) *Terminal {
	term := fresh(t)
	run(t, term, wire.TerminalSetup{}, asker)
	shows(t, term, "ready")
	return term
}

func TestAQueryIsAnsweredWhenNobodyCanBeAsked(t *testing.T) {
	term := asking(t)
	watcher := attach(t, term, wire.Attach{ReadOnly: true})
	watcher.press("?")
	press(t, term, "?")
	if got := watcher.read("asked ^[[1;6R"); strings.Contains(got, "\x1b[6n") || strings.Contains(got, "?") {
		t.Errorf("a read-only viewer got %q", got)
	}
}

func TestOnlyTheLeadIsAsked(t *testing.T) {
	term := asking(t)
	lead, other := attach(t, term, wire.Attach{}), attach(t, term, wire.Attach{})
	lead.press("?")
	lead.read("\x1b[6n asked")
	lead.press("\x1b[9;9R")
	lead.leave()
	press(t, term, ".")
	if got := other.read("."); !strings.HasSuffix(got, " asked ^[[9;9R.") || strings.Contains(got, "\x1b[6n") {
		t.Errorf("the other viewer got %q", got)
	}
}

func TestAStalledLeadIsAnsweredForAndItsLateAnswerDropped(t *testing.T) {
	t.Parallel()
	term := asking(t)
	lead := attach(t, term, wire.Attach{})
	lead.press("?")
	shows(t, term, "^[[1;6R")
	lead.read("asked")
	lead.press("\x1b[9;9R.")
	shows(t, term, "^[[1;6R.")
}

func TestALeadThatLeavesIsAnsweredFor(t *testing.T) {
	term := asking(t)
	lead := attach(t, term, wire.Attach{})
	lead.press("?")
	shows(t, term, "asked")
	lead.leave()
	press(t, term, ".")
	shows(t, term, "asked ^[[1;6R.")
}

func TestResumeGoesOnFromTheByteWithoutOldEffects(t *testing.T) {
	term := fresh(t)
	run(t, term, wire.TerminalSetup{}, `stty raw -echo; printf one; exec cat`)
	shows(t, term, "one")
	const effects = "\x1b]52;c;QQ==\a\x1b]8;;https://example.com\x1b\\"
	old := attach(t, term, wire.Attach{Viewer: "me"})
	old.read("one")
	old.press(effects + "two")
	old.read(effects + "two")
	press(t, term, effects+"three")
	shows(t, term, "three")

	again := attach(t, term, wire.Attach{Viewer: "me", Resume: &old.ack.Offset})
	if err := <-old.served; err == nil || again.opened.Received != uint64(len(effects+"two")) {
		t.Errorf("the old stream ended with %v, having brought %d bytes", err, again.opened.Received)
	}
	old.press("late")
	again.press("four")
	if got, want := again.read("four"), "\x1b]8;;https://example.com\x1b\\threefour"; got != want {
		t.Errorf("resumed with %q, want %q", got, want)
	}
}

func TestAttachingInsideASequenceGetsAllOfIt(t *testing.T) {
	term := fresh(t)
	run(t, term, wire.TerminalSetup{}, `stty -echo; printf 'one\033[3'; read key; printf 1mtwo`)
	shows(t, term, "one")
	g := attach(t, term, wire.Attach{})
	g.press("\r")
	g.read("\x1b[31mtwo")
}

func TestTheSizeIsThatOfTheLastToAct(t *testing.T) {
	term := fresh(t)
	run(t, term, wire.TerminalSetup{}, `stty -echo; while read step; do echo $step $(stty size); done`)
	sized := func(want string) {
		t.Helper()
		step, _, _ := strings.Cut(want, " ")
		press(t, term, step+"\r")
		shows(t, term, want)
	}
	first := attach(t, term, wire.Attach{Size: wire.Size{Cols: 50, Rows: 20}})
	second := attach(t, term, wire.Attach{Size: wire.Size{Cols: 60, Rows: 21}})
	attach(t, term, wire.Attach{Size: wire.Size{Cols: 70, Rows: 22}, ReadOnly: true})
	sized("attached 21 60")
	first.press("\r")
	sized("typed 20 50")
	_ = second.conn.Send(wire.TypeControl, wire.Control{Resize: &wire.Size{Cols: 65535, Rows: 23}})
	second.press("")
	sized("resized 23 1000")
	second.leave()
	sized("left 20 50")
}

func TestAStalledViewerHoldsUpNobodyAndSkipsAhead(t *testing.T) {
	t.Parallel()
	term := fresh(t)
	run(t, term, wire.TerminalSetup{History: 1 << 20}, `read key; seq -f %070g 270001 300000; read key; seq 300001 330000; cat`)
	stalled := attach(t, term, wire.Attach{})
	press(t, term, "\r")
	shows(t, term, "300000")

	healthy := attach(t, term, wire.Attach{})
	before := len(healthy.read("300000"))
	press(t, term, "\r")
	if got := healthy.read("330000\r\n"); len(got)-before != 2+30000*8 {
		t.Errorf("the healthy viewer got %d bytes", len(got)-before)
	}
	if got := stalled.read("330000"); len(got) > 512<<10 || len(stalled.paints) != 2 || stalled.paints[1].Skipped < 1<<20 {
		t.Errorf("the stalled viewer got %d bytes and the paints %v", len(got), stalled.paints)
	}
}

func TestAGarbledControlEndsOnlyItsViewer(t *testing.T) {
	term := asking(t)
	g := attach(t, term, wire.Attach{})
	g.read("ready")
	_ = g.conn.Write(wire.TypeControl, []byte("{"))
	if coded, ok := errors.AsType[*wire.Error](<-g.served); !ok || coded.Code != wire.CodeBadFrame {
		t.Errorf("ended with %v", coded)
	}
	press(t, term, "?")
	shows(t, term, "asked")
}
