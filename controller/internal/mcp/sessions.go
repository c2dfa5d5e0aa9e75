package mcp

import (
	"cmp"
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxHostNames bounds the hosts that a list names.
const maxHostNames = 200

// session is a session as an agent is shown it.
type session struct {
	Session     string `json:"session" jsonschema:"HOST/NAME, by which the other tools know it"`
	Provider    string `json:"provider"`
	Verdict     string `json:"verdict" jsonschema:"live, exited, or unverifiable while its host cannot be asked"`
	Activity    string `json:"activity,omitempty"`
	Cwd         string `json:"cwd"`
	Branch      string `json:"branch,omitempty"`
	Permissions string `json:"permissions,omitempty"`
	StartedBy   string `json:"started_by,omitempty"`
	Yours       bool   `json:"yours" jsonschema:"whether you started it, and so may change it"`
	Hold        string `json:"hold,omitempty" jsonschema:"why its prompts wait"`
	MovedTo     string `json:"moved_to,omitempty" jsonschema:"the host on which it goes on"`
	Last        string `json:"last,omitempty" jsonschema:"its last line"`
}

func sessionOf(d *ops.Delegate, s *wire.Session) session {
	shown := session{
		Session: ops.Label(s), Provider: s.Provider, Verdict: string(s.Verdict), Cwd: s.Cwd, Permissions: string(s.Options.Permissions),
		StartedBy: ops.StartedBy(s), Yours: d.Owns(s), Hold: inbox.HoldText(s), Last: plain.Brief(s.Last, lineBytes/2),
	}
	if s.Verdict == wire.Live {
		shown.Activity = string(s.Activity)
	}
	if s.MovedTo != nil {
		shown.MovedTo = s.MovedTo.Host
	}
	if s.Workspace != nil {
		shown.Branch = s.Workspace.Branch
	}
	return shown
}

const listDescription = `List the hosts that you may use, and the sessions on them: yours first, then the newest.`

type listInput struct {
	Host   string `json:"host,omitempty" jsonschema:"only this host"`
	Cursor string `json:"cursor,omitempty" jsonschema:"the next_cursor of the last result, for more"`
}

type listOutput struct {
	Sessions    []session `json:"sessions"`
	Hosts       []string  `json:"hosts" jsonschema:"where you may start sessions"`
	Silent      []string  `json:"silent_hosts,omitempty" jsonschema:"hosts that did not answer; their sessions may still run"`
	MaxSessions int       `json:"max_sessions" jsonschema:"how many of your sessions may run at a time"`
	NextCursor  string    `json:"next_cursor,omitempty"`
}

func listSessions(ctx context.Context, d *ops.Delegate, in listInput) (listOutput, error) {
	out := listOutput{Sessions: []session{}, MaxSessions: d.MaxSessions}
	listing, err := d.List(ctx, in.Host)
	if err != nil {
		return out, err
	}
	allowed, err := d.AllowedHosts(ctx)
	if err != nil {
		return out, err
	}
	out.Hosts = append([]string{}, allowed[:min(len(allowed), maxHostNames)]...)
	for _, host := range listing.Hosts {
		if host.Contact != api.Connected && len(out.Silent) < maxHostNames {
			out.Silent = append(out.Silent, host.Name)
		}
	}
	others := func(s wire.Session) int {
		if d.Owns(&s) {
			return 0
		}
		return 1
	}
	slices.SortFunc(listing.Sessions, func(a, b wire.Session) int {
		return cmp.Or(others(a)-others(b), b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
	shown, next, err := page(listing.Sessions, in.Cursor)
	for _, s := range shown {
		out.Sessions = append(out.Sessions, sessionOf(d, &s))
	}
	out.NextCursor = next
	return out, err
}
