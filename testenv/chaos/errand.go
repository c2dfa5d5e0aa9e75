//go:build linux

package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// workFolder holds the errands' repositories. It is on the disk that fills up and loses power.
const workFolder = diskFolder + "/work"

// An errand is a piece of a user's day, done on the command line while faults strike. It repeats each
// step until that has worked, judges the host's files and processes from outside, and ends its sessions.
type errand struct {
	name string
	run  func(*task)
}

func errands() []errand {
	return []errand{
		{"worktree", (*task).worktree},
		{"hold", (*task).holdAndFork},
		{"land", (*task).land},
		{"page", (*task).page},
		{"rewind", (*task).rewind},
		{"move", (*task).move},
	}
}

// errandTo returns the errand that leads to a crash point, if only an errand does. Such a point is named after it.
func errandTo(point crash.Point) (errand, bool) {
	if point == crash.MoveRefused {
		return errand{"called-off-move", (*task).callOffMove}, true
	}
	all := errands()
	at := slices.IndexFunc(all, func(e errand) bool { return strings.HasPrefix(point.Name(), e.name+"-") })
	return all[max(at, 0)], at >= 0
}

// A task is one run of an errand, with one session.
type task struct {
	worker
	*session
	// repo is its repository, as the host sees it.
	repo string
}

// errandEnded unwinds an errand that cannot go on.
type errandEnded struct{}

// runErrands does errands until ctx ends, and at least those that are due.
func (w worker) runErrands(ctx context.Context, due, all []errand) {
	for _, e := range due {
		w.runErrand(e)
	}
	for ctx.Err() == nil && len(all) > 0 {
		w.runErrand(all[w.rng.IntN(len(all))])
	}
}

func (w worker) runErrand(e errand) {
	defer func() {
		if cause := recover(); cause != nil && cause != (errandEnded{}) {
			panic(cause)
		}
	}()
	w.user = w.errandUser
	name := fmt.Sprint(sessionPrefix, "-", e.name, w.orders.Add(1))
	t := &task{worker: w, session: &session{name: name, provider: "claude", host: w.host}, repo: workFolder + "/" + name}
	if w.Real && w.rng.IntN(2) == 0 {
		t.provider = "codex"
	}
	w.history.change(func() { w.history.homes[name] = w.host.Name })
	e.run(t)
	w.history.change(func() { w.errandsDone[e.name]++ })
}

// broke reports a violation, and ends the round, since the errand's sessions are left as they are.
func (t *task) broke(rule Rule, format string, args ...any) {
	if t.ctx.Err() == nil {
		t.history.report(rule, t.name, format, args...)
		t.abort(errStuck)
	}
	panic(errandEnded{})
}

// until repeats try until it succeeds. Faults may come too fast for a long step, such as a move, so after a while no new ones begin.
func (t *task) until(what string, try func() bool) {
	if until(t.ctx, calmAfter, try) {
		return
	}
	t.starved.Add(1)
	defer t.starved.Add(-1)
	if !until(t.ctx, t.Timeout, try) {
		t.broke(Stuck, "it does not come to pass that %s", what)
	}
}

// try runs a command once, and puts it into the history.
func (t *task) try(args ...string) laptop.Outcome {
	c := call{who: t.user.name, op: "command", host: t.session.host.Name, session: t.name, detail: strings.Join(args, " "), began: t.history.now()}
	for _, arg := range args {
		if order, ok := standin.ParseOrder(arg); ok {
			c.prompt = order.ID
		}
	}
	hung := time.AfterFunc(t.Timeout, func() { t.giveUp(t.name, "no answer to %q", args) })
	defer hung.Stop()
	outcome, err := t.user.JSONContext(t.ctx, "", args...)
	if c.ended, c.err = t.history.now(), err; err == nil && !outcome.OK {
		c.err = &outcome.Error
	}
	if t.history.add(c); c.err != nil {
		sleep(t.ctx, 10*pollInterval) // Or the repeats would take all the processor.
	}
	return outcome
}

// judged reports whether a command has succeeded or been refused, so that its outcome is known.
func judged(outcome laptop.Outcome) bool { return outcome.OK || outcome.Exit == 1 }

