package daemon

import (
	"context"
	"io"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

// reconciled has a host publish the updates and hang up. It gives the tabs that are then open, and why the link ended.
func reconciled(t *testing.T, updates ...wire.Update) ([]string, error) {
	t.Helper()
	store, content, _, err := openStore(filepath.Join(t.TempDir(), "state.db"))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	f := newFleet(ctx, store, content)
	defer f.close()
	defer cancel()

	near, far := net.Pipe()
	go func() {
		l, err := link.Greet(far, wire.Hello{Version: wire.Version, Capabilities: wire.Capabilities(), Registry: "one"}, link.Wide)
		if err != nil {
			return
		}
		if watch, err := l.Accept(); err == nil {
			for _, update := range updates {
				_ = watch.Send(wire.TypeUpdate, update)
			}
			watch.Close()
		}
	}()
	if _, err := io.CopyN(io.Discard, near, int64(len(wire.Marker))); err != nil {
		t.Fatal(err)
	}
	p := newRemote(f, "host", cachedState{})
	conn, err := p.join(ctx, near)
	if err == nil {
		err = conn.reconcile()
	}
	maps.DeleteFunc(p.Sessions, func(_ string, s wire.Session) bool { return s.Tab.Closed })
	return slices.Sorted(maps.Keys(p.Sessions)), err
}

func TestPublicationsCountOnlyInTheirOrder(t *testing.T) {
	const a, b = "aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb"
	tab := func(id string, closed bool) []wire.Session {
		return []wire.Session{{ID: id, Name: id, Verdict: wire.Live, Tab: wire.Tab{Closed: closed}}}
	}
	first := wire.Update{Seq: 1, Snapshot: true, Sessions: tab(a, false)}
	closing, opening := wire.Update{Seq: 2, Sessions: tab(a, true)}, wire.Update{Seq: 3, Sessions: tab(b, false)}
	for name, c := range map[string]struct {
		updates []wire.Update
		open    []string
	}{
		"a late snapshot brings no closed tab back and hides no new one": {[]wire.Update{first, closing, opening, first}, []string{b}},
		"nothing is applied across a missed change":                      {[]wire.Update{first, opening}, []string{a}},
		"a new snapshot makes up for missed changes":                     {[]wire.Update{first, {Seq: 9, Snapshot: true, Sessions: tab(b, false)}}, []string{b}},
		"changes without a snapshot are no list":                         {[]wire.Update{opening}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			open, err := reconciled(t, c.updates...)
			if !slices.Equal(open, c.open) {
				t.Errorf("open tabs: got %q, want %q", open, c.open)
			}
			if wire.CodeOf(err) != wire.CodeHostUnreachable {
				t.Errorf("the link must end so that it is dialled again, got %v", err)
			}
		})
	}
}
