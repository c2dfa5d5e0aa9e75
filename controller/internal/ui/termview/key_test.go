package termview

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestKeysAreNamedAsPeopleWriteThem(t *testing.T) {
	for name, want := range map[string]string{
		"ctrl-]": "Ctrl-]", " Ctrl+B ": "Ctrl-B", "C-a": "Ctrl-A", "^]": "Ctrl-]", "^^": "Ctrl-^", "CONTROL-Space": "Ctrl-Space", `ctrl-\`: `Ctrl-\`,
	} {
		if key, err := ParseKey(name); err != nil || key.String() != want {
			t.Errorf("%q gave %v, %v", name, key, err)
		}
	}
	for _, name := range []string{"", "b", "ctrl-", "ctrl-1", "ctrl-ab", "alt-x", "ctrl-[", "ctrl-m", "ctrl-é"} {
		if _, err := ParseKey(name); wire.CodeOf(err) != wire.CodeBadConfig {
			t.Errorf("%q gave %v", name, err)
		}
	}
}

func TestTheDetachKeyIsFoundInEveryEncoding(t *testing.T) {
	for input, want := range map[string]bool{
		"\x1d":                   true,
		"\x1b[93;5u":             true,
		"\x1b[93;5:1u":           true,
		"\x1b[93;133u":           true, // Num Lock is on.
		"\x1b[1098::93;5u":       true, // Another layout is in use.
		"\x1b[27;5;93~":          true,
		"\x1b[93;5:3u":           false, // It is released.
		"\x1b[93;7u":             false,
		"\x1b[93u":               false,
		"\x1b[99;5u":             false,
		"\x1b[200~\x1d\x1b[201~": false,
		"\x1b[200~\x1b[93;5u":    false,
	} {
		var w watcher
		before, pressed := w.cut([]byte("ab" + input + "c"))
		if rest := map[bool]string{false: input + "c"}[want]; pressed != want || string(before) != "ab"+rest {
			t.Errorf("%q gave %q, %v", input, before, pressed)
		}
	}
}

func TestTheDetachKeyIsFoundAfterEscapeAndPaste(t *testing.T) {
	for _, earlier := range []string{"\x1b", "\x1bk", "\x1b[200~text\x1b[201~"} {
		for _, key := range []string{"\x02", "\x1b[98;5u"} {
			w := watcher{key: Key{'b'}}
			w.cut([]byte(earlier))
			if _, pressed := w.cut([]byte(key)); !pressed {
				t.Errorf("missed %q after %q", key, earlier)
			}
		}
	}
}

func TestEveryByteTypedIsDeliveredOrReported(t *testing.T) {
	k := keys{queue: []byte("12345")}
	k.next()
	k.progress(2)
	k.queue = []byte("67")
	k.abandon()
	k.resync(3)
	if got := k.report(); got != "4 bytes of your typing did not reach the session" || k.waiting() || k.report() != "" {
		t.Errorf("got %q, and then %+v", got, k)
	}
}
