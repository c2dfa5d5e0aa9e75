package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// restoreAtOnce keeps a host from starting all its providers in the same second.
	restoreAtOnce = 4
	// restorePatience bounds the whole wait for hosts to say how their sessions ended.
	restorePatience = time.Minute
)

type restoreResult struct {
	Sessions []wire.Session   `json:"sessions"`
	Failed   []restoreFailure `json:"failed"`
	Hosts    []api.Host       `json:"hosts"`
}

type restoreFailure struct {
	Session wire.Session `json:"session"`
	Error   *wire.Error  `json:"error"`
}

func (a *app) restore() *cobra.Command {
	var f launchFlags
	command := a.command(&cobra.Command{
		Use:   "restore [HOST...]",
		Short: "Resume every session that a reboot ended",
		Long: `Resume every session that was running when its host went down, or whose holder was killed. No prompt
is sent again, and a terminal's command runs anew. Sessions that were stopped, or exited by themselves, are left.`,
		Example:           "  orca-ctl restore gpu1",
		ValidArgsFunction: a.complete(aHost | several),
	}, func(ctx context.Context, names []string) error {
		launch, err := a.launchOf(&f)
		if err != nil {
			return err
		}
		found, err := a.survey(ctx, names, api.Forever, a.stderrIsTerminal)
		if err != nil {
			return err
		}
		return a.reportRestored(a.restoreAll(ctx, gather(found, true), launch))
	})
	command.Flags().StringArrayVar(&f.env, "env", nil, "give `NAME[=VALUE]` to the sessions that were started with it")
	return command
}

func (a *app) restoreAll(ctx context.Context, all psResult, launch client.Launch) restoreResult {
	result := restoreResult{Sessions: []wire.Session{}, Failed: []restoreFailure{}, Hosts: all.Hosts}
	var lost []wire.Session
	explaining, cancel := context.WithTimeout(ctx, restorePatience)
	defer cancel()
	for _, session := range all.Sessions {
		switch session = a.client.Quiet().Explained(explaining, session); {
		case client.Unexplained(session):
			why := wire.Errorf(wire.CodeOutcomeUnknown, "its host has yet to say how it ended; run this again, or `orca-ctl resume` it")
			result.Failed = append(result.Failed, restoreFailure{Session: session, Error: wire.ErrorOf(why)})
		case session.Verdict == wire.Exited && session.Lost:
			lost = append(lost, session)
		case session.Verdict == wire.Live && session.HolderPID == 0:
			a.warn(label(&session) + " has outlived its holder, and is left running; `orca-ctl stop` it, then `orca-ctl resume` it")
		}
	}
	failures := make([]error, len(lost))
	var resuming errgroup.Group
	resuming.SetLimit(restoreAtOnce)
	for i, session := range lost {
		own := launch
		own.ID = client.ResumeID(session)
		own.Env = slices.DeleteFunc(slices.Clone(launch.Env), func(pair string) bool { return !slices.Contains(session.Env, environ.Name(pair)) })
		resuming.Go(func() error {
			reply, err := a.client.Quiet().Resume(ctx, session, own)
			if failures[i] = err; err == nil {
				lost[i] = *reply.Session
			}
			return nil
		})
	}
	_ = resuming.Wait()
	for i, session := range lost {
		if failures[i] == nil {
			result.Sessions = append(result.Sessions, session)
		} else {
			result.Failed = append(result.Failed, restoreFailure{Session: session, Error: wire.ErrorOf(failures[i])})
		}
	}
	return result
}

func (a *app) reportRestored(result restoreResult) error {
	var problems []string
	var code wire.Code
	for _, host := range result.Hosts {
		if host.Contact != api.Connected {
			problems, code = append(problems, host.Reason), host.Code
		}
	}
	for _, failure := range result.Failed {
		problems, code = append(problems, label(&failure.Session)+": "+failure.Error.Message), failure.Error.Code
	}
	for _, session := range result.Sessions {
		if !a.json {
			say("%s", resumed(&session))
		}
		a.warnOfFallback(&session)
		a.warnOfUnknown(&session)
	}
	if len(problems) > 0 {
		return partial{wire.Errorf(code, "not everything was restored:\n  %s", strings.Join(problems, "\n  ")), result}
	}
	if len(result.Sessions) == 0 {
		return a.done(result, "Nothing to restore.")
	}
	return a.done(result, "")
}
