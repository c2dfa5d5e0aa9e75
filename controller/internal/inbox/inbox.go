// Package inbox gathers what needs a person from all hosts, and tells them of it.
package inbox

import (
	"cmp"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Item is something that needs a person, and where.
type Item struct {
	Host string `json:"host"`
	// Session is the session's id, and Name its name.
	Session string `json:"session"`
	Name    string `json:"name"`
	// Verdict is unverifiable for an item that is only the last that was known.
	Verdict wire.Verdict `json:"verdict"`
	wire.Item
	// Ticket is the whole of a ready ticket, once it has been read.
	Ticket *wire.Ticket `json:"ticket,omitempty"`
	// Folder is the session's, where a ticket is read and given Go.
	Folder   string `json:"-"`
	priority Priority
}

// Key tells the item from every other.
func (i Item) Key() string { return i.Session + "/" + i.ID }

// Request reports whether a provider waits for an answer to it.
func (i Item) Request() bool {
	return slices.Contains([]wire.RequestKind{wire.RequestApproval, wire.RequestQuestion, wire.RequestPlan}, wire.RequestKind(i.Kind))
}

// Words gives its kind for people.
func (i Item) Words() string { return strings.ReplaceAll(string(i.Kind), "_", " ") }

// Line gives the summary, with what the provider cautions against.
func (i Item) Line() string {
	if i.Caution == "" {
		return i.Summary
	}
	return i.Summary + " (" + i.Caution + ")"
}

// Sessions is api.Sessions without the news that needs nobody: an Orchestrator's finished turn.
func Sessions(hosts []api.Host) []api.Placed {
	all := api.Sessions(hosts)
	for i, s := range all {
		if s.Role == wire.Orchestrator && s.News != nil && s.News.Kind == wire.ItemFinished {
			all[i].Session = new(*s.Session)
			all[i].News = nil
		}
	}
	return all
}

// Items lists all that the sessions need a person for: by priority, and then oldest first.
func Items(sessions []api.Placed) []Item {
	items := []Item{}
	for _, s := range sessions {
		for _, item := range s.Items() {
			items = append(items, Item{Host: s.On.Name, Session: s.ID, Name: s.Name, Verdict: s.Verdict, Item: item, Folder: s.Cwd, priority: priorityOf(s.Session, item)})
		}
	}
	slices.SortStableFunc(items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), a.Time.Compare(b.Time), cmp.Compare(a.Session, b.Session))
	})
	return items
}

// Line counts items by kind, and the hosts that do not answer. It is empty when all is quiet.
func Line(items []Item, hosts []api.Host) string {
	count := map[wire.ItemKind]int{}
	var kinds []Item
	for _, item := range items {
		if count[item.Kind]++; count[item.Kind] == 1 {
			kinds = append(kinds, item)
		}
	}
	var parts []string
	for _, kind := range kinds {
		if part := plain.Count(count[kind.Kind], kind.Words()); kind.Request() || kind.Kind == wire.ItemTicket || count[kind.Kind] == 1 {
			parts = append(parts, part)
		} else {
			parts = append(parts, strings.TrimSuffix(part, "s"))
		}
	}
	if silent := len(slices.DeleteFunc(slices.Clone(hosts), func(h api.Host) bool { return h.Contact == api.Connected })); silent > 0 {
		parts = append(parts, plain.Count(silent, "host")+" not answering")
	}
	return strings.Join(parts, ", ")
}
