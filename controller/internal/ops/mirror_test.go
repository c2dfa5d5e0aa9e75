//go:build unix

package ops

import (
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMirrorOfAnOlderHolderShowsItsText(t *testing.T) {
	session := wire.Session{ID: "s1", Host: "gpu1"}
	c := &Client{Client: clienttest.New(t, func(x clienttest.Exchange) {
		x.Reply(wire.Reply{Session: &session, Lines: []string{"$ make", "ok"}})
		if x.Call.Op == wire.OpAttach {
			if *x.Call.Attach != (wire.Attach{ReadOnly: true}) {
				t.Errorf("%+v could resize the terminal", x.Call.Attach)
			}
			x.Control(wire.Control{Paint: new(wire.Paint)})
		} else {
			x.Reply(wire.Reply{})
		}
	})}
	var rows []string
	err := c.Mirror(t.Context(), session, func(s *screen.Screen) { rows = s.Text() })
	if err != nil || !slices.Equal(rows, []string{"$ make", "ok"}) {
		t.Errorf("got %q, %v", rows, err)
	}
}
