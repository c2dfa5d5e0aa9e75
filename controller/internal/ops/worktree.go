package ops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/tomlfile"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxRepoKeys is far more keys than a repoFile has.
const maxRepoKeys = 100

// repoFile is .orca-ctl.toml, at the top of a repository.
type repoFile struct {
	Version  tomlfile.Version `toml:"version"`
	Worktree struct {
		Copy  []string `toml:"copy"`
		Setup string   `toml:"setup"`
	} `toml:"worktree"`
}

// Worktree is one that was made, or found.
type Worktree struct {
	wire.Made
	Replayed bool
	// Setup is the session that ran the set-up command, if one did.
	Setup *wire.Session
}

// AddWorktree makes a worktree and sets it up. For one that is there already it waits for the set-up,
// or runs it again if it has failed. If only the set-up fails, both the worktree and the error are returned.
func (s Site) AddWorktree(ctx context.Context, id string, want wire.Worktree) (*Worktree, error) {
	id = cmp.Or(id, client.NewID())
	config, trusted, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	command := config.Worktree.Setup
	want.Copy, want.Setup = config.Worktree.Copy, new(command != "")
	reply, err := s.call(ctx, wire.Call{Op: wire.OpAddWorktree, ID: id, Worktree: &want})
	if err != nil {
		return nil, err
	}
	made := &Worktree{Made: *reply.Made, Replayed: reply.Replayed, Setup: reply.Session}
	for _, warning := range made.Warnings {
		s.client.warn("%s", warning)
	}
	due := reply.Made.Setup
	if due == nil { // An older host does not track set-ups, so the caller that made the worktree runs it.
		if due = new(wire.Setup); command != "" && !made.Reused {
			due.ID = "setup-" + digest(id + made.Created.String())[:32]
		}
	}
	if due.ID == "" || made.Setup == nil && !trusted {
		return made, nil
	}
	return made, s.runSetup(ctx, made, due.ID, command)
}

// runSetup starts a worktree's set-up under its id, unless that runs already, and waits for its end.
func (s Site) runSetup(ctx context.Context, made *Worktree, id, command string) error {
	if made.Setup == nil {
		start := wire.Start{Command: []string{"/bin/sh", "-c", command}, Cwd: made.Workspace.Path, Title: "set-up of " + made.Workspace.DisplayName}
		reply, err := s.client.startSession(ctx, s.Host, start, Launch{ID: id})
		if wire.CodeOf(err) == wire.CodeConflict { // A controller with other settings has just started it.
			reply, err = s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpOutcome, ID: id})
		}
		if err != nil {
			return err
		}
		if made.Setup = reply.Session; made.Setup == nil {
			return wire.Errorf(wire.CodeSetupFailed, "the set-up of %s could not be started; try again", made.Workspace.Path)
		}
	}
	return s.awaitSetup(ctx, made)
}

func parseRepoFile(source *wire.RepoFile) (config repoFile, err error) {
	file, err := tomlfile.DecodeSmall(source.Path, source.Text, &config, maxRepoKeys)
	if err != nil {
		return config, err
	}
	for _, pattern := range config.Worktree.Copy {
		if !filepath.IsLocal(pattern) {
			return config, file.Mistake("worktree.copy", 0, "%q is outside the repository; name files inside it", pattern)
		}
	}
	return config, nil
}

// settings reads the repository's file. It reports whether the user trusts its set-up command.
func (s Site) settings(ctx context.Context) (config repoFile, trusted bool, err error) {
	reply, err := s.call(ctx, wire.Call{Op: wire.OpRepoFile})
	if err != nil {
		return config, false, err
	}
	if config, err = parseRepoFile(reply.RepoFile); err != nil {
		return config, false, err
	}
	setup := config.Worktree.Setup
	switch fingerprint := digest(setup); {
	case setup == "" || reply.RepoFile.Trusted == fingerprint:
	case s.client.Trust != nil && s.client.Trust(reply.Workspaces[0].Repo, setup):
		_, err = s.call(ctx, wire.Call{Op: wire.OpAddRepo, Trust: fingerprint})
	default:
		s.client.warn("the set-up command of %s was not run, since you have not trusted it%s: %s", reply.RepoFile.Path, trustFlagAdvice, plain.Line(setup))
		return config, false, nil
	}
	return config, true, err
}

const trustFlagAdvice = "; add --trust to allow it"

// WithoutTrustFlag words a warning for a view, which has asked about the set-up and has no flags.
func WithoutTrustFlag(warning string) string { return strings.Replace(warning, trustFlagAdvice, "", 1) }

