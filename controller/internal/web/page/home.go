package page

import (
	"slices"
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The inbox shows this many items and sessions, and as many more at each request, so a large fleet opens as fast as a small one.
const (
	itemsAtOnce    = 12
	sessionsAtOnce = 40
	maxPages       = 250
)

type home struct {
	Outages     []api.Host
	Needs, News []card
	MoreCards   int
	// Dismissible is the news that "Mark all seen" dismisses.
	Dismissible []card
	Groups      []sessionGroup
	MoreRows    int
	Filter      string
	NextPage    int
	// Empty says that no host has a session, and Connecting that some have yet to answer.
	Empty, Connecting, MayStart bool
}

func homeScreen(v *view) error {
	v.title("Inbox")
	pages, _ := strconv.Atoi(v.field("pages"))
	pages = min(max(pages, 1), maxPages)
	requests := newRequests(v)
	return v.follow(func(f *fleet) error {
		h := home{Filter: v.field("filter"), NextPage: pages + 1, Empty: len(f.Sessions) == 0, Connecting: !f.settled(""), MayStart: v.grant.May(wire.OpStart)}
		h.Outages = slices.DeleteFunc(slices.Clone(f.Hosts), func(host api.Host) bool { return host.Contact == api.Connected || host.Reason == "" })
		items := f.Items[:min(len(f.Items), pages*itemsAtOnce)]
		h.MoreCards = len(f.Items) - len(items)
		for _, c := range requests.cards(f, items) {
			if c.isNews() {
				h.News = append(h.News, c)
			} else {
				h.Needs = append(h.Needs, c)
			}
		}
		h.Dismissible = slices.DeleteFunc(slices.Clone(h.News), func(c card) bool { return !c.Dismissible() })
		h.Groups, h.MoreRows = groupSessions(f.Sessions, h.Filter, pages*sessionsAtOnce)
		v.set("main", "home", h)
		v.set("needs", "home-needs", h)
		v.set("sessions", "home-sessions", h)
		return nil
	})
}
