//go:build unix

package terminal

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func readAll(term *Terminal, offset uint64) (text string, from uint64) {
	var all strings.Builder
	p := make([]byte, 5000)
	_, from = term.ReadAt(p, offset)
	for n, at := term.ReadAt(p, offset); n > 0; n, at = term.ReadAt(p, at+uint64(n)) {
		all.Write(p[:n])
	}
	return all.String(), from
}

func TestOutputAndScreenOutlastRunAndHolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "terminal")
	first := open(t, dir)
	await(t, run(t, first, wire.TerminalSetup{Size: wire.Size{Cols: 30, Rows: 5}}, `trap '' HUP; sleep 100 & stty size; printf '日本'`))
	if err := first.Type([]byte("x")); wire.CodeOf(err) != wire.CodeSessionExited {
		t.Errorf("typing after the run: %v", err)
	}

	second := open(t, dir)
	if got := strings.Join(second.Screen(), "|"); got != "5 30|日本|||" {
		t.Errorf("the last screen is %q", got)
	}
	g := attach(t, second, wire.Attach{})
	if g.read("日本"); <-g.served != nil {
		t.Error("viewing a finished run failed")
	}
	await(t, run(t, second, wire.TerminalSetup{}, "printf again"))
	if got, from := readAll(second, 0); got != "5 30\r\n日本again" || from != 0 {
		t.Errorf("the history is %q from %d", got, from)
	}
}

func TestHistoryIsCappedWithAGap(t *testing.T) {
	const limit = 1 << 20
	dir := t.TempDir()
	await(t, run(t, open(t, dir), wire.TerminalSetup{History: limit}, "seq 400000"))
	term := open(t, dir)
	first, end := term.Span()
	got, from := readAll(term, 0)
	if from != first || first == 0 || uint64(len(got)) != end-first || len(got) > limit || len(got) < limit*3/4 || !strings.HasSuffix(got, "\n400000\r\n") {
		t.Errorf("read %d bytes from %d, of a span from %d to %d", len(got), from, first, end)
	}
}

func TestACrashLeavesAGapAndReusesNoOffset(t *testing.T) {
	dir := t.TempDir()
	crashed := open(t, dir)
	run(t, crashed, wire.TerminalSetup{}, "printf 'kept lost'; sleep 100")
	shows(t, crashed, "lost")
	crashed.history.flush()
	if err := os.Truncate(crashed.history.path(segment{}), 4); err != nil {
		t.Fatal(err)
	}
	next := open(t, dir)
	shows(t, next, "kept")
	await(t, run(t, next, wire.TerminalSetup{}, "printf new"))
	if got, from := readAll(next, crashed.end()); got != "new" || from <= crashed.end() {
		t.Errorf("behind the old end lies %q from %d", got, from)
	}
}

func TestTheTerminalWorksWithoutADisk(t *testing.T) {
	term := fresh(t)
	if err := os.WriteFile(term.history.dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, term, wire.TerminalSetup{}, "seq -f %070g 190001 200000; cat")
	shows(t, term, "200000")
	g := attach(t, term, wire.Attach{Resume: new(uint64(0))})
	g.read("200000")
	g.press("still here")
	if g.read("still here"); len(g.paints) != 1 || g.paints[0].Skipped == 0 {
		t.Errorf("the gap was announced as %v", g.paints)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, recordFile), []byte(`{"version":2,"size":"large"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); wire.CodeOf(err) != wire.CodeNewerFormat {
		t.Errorf("got %v", err)
	}
}

func TestHangupEndsTheProgram(t *testing.T) {
	// As a holder does. Under nohup, the program would otherwise inherit an ignored SIGHUP.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	term := fresh(t)
	finished := run(t, term, wire.TerminalSetup{}, "echo ready; exec sleep 100")
	shows(t, term, "ready")
	term.Hangup()
	await(t, finished)
}

func TestInputWaitsForTheProgramUpToALimit(t *testing.T) {
	term, gate := fresh(t), filepath.Join(t.TempDir(), "gate")
	run(t, term, wire.TerminalSetup{}, "stty raw -echo; mkfifo "+gate+"; echo ready; cat "+gate+"; head -c 1500000 | wc -c")
	shows(t, term, "ready")
	press(t, term, strings.Repeat("x", 1_500_000))
	if err := term.Type(make([]byte, 1_000_000)); wire.CodeOf(err) != wire.CodeTooLarge {
		t.Errorf("past the limit: %v", err)
	}
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	shows(t, term, "1500000")
}

func TestTermIsOneThatTheHostKnows(t *testing.T) {
	home := t.TempDir()
	if err := os.MkdirAll(filepath.Join(home, ".terminfo", "o"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, ".terminfo", "o", "own"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return map[string]string{"HOME": home}[name] }
	for want, got := range map[string]string{"own": "own", "unheard-of": defaultTerm, "": defaultTerm, "dumb": defaultTerm, "..": defaultTerm} {
		if name := Term(want, getenv); name != got {
			t.Errorf("%q gave %q", want, name)
		}
	}
}
