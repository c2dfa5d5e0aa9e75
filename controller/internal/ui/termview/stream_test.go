package termview

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestPairedViewSaysAtOnceThatItIsReadOnly(t *testing.T) {
	var out strings.Builder
	v := &view{session: wire.Session{Scope: "answer"}, display: display{out: &out, size: wire.Size{Cols: 80, Rows: 24}}}
	s := &stream{view: v, opened: func() {}}
	v.locked(func() {
		s.control(wire.Control{Opened: &wire.Opened{ReadOnly: true}})
	})
	v.locked(func() {
		out.Reset()
		if err := v.display.paint(0, []byte("$ "), ""); err != nil {
			t.Error(err)
		}
		if v.closed = true; !strings.Contains(out.String(), "read-only: paired to answer only; Ctrl-] detaches") {
			t.Errorf("the first screen is %q", out.String())
		}
	})
}