// afterSetup returns the client for a start in a worktree whose set-up has just been run or declined. If it was declined,
// the user has been told why, so this drops the host's reminder that it is still due.
func (c *Client) afterSetup(worktree string) *Client {
	starting := c.Copy()
	starting.Warn = func(text string) {
		if !strings.HasPrefix(text, "the set-up of "+worktree+" has not been run") {
			c.warn("%s", text)
		}
	}
	return starting
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// awaitSetup follows the set-up to its end. That is a terminal session, so that it outlasts a lost link and its output is kept.
func (s Site) awaitSetup(ctx context.Context, made *Worktree) (err error) {
	if s.client.SetupOutput != nil {
		if err := s.client.SetupOutput(ctx, *made.Setup); err != nil {
			return err
		}
	}
	if *made.Setup, err = s.client.Await(ctx, *made.Setup, "exit"); err != nil {
		return err
	}
	if code := made.Setup.ExitCode; code == nil || *code != 0 || made.Setup.Stopped {
		return wire.Errorf(wire.CodeSetupFailed, "the set-up failed (%s), and the worktree %s has been kept; see `orca-ctl logs %s`, then repeat this command to run it again",
			made.Setup.Evidence, made.Workspace.Path, plain.Quote(s.Host+"/"+made.Setup.Name))
	}
	_, err = s.client.Do(ctx, api.Of(*made.Setup), wire.Call{Op: wire.OpTab, Tab: &wire.TabChange{Closed: new(true)}})
	return err
}

// startIn starts a session in a worktree, which it makes first. If the start is refused, a worktree that it made is
// removed again.
func (s Site) startIn(ctx context.Context, want wire.Worktree, start wire.Start, launch Launch) (wire.Reply, *Worktree, error) {
	launch.ID = cmp.Or(launch.ID, client.NewID())
	if err := (&wire.Call{ID: launch.ID, Start: &start}).Check(); err != nil {
		return wire.Reply{}, nil, err
	}
	made, err := s.AddWorktree(ctx, launch.ID, want)
	if err != nil {
		return wire.Reply{}, made, err
	}
	start.Cwd = made.Folder
	reply, err := s.client.afterSetup(made.Workspace.Path).startSession(ctx, s.Host, start, launch)
	if code := wire.CodeOf(err); err != nil && code != wire.CodeOutcomeUnknown && code != wire.CodeStartFailed && !made.Reused && !made.Replayed {
		if _, kept := s.call(ctx, wire.Call{Op: wire.OpRemoveWorktree, Place: &wire.Place{Path: made.Workspace.Path}, Force: want.Fork != nil}); kept == nil {
			made = nil
		}
	}
	return reply, made, err
}

// RemoveWorktree asks for a worktree to be removed.
type RemoveWorktree struct {
	// ID is made up if it is empty.
	ID string
	// Selector is as for Select, but a bare word is a branch.
	Selector string
	// Force accepts the loss of uncommitted work.
	Force bool
}

// RemoveWorktree removes a linked worktree, or what is left of one, and gives it as it was.
func (s Site) RemoveWorktree(ctx context.Context, request RemoveWorktree) (wire.Workspace, error) {
	selector := request.Selector
	if selector == "" {
		return wire.Workspace{}, wire.Errorf(wire.CodeUsage, "name the worktree by its branch or path")
	}
	if !strings.Contains(selector, ":") && !strings.ContainsAny(selector[:1], "/~.") {
		selector = "branch:" + selector
	}
	path, err := s.removalPath(ctx, selector)
	if err != nil {
		return wire.Workspace{}, err
	}
	reply, err := s.call(ctx, wire.Call{Op: wire.OpRemoveWorktree, ID: cmp.Or(request.ID, client.NewID()), Place: &wire.Place{Path: path}, Force: request.Force})
	switch {
	case wire.CodeOf(err) == wire.CodeHostUnreachable:
		return wire.Workspace{}, wire.Errorf(wire.CodeOutcomeUnknown, "%s may or may not have been removed (%v); repeating the command is safe", path, err)
	case err != nil:
		return wire.Workspace{}, err
	case len(reply.Workspaces) == 0:
		return wire.Workspace{}, wire.Errorf(wire.CodeBadFrame, "the host's answer does not say which worktree it removed; see `orca-ctl worktree list`")
	}
	return reply.Workspaces[0], nil
}

// removalPath returns the place that a selector names for removal. Unlike Select, it also finds leftovers.
func (s Site) removalPath(ctx context.Context, selector string) (string, error) {
	kind, value := parseSelector(selector)
	if kind == "path" {
		// A path is passed to the host unchanged, since only the host knows about leftovers there. This call only
		// checks that the host can be reached.
		_, err := s.Select(ctx, selector)
		if wire.CodeOf(err) == wire.CodeSelectorNotFound {
			err = nil
		}
		return value, err
	}
	found, err := s.Select(ctx, selector)
	if wire.CodeOf(err) == wire.CodeSelectorNotFound {
		if all, failure := s.Workspaces(ctx); failure == nil {
			if left, failure := s.only(all.Leftovers, selector); wire.CodeOf(failure) != wire.CodeSelectorNotFound {
				return left.Path, failure
			}
		}
	}
	return found.Path, err
}
