package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stepTimeout bounds one step of a landing: a commit or merge with its hooks, a push, or opening a pull request.
const stepTimeout = 15 * time.Minute

// Landing lands the work in one session's worktree.
//
// A landing that fails leaves the session's branch, its index and the base as they were. Each step finds out whether it
// has been taken, so repeating a landing that a crash cut short finishes it.
type Landing struct {
	// Git runs in the worktree, with the session's environment.
	Git Git
	wire.Land
	// StartBranch and StartCommit are what the worktree had checked out when the session began.
	StartBranch, StartCommit string
	// HandOver is the remedy, without its prompt, for a problem that the session's agent can fix. It is zero if there is no agent.
	HandOver wire.Remedy

	// Warnings are for the user of a landing that succeeded.
	Warnings []string
	// Updated is the checkout of the base whose files a merge has changed, if any.
	Updated string

	gitDir, branch, head string
	base                 string
	// baseErr is why there is no base.
	baseErr error
	status  worktreeStatus
}

// Run lands the work. The caller keeps other landings out of the repository meanwhile.
func (l *Landing) Run(ctx context.Context) (wire.Landed, error) {
	if err := l.inspect(ctx); err != nil {
		return wire.Landed{}, err
	}
	if err := l.repairForward(ctx); err != nil {
		return wire.Landed{}, err
	}
	if err := l.obstacle(ctx, l.Way); err != nil {
		return wire.Landed{}, err
	}
	pending, err := l.commit(ctx)
	if err != nil {
		return wire.Landed{}, err
	}
	defer pending.close()
	crash.At(crash.LandCommitted)
	landed := wire.Landed{Branch: l.branch, Base: l.base, Worktree: l.Git.Dir}
	if l.Way == wire.LandMerge {
		landed.Commit, landed.Already, err = l.merge(ctx)
		landed.Already = landed.Already && !pending.made()
	} else {
		landed.Commit, err = l.publish(ctx, pending.made())
	}
	if err != nil && wire.CodeOf(err) != wire.CodeOutcomeUnknown {
		err = errors.Join(err, pending.undo(ctx))
	}
	if err != nil {
		return wire.Landed{}, err
	}
	l.warnOfSubmodules(ctx, cmp.Or(readOrigin(l.gitDir).Base, l.StartCommit))
	if l.Way == wire.LandPR {
		landed.URL, landed.Already, err = l.openPullRequest(ctx)
	}
	return landed, err
}

// inspect reads the state of the worktree, and finds its base.
func (l *Landing) inspect(ctx context.Context) (err error) {
	l.gitDir, l.branch, l.head = workspace.GitDir(l.Git.Dir), l.Git.branch(ctx), l.Git.Commit(ctx, "HEAD")
	l.base, l.baseErr = l.findBase(ctx)
	l.status, err = l.Git.status(ctx)
	return err
}

// publish pushes the work, or readies it for the caller's fetch. It returns the commit for the other side's branch.
func (l *Landing) publish(ctx context.Context, committed bool) (commit string, err error) {
	commit = l.head
	if l.Squash && l.branch != l.base {
		if commit, err = l.squashForExport(ctx); err != nil {
			return "", err
		}
	}
	if l.Way != wire.LandHere {
		return commit, l.push(ctx, commit)
	}
	// Without a new commit, the caller's branch may simply be ahead. Only the caller can tell.
	if committed && l.Have != "" && !l.Git.isAncestor(ctx, l.Have, commit) {
		return "", wire.Remedy{Action: wire.ActionChooseLocalBranch}.Errorf(wire.CodeMergeConflict, "the branch in your clone has commits that the session lacks, so nothing was landed")
	}
	return commit, nil
}

// problem is a failure that the session's agent can be asked to fix, with this prompt.
func (l *Landing) problem(code wire.Code, message, prompt string) error {
	if l.HandOver.Action == "" {
		return wire.Errorf(code, "%s", message)
	}
	return wire.Remedy{Action: l.HandOver.Action, Session: l.HandOver.Session, Args: []string{prompt}}.Errorf(code, "%s", message)
}

// hookProblem is the failure of a step that ran hooks.
func (l *Landing) hookProblem(step, output string) error {
	return l.problem(wire.CodeHookFailed, fmt.Sprintf("%s failed, so nothing was landed:\n%s\nFix that and land again", step, output),
		fmt.Sprintf("I tried to land your work, but %s failed. Fix the cause, and do not skip or change any hook. The output was: %s", step, output))
}

// step runs a git command that may run hooks or use the network, and returns the end of all that it printed.
func (g Git) step(ctx context.Context, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return runStep(ctx, g.Command(ctx, args...), stdin)
}

// runStep runs a command, which was made with ctx, without a terminal or a dialog to ask for a password on.
func runStep(ctx context.Context, cmd *spawn.Cmd, stdin string) (string, error) {
	var tail lines.Tail
	cmd.Env = append(cmd.Env, "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	cmd.Mode, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = spawn.Isolated, strings.NewReader(stdin), &tail, &tail, outputTimeout
	err := cmd.Run()
	output := plain.Text(strings.ToValidUTF8(tail.String(), ""))
	switch {
	case err == nil || errors.Is(err, spawn.ErrWaitDelay):
		return output, nil
	case ctx.Err() != nil:
		return strings.TrimSpace(fmt.Sprintf("%s\n(ended after %v)", output, stepTimeout)), ctx.Err()
	}
	return cmp.Or(output, "(no output; "+err.Error()+")"), err
}

func (g Git) isAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := g.output(ctx, "merge-base", "--is-ancestor", "--", ancestor, commit)
	return err == nil
}

// named lists the first of the items in one line.
func named(items []string) string {
	return plain.Line(strings.Join(abridged(items, ""), ", "))
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
