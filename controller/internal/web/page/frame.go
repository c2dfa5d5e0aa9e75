package page

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sidebarRows bounds the sessions beside a wide screen. The inbox has all.
const sidebarRows = 30

type failure struct{ Title, Detail string }

type navigation struct {
	Path     string
	Waiting  int
	MayStart bool
	Groups   []sessionGroup
	More     int
}

// framed keeps the navigation up to date for as long as the browser shows a screen, and shows the screen's error in its place.
func framed(draw handler) http.Handler {
	return handler(func(v *view) error {
		v.watcher = &watcher{began: time.Now(), changed: make(chan struct{})}
		v.spawn(func() { _ = v.follow(v.drawNavigation) })
		v.spawn(func() {
			if err := draw(v); err != nil && v.ctx.Err() == nil {
				v.set("main", "failure", failure{"This cannot be shown", sentence(err.Error())})
			}
		})
		return v.watch()
	})
}

func (v *view) drawNavigation(f *fleet) error {
	nav := navigation{Path: strings.TrimPrefix(v.request.URL.Path, "/api/screen"), Waiting: len(f.Items), MayStart: v.grant.May(wire.OpStart)}
	nav.Groups, nav.More = groupSessions(f.Sessions, "", sidebarRows)
	for _, group := range nav.Groups {
		for i, row := range group.Rows {
			group.Rows[i].Current = row.ID == v.target().Session
		}
	}
	v.set("nav", "nav", nav)
	return nil
}

// may reports whether both this browser and, on a paired host, this machine may do something to a session.
func (v *view) may(s *wire.Session, op wire.Op) bool {
	need := permit.Control
	if op == wire.OpAnswer {
		need = permit.Answer
	}
	return v.grant.May(op) && permit.Has(s, need)
}

// startable lists the hosts on which a session may be started.
func (v *view) startable(hosts []api.Host) []api.Host {
	grants := permit.Read(v.client.Config.Paths.State)
	return slices.DeleteFunc(slices.Clone(hosts), func(h api.Host) bool { return grants.HostRefusal(&h) != "" })
}
