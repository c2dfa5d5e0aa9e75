package screen

import (
	"bytes"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/wire"
)

const allSettings = "\x1b[?1;1002;1006;1004;2004h\x1b[?25l\x1b=\x1b[5 q\x1b[>4;2m\x1b[=1;1u\x1b[>3u\x1b[22t\x1b]2;title\a" +
	"\x1b]11;#102030\a\x1b]4;1;red\a\x1b[?1049h\x1b[>31u\x1b]8;id=1;https://example.com\x1b\\link"

func TestSettingsAreRestoredAndUndone(t *testing.T) {
	s := written(small, allSettings)
	paint := painted(s)
	for _, want := range []string{
		"\x1b[?1h", "\x1b[?1002h", "\x1b[?1006h", "\x1b[?1004h", "\x1b[?2004h", "\x1b[?25l", "\x1b=", "\x1b[5 q", "\x1b[>4;2m",
		"\x1b]2;title", "\x1b]11;#102030", "\x1b]8;id=1;https://example.com\x1b\\link",
	} {
		if !strings.Contains(paint, want) {
			t.Errorf("%q is not in %q", want, paint)
		}
	}
	again := written(small, paint)
	if again.Flush(); !reflect.DeepEqual(again.term.settings, s.term.settings) {
		t.Errorf("restored %+v, want %+v", again.term.settings, s.term.settings)
	}
	again.Write(again.Leave(), nil)
	if got, want := painted(again), painted(New(small)); got != want {
		t.Errorf("after leaving: %q, want %q", got, want)
	}
}