// achieve repeats a command that is safe to repeat until it succeeds. between, if set, runs after each failure.
// The id changes only once the host has refused the command for good.
func (t *task) achieve(between func(), args ...string) (outcome laptop.Outcome) {
	id := t.newID()
	t.until(fmt.Sprintf("%q succeeds", args), func() bool {
		if outcome = t.try(slices.Insert(slices.Clone(args), 1, "--id", id)...); outcome.OK {
			return true
		}
		if outcome.Exit == 1 && outcome.Error.Code != wire.CodeDiskFull {
			id = t.newID()
		}
		if between != nil {
			between()
		}
		return false
	})
	return outcome
}

func (t *task) newID() string { return fmt.Sprint("c", t.orders.Add(1)) }

// look runs a script on a host that is up and has room, and reports whether it succeeded.
func (t *task) look(h *host, script string) (string, bool) {
	h.disk.Lock()
	defer h.disk.Unlock()
	h.power.Lock()
	defer h.power.Unlock()
	output, err := h.Command("set -e\n" + script).CombinedOutput()
	return strings.TrimSpace(string(output)), err == nil
}

// edit is the user at a shell on the session's host, whose changes are on the disk when it returns.
func (t *task) edit(script string) string {
	output, ok := t.look(t.session.host, script+"\ntest $? = 0\nsync -f "+diskFolder)
	if !ok {
		t.broke(Broken, "the user's own %q fails: %s", script, output)
	}
	return output
}

// require breaks a rule unless a script succeeds on the session's host.
func (t *task) require(rule Rule, what, script string) {
	if output, ok := t.look(t.session.host, script); !ok {
		t.broke(rule, "%s (%s: %s)", what, script, output)
	}
}

// repoFiles is how many files a repository has. Each has one line.
const repoFiles = 30

func (t *task) makeRepo() {
	t.edit(fmt.Sprintf(`git init -q -b main %s && cd %[1]s
git config user.name dev && git config user.email dev@localhost
for n in $(seq %d); do echo "$n of %s" >"f$n"; done
git add . && git commit -qm first`, t.repo, repoFiles, t.name))
}

// startSession runs `run` with these flags until the session is there.
func (t *task) startSession(command ...string) {
	id := t.newID()
	t.until("the session starts", func() bool {
		outcome := t.try(slices.Concat(command[:2], []string{"--id", id, "--name", t.name}, command[2:])...)
		return outcome.OK || outcome.Error.Code == wire.CodeStartFailed && t.show(t.session).err == nil
	})
}

func (t *task) startChat(flags ...string) {
	t.startSession(append([]string{"run", t.session.host.Name, "--structured", "--provider", t.provider, "--cwd", t.repo}, flags...)...)
}

// state asks until the host answers, and first brings an ended session back. A chat that has lost its holder is left to
// end by itself, since a stop would withdraw its waiting prompts.
func (t *task) state() (now wire.Session) {
	t.until("the session is live", func() bool {
		c := t.show(t.session)
		now = c.reported
		ending := now.Verdict == wire.Live && now.HolderPID == 0 && now.Provider != wire.ProviderTerminal
		return c.err == nil && !ending && !t.unblock(t.session, now) && now.Verdict == wire.Live
	})
	return now
}

// queue sends a prompt until the host has it.
func (t *task) queue() standin.Order {
	order := t.order(standin.Say, t.rng)
	t.until("the host has "+order.ID, func() bool {
		if c := t.prompt(t.session, order); c.delivery != "" {
			return true
		}
		t.state()
		return false
	})
	return order
}

// rest waits until no turn runs and no prompt waits.
func (t *task) rest() (now wire.Session) {
	t.until("the session is idle", func() bool {
		now = t.state()
		return !now.InTurn && now.Activity != wire.Starting
	})
	return now
}

// talk has one more turn completed.
func (t *task) talk() {
	t.until("a turn completes", func() bool {
		t.rest()
		return t.try("send", t.address(), t.order(standin.Say, t.rng).String(), "--wait").OK
	})
}

// finish stops and removes the session.
func (t *task) finish() {
	t.achieve(nil, "stop", t.address())
	t.until("the session is removed", func() bool {
		outcome := t.try("rm", t.address())
		return outcome.OK || outcome.Error.Code == wire.CodeSessionNotFound
	})
}

// beside runs a command at about the same time as main.
func (t *task) beside(main func(), args ...string) {
	var other sync.WaitGroup
	defer other.Wait()
	delay := t.between(0, 300*time.Millisecond)
	other.Go(func() {
		sleep(t.ctx, delay)
		t.try(args...)
	})
	main()
}
