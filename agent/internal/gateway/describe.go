package gateway

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/ticket"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// describe makes the record of the session that a start asks for.
func (g *gateway) describe(ctx context.Context, call wire.Call) (record *registry.Record, err error) {
	start := call.Start
	record = &registry.Record{Session: wire.Session{
		Name: start.Name, Provider: start.Provider, Route: call.Launch.Route, Reason: call.Launch.Reason,
		Cwd: start.Cwd, Command: start.Command, Options: start.Options, Activity: wire.Starting,
		Role: start.Role, Owner: start.Owner, Race: start.Race, Tab: wire.Tab{Title: start.Title},
	}, KeepDays: call.Launch.KeepDays}
	switch {
	case start.Login:
		record.Login, record.Session.Options = true, wire.Options{}
	case start.Fork != "":
		err = g.describeFork(record, start)
	case start.Adopt != "":
		err = g.describeAdopted(ctx, record, call)
	}
	if err == nil {
		record.Session.Cwd, err = launch.Folder(record.Session.Cwd, call.Launch)
	}
	if err != nil {
		return nil, err
	}
	if enclosing, err := g.enclosing(record.Session.Cwd); err == nil {
		record.Session.Workspace = &enclosing
	}
	workspace := cmp.Or(record.Session.Workspace, &wire.Workspace{Path: record.Session.Cwd})
	if workspace.Kind == wire.WorkspaceGit {
		if in, err := g.git(ctx, call, workspace.Path); err == nil {
			record.Commit = in.Commit(ctx, "HEAD")
		}
	}
	defaultTitle(record)
	if start.Role != "" {
		_, err = ticket.Of(*workspace)
	}
	return record, err
}

// defaultTitle titles an agent that was given no name or title after the branch of its worktree, or else leaves
// that to its first prompt. The main checkout's branch says nothing of the work, since many sessions share it.
func defaultTitle(record *registry.Record) {
	s := &record.Session
	switch w := s.Workspace; {
	case s.Name != "", s.Tab.Title != "", s.Provider == wire.ProviderTerminal, record.Login:
	case w != nil && w.Branch != "" && w.Path != w.Repo && record.Source == nil:
		s.Tab.Title = plain.Head(w.Branch, wire.MaxTitle)
	default:
		record.Untitled = true
	}
}

func (g *gateway) describeFork(record *registry.Record, start *wire.Start) error {
	parentRecord, err := g.record(start.Fork)
	if err != nil {
		return err
	}
	session, parent := &record.Session, parentRecord.Session
	if err := parent.MovedError(); err != nil {
		return err
	}
	if parent.Conversation == "" && start.At == nil {
		return wire.Errorf(wire.CodeUnsupported, "%s has no conversation to fork; start a new session", parent.Name)
	}
	session.Provider, session.Cwd, session.Env = parent.Provider, cmp.Or(session.Cwd, parent.Cwd), parent.Env
	session.Root, record.RootSet = parent.Root, parentRecord.RootSet
	session.Options = parent.Options.With(session.Options)
	record.Source = &registry.Source{Conversation: parent.Conversation, Fork: true}
	if earlier := parentRecord.Source; earlier != nil {
		record.Source.Spent = earlier.Spent
		if earlier.Fork && parent.Usage == nil {
			record.Source.Conversation = earlier.Conversation // It has no transcript of its own yet.
		}
	}
	if parent.Usage != nil {
		record.Source.Spent = record.Source.Spent.Plus(*parent.Usage)
	}
	return nil
}

func (g *gateway) describeAdopted(ctx context.Context, record *registry.Record, call wire.Call) error {
	all, err := g.planner.Conversations(ctx, call.Launch)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(all, func(found launch.Found) bool { return found.ID == call.Start.Adopt })
	if at < 0 {
		return wire.Remedy{Action: wire.ActionListConversations}.Errorf(wire.CodeSessionNotFound, "the host has no conversation %q", call.Start.Adopt)
	}
	session, found := &record.Session, all[at]
	session.Provider, session.Cwd, session.Conversation = found.Provider, cmp.Or(session.Cwd, found.Cwd), found.ID
	session.Root, record.RootSet = found.Root, found.RootSet
	record.Source = &registry.Source{Conversation: found.ID}
	return g.checkFree(*session)
}

// conversations lists the transcripts, each with the session that has it.
func (g *gateway) conversations(ctx context.Context, call wire.Call) (*wire.Reply, error) {
	all, err := g.planner.Conversations(ctx, call.Launch)
	if err != nil {
		return nil, err
	}
	records, err := g.registry.Records()
	sessionNames := map[string]string{}
	for _, record := range records {
		sessionNames[record.Session.Conversation] = record.Session.Name
	}
	reply := new(wire.Reply)
	for _, found := range all {
		found.Session = sessionNames[found.ID]
		reply.Conversations = append(reply.Conversations, found.Conversation)
	}
	return reply, err
}

// namePrefix is what an unnamed session is named after.
func namePrefix(record *registry.Record) string {
	const room = wire.MaxName / 2
	session := record.Session
	if record.Login {
		return "login"
	}
	if session.Role != "" {
		return string(session.Role)
	}
	if len(session.Command) == 0 {
		return session.Provider
	}
	return cmp.Or(strings.Trim(plain.Head(plain.Line(filepath.Base(session.Command[0])), room), "-/ "), session.Provider)
}