func TestQueriesAreAnsweredForTheirMoment(t *testing.T) {
	for output, want := range map[string]string{
		"日本\x1b[6nmore\r\n":                    "\x1b[1;5R",
		"\x1b[3;5r\x1b[?6h\n\x1b[?6n":          "\x1b[?2;1R",
		"\x1b[c\x1b[5n":                        "\x1b[?62;22c\x1b[0n",
		"\x1b[>5u\x1b[?u":                      "\x1b[?5u",
		"\x1b[?2004h\x1b[?2004$p\x1b[?99$p":    "\x1b[?2004;1$y\x1b[?99;0$y",
		"\x1b[18t":                             "\x1b[8;6;20t",
		"\x1b]11;?\a\x1b]4;196;?\x1b\\":        "\x1b]11;rgb:0000/0000/0000\a\x1b]4;196;rgb:ffff/0000/0000\x1b\\",
		"\x1b]10;#102030\a\x1b]10;?\a":         "\x1b]10;rgb:1010/2020/3030\a",
		"\x1b[1m\x1bP$qm\x1b\\\x1bP+q54\x1b\\": "\x1bP1$r0;1m\x1b\\\x1bP0+r\x1b\\",
		"\x1b]2;who?\a\x1b[21t":                "\x1b]l\x1b\\",
	} {
		s, got := New(small), ""
		for b := range slices.Chunk([]byte(output), 3) {
			s.Write(b, func(effect Effect) { got += s.Answer(effect.Token) })
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}

func TestSkippingAFloodChangesNothingThatIsSeen(t *testing.T) {
	var numbers strings.Builder
	for i := range 150_000 {
		fmt.Fprintf(&numbers, "%d\r\n", i)
	}
	for name, flood := range map[string]string{
		"lines":        "\x1b[31m" + numbers.String(),
		"one line":     strings.Repeat("0123456", 200_000),
		"progress bar": numbers.String()[:5000] + "\r\n" + strings.Repeat("\r50%", 300_000),
	} {
		lazy, eager := New(small), New(small)
		for p := range slices.Chunk([]byte("\x1b[?2004h\x1b[3Hbefore\r\n"+flood), 4095) {
			lazy.Write(p, nil)
			eager.Write(p, nil)
			eager.Flush()
		}
		if lazy.Backlog() > maxBacklog {
			t.Errorf("%s: a backlog of %d", name, lazy.Backlog())
		}
		if got, want := painted(lazy), painted(eager); got != want {
			t.Errorf("%s: got %q…%q, want %q…%q", name, got[:80], got[len(got)-80:], want[:80], want[len(want)-80:])
		}
	}
}

func TestStylesThatLeftTheScreenAreFreed(t *testing.T) {
	s := written(small, "\x1b[35mkept\r\n")
	for i := range 5 * minStyles {
		s.Write(fmt.Appendf(nil, "\r\x1b[38;2;0;%d;%dmx", i>>8, i&0xff), nil)
	}
	if paint := painted(s); !strings.Contains(paint, "35mkept") || len(s.term.main.styles) > minStyles {
		t.Errorf("%d styles for %q", len(s.term.main.styles), paint)
	}
}

func TestReplayHoldsNoEffectHoweverItIsCut(t *testing.T) {
	output := "a\x1b[6nb\x1b]52;c;" + strings.Repeat("QUJD", 2000) + "\x1b\\c\x1b[31m\x1b]11;?\ad"
	for _, size := range []int{1, 2, 5, 100, len(output)} {
		var filter Filter
		var passed []byte
		for p := range slices.Chunk([]byte(output), size) {
			passed = append(passed, filter.Apply(p, true, nil)...)
		}
		s := New(small)
		s.Write(passed, func(effect Effect) { t.Errorf("in reads of %d, %q passed", size, effect.Token.Raw) })
		if bytes.Contains(passed, []byte("QU")) || !strings.Contains(painted(s), "abc\x1b[0;31md") {
			t.Errorf("in reads of %d: %q", size, passed)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add([]byte(allSettings), uint8(7), uint8(3))
	for _, state := range states {
		f.Add([]byte(state[0]+state[1]), uint8(1), uint8(0))
	}
	f.Fuzz(func(t *testing.T, output []byte, cols, rows uint8) {
		s := New(small)
		answer := func(effect Effect) { s.Answer(effect.Token) }
		s.Write(output, answer)
		s.Resize(wire.Size{Cols: uint16(cols%40 + 1), Rows: uint16(rows%10 + 1)})
		s.Write(output, answer)
		s.Cover("note")
		s.Leave()

		again := New(s.Size())
		again.Write([]byte(painted(s)), func(effect Effect) { t.Errorf("the paint holds %q", effect.Token.Raw) })
		if !slices.Equal(again.Text(), s.Text()) {
			t.Errorf("painted %q, want %q", again.Text(), s.Text())
		}
		var filter Filter
		if passed := filter.Apply(bytes.Clone(output), false, func(Effect) bool { return true }); !bytes.Equal(passed, output) {
			t.Errorf("live output became %q", passed)
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for name, line := range map[string]string{
		"text":    strings.Repeat("x", 78) + "\r\n",
		"colours": strings.Repeat("\x1b[31mcoloured \x1b[mand plain ", 4) + "\r\n",
		"drawing": "\x1b[5;1H" + strings.Repeat("\x1b[31mcoloured \x1b[mand plain ", 4),
	} {
		b.Run(name, func(b *testing.B) {
			s, p := New(wire.Size{Cols: 200, Rows: 50}), []byte(strings.Repeat(line, 50))
			b.SetBytes(int64(len(p)))
			for b.Loop() {
				s.Write(p, nil)
			}
		})
	}
}

func TestAnyStateSurvivesBeingPainted(t *testing.T) {
	words := append(strings.Split("a|long text that wraps|日本|\u0301|\r|\n|\t|\b|\x0e|\x0f", "|"), strings.Fields(strings.ReplaceAll(
		"~7 ~8 ~M ~H ~c ~(0 ~(B ~[m ~[1;44m ~[K ~[1K ~[J ~[1J ~[2J ~[3J ~[2X ~[P ~[3@ ~[L ~[M ~[S ~[T ~[9b ~[A ~[99C ~[H ~[99B "+
			"~[r ~[2;4r ~[1;3r ~[4h ~[4l ~[?6h ~[?6l ~[?7l ~[?7h ~[?1049h ~[?1049l ~[?47h ~[?47l ~[!p ~]8;;x\a ~]8;;\a", "~", "\x1b"))...)
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		s := New(small)
		for range 2 {
			s.Resize(wire.Size{Cols: rapid.Uint16Range(2, 20).Draw(t, "cols"), Rows: rapid.Uint16Range(1, 6).Draw(t, "rows")})
			s.Write([]byte(strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 40).Draw(t, "output"), "")), nil)
		}
		again := written(s.Size(), painted(s))
		if !slices.Equal(again.Text(), s.Text()) {
			t.Fatalf("painted %q, want %q", again.Text(), s.Text())
		}
		// No sequence takes the cursor out of the margins in origin mode.
		if got, want := again.term.place(), s.term.place(); got != want && !want.origin {
			t.Fatalf("the cursor is %+v, want %+v", got, want)
		}
	})
}
