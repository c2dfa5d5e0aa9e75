package screen

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/screen/screentest"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

var small = wire.Size{Cols: 20, Rows: 6}

// renderInTmux returns what tmux makes of output: history, screen, colours, and a mark at the cursor in its pen.
func renderInTmux(t *testing.T, size wire.Size, output string, flags ...tmux.Flag) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "output")
	if err := os.WriteFile(file, []byte(output+"§"), 0o600); err != nil {
		t.Fatal(err)
	}
	term := tmux.Start(t, tmux.Options{
		Argv: []string{"/bin/sh", "-c", `stty raw -echo; exec cat "$0" -`, file},
		Env:  []string{"PATH=/usr/bin:/bin"}, Cols: int(size.Cols), Rows: int(size.Rows),
	})
	return screentest.SpelledOut(term.Wait("§", append(flags, tmux.Scrollback, tmux.Escapes)...))
}

func written(size wire.Size, output string) *Screen {
	s := New(size)
	s.Write([]byte(output), nil)
	return s
}

func painted(s *Screen) string {
	return string(s.Paint(s.Size(), Parts{History: true, Settings: true}))
}

// states pairs output with more output, whose effect shows the state that the first has left.
var states = map[string][2]string{
	"colours":         {"\x1b[31;1ma\x1b[0;91mb\x1b[38;5;1mc\x1b[38;2;1;2;3;48:2::4:5:6md\x1b[0;2;3;4:3;58;5;9;9;53me\x1b[22;24;7m", "f"},
	"wide":            {"日本語 e\u0301 😀\r\n1234567890123456789日本", "x"},
	"about to wrap":   {"12345678901234567890", "x"},
	"wide at the end": {"123456789012345678日", "x"},
	"history":         {strings.Repeat("\x1b[32mline\x1b[m and a tail that wraps\r\n", 9), "x"},
	"alternate":       {"1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\x1b[35m\x1b[?1049h\x1b[m\x1b[3;3Halt", "x"},
	"under alternate": {"1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\x1b[35m\x1b[?1049h\x1b[m\x1b[3;3Halt", "\x1b[?1049lx"},
	"margins":         {"a\r\nb\r\nc\r\nd\r\ne\x1b[1;3r\x1b[3H\nf", "\n\nx"},
	"origin":          {"\x1b[2;4r\x1b[?6h\x1b[2;2Ha", "b\x1b[Hx"},
	"saved cursor":    {"\x1b[2;5H\x1b[33m\x1b7\x1b[m\x1b[5Ha", "b\x1b8x"},
	"line drawing":    {"\x1b(0lqk\x1b(B a \x1b)0\x0eq", "x\x0fx"},
	"insert":          {"abcdef\x1b[4h\x1b[3G12", "x"},
	"no wrap":         {"\x1b[?7l1234567890123456789", "\x1b[3Dx"},
	"tab stops":       {"\x1b[3g\x1b[4G\x1bH\ra\tb", "\r\n\tx"},
	"erased colour":   {"abcdef\x1b[44m\x1b[2G\x1b[2X\x1b[2Hg\x1b[K\x1b[m\x1b[2;9Hh", "x"},
	"repeat":          {"a\x1b[5b", "x"},
}

func TestPaintRestoresWhatTmuxShows(t *testing.T) {
	for name, state := range states {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := renderInTmux(t, small, state[0]+state[1])
			if got := renderInTmux(t, small, painted(written(small, state[0]))+state[1]); got != want {
				t.Errorf("painted:\n%q\ndirect:\n%q", got, want)
			}
			show, hide := written(small, state[0]).Cover("a note")
			if got := renderInTmux(t, small, state[0]+string(show)+string(hide)+state[1]); got != want {
				t.Errorf("after a note:\n%q\ndirect:\n%q", got, want)
			}
		})
	}
}

// drawing makes output as full-screen programs do. It places the cursor after
// text, since terminals disagree on what most sequences do in a full row.
func drawing(random *rand.Rand, steps int) string {
	var out strings.Builder
	for range steps {
		n := random.IntN(4) + 1
		switch pick := func(from ...string) string { return from[random.IntN(len(from))] }; random.IntN(6) {
		case 0, 1:
			out.WriteString(pick("word ", "a line that is long enough to wrap", "e\u0301", "x\ty") + pick("\r\n", "\r", fmt.Sprintf("\x1b[%dG", 4*n)))
		case 2:
			fmt.Fprintf(&out, "\x1b[%sm", pick("", "1", "4", "7", "31", "39", "38;5;200", "38;2;9;8;7"))
		case 3:
			fmt.Fprintf(&out, "\x1b[%d%s", n, pick("A", "B", "C", "D", "E", "F", "d", ";7H", "X", "P", "@", "S", "T"))
		case 4:
			out.WriteString(pick("\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[2G\x1b[J", "\x1b[1J", "\x1bM", "\x1bD", "\x1bE", "\x1b[3G\b", "\x1b7", "\x1b8"))
		case 5:
			out.WriteString(pick("\x1b[r", "\x1b[1;4r", "\x1b[2H\x1b[L", "\x1b[3H\x1b[M", "\n\n"))
		}
	}
	return out.String()
}

func TestRandomDrawingIsRestored(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			before, after := drawing(random, 60), drawing(random, 3)
			if got, want := renderInTmux(t, small, painted(written(small, before))+after), renderInTmux(t, small, before+after); got != want {
				t.Errorf("%q then %q\npainted:\n%q\ndirect:\n%q", before, after, got, want)
			}
		})
	}
}

func TestWrappedLinesStayWhole(t *testing.T) {
	line := strings.Repeat("0123456789", 5)
	s := written(small, strings.Repeat(line+"\r\n", 5))
	s.Resize(wire.Size{Cols: 13, Rows: 9})
	want := strings.Repeat(line+"\n", 5) + "§"
	if got := renderInTmux(t, wire.Size{Cols: 31, Rows: 4}, string(s.Paint(wire.Size{Cols: 31, Rows: 4}, Parts{History: true})), tmux.Joined); strings.TrimSpace(got) != want {
		t.Errorf("got\n%s", got)
	}
}

func TestPaintKeepsWhatTheTerminalShowed(t *testing.T) {
	if got := renderInTmux(t, small, "$ one\r\n$ two\r\n"+painted(written(small, "new"))); got != "$ one\n$ two\nnew§" {
		t.Errorf("got %q", got)
	}
}

func TestLeaveEndsBelowTheTextInDefaultModes(t *testing.T) {
	const output = "a\r\nb\x1b[H\x1b[?1049h\x1b[2;3r\x1b[?6h\x1b[?7l\x1b[4h\x1b[31m\x1b(0\x1b[3g\x1b]0;unfinished"
	const probe = "\tq34567890123456\r\n\r\n\r\n\r\n"
	want := renderInTmux(t, small, "a\r\nb\r\n"+probe)
	if got := renderInTmux(t, small, output+string(written(small, output).Leave())+probe); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
