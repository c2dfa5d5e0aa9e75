//go:build linux

package chaos

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

const (
	// longOdds makes one in this many silences and freezes last longer than the link's own timeout.
	longOdds   = 12
	longFreeze = 12 * time.Second
)

// A fault is injected into a worker's host or controller. inject describes what it hit, or returns "" if it found no
// target; then the fault is not counted, and is tried again.
type fault struct {
	name   string
	inject func(worker) string
}

func faults() (kinds, points []fault) {
	kinds = []fault{
		{"link cut", worker.cut},
		{"silent drop", func(w worker) string { return w.silence(w.host.Relay.Silence) }},
		{"silent drop of replies", func(w worker) string { return w.silence(w.host.Relay.SilenceReplies) }},
		{"delay", worker.delay},
		{"kill controller", worker.killController},
		{"kill gateway", func(w worker) string { return w.kill(roleGateway) }},
		{"kill holder", func(w worker) string { return w.kill(roleHolder) }},
		{"kill provider", func(w worker) string { return w.kill(roleProvider) }},
		{"sshd restart", worker.restartSSH},
		{"freeze", worker.freeze},
		{"power cut", worker.cutPower},
		{"full disk", worker.fillDisk},
		{"agent upgrade", worker.upgrade},
	}
	for point := range crash.AllPoints {
		points = append(points, fault{"crash at " + point.Name(), func(w worker) string { return w.crashAt(point) }})
	}
	return kinds, points
}

// hold lets a fault last for a moment.
func (w worker) hold() { sleep(w.ctx, w.between(30*time.Millisecond, 400*time.Millisecond)) }

func (w worker) long() bool { return w.rng.IntN(longOdds) == 0 && w.Long }

// onLink injects a fault into the host's open links, if there are any.
func (w worker) onLink(inject func() string) string {
	w.host.link.Lock()
	defer w.host.link.Unlock()
	defer w.host.Relay.Heal()
	links := w.host.Relay.Open()
	if links == 0 {
		return ""
	}
	return fmt.Sprint(links, " links ", inject())
}

func (w worker) cut() string {
	return w.onLink(func() string {
		w.host.Relay.Cut()
		w.hold()
		return ""
	})
}

// silence drops a link's traffic. It ends with a reset, as from a router that has come back, except in a long silence,
// which the controllers must detect by themselves.
func (w worker) silence(begin func()) string {
	return w.onLink(func() string {
		begin()
		if w.hold(); !w.long() {
			w.host.Relay.Cut()
			return "until reset"
		}
		w.host.Relay.Heal()
		w.show(w.pick())
		return "until given up"
	})
}

func (w worker) delay() string {
	return w.onLink(func() string {
		rtt := w.between(20*time.Millisecond, 200*time.Millisecond).Round(time.Millisecond)
		w.host.Relay.Delay(rtt)
		w.step(w.pick())
		w.hold()
		return "by " + rtt.String()
	})
}

func (w worker) killController() string {
	if !w.user.signal(unix.SIGKILL) {
		return ""
	}
	return "of " + w.user.name
}

func (w worker) kill(r role) string {
	all := w.host.table().with(r)
	if len(all) == 0 {
		return ""
	}
	victim := all[w.rng.IntN(len(all))]
	if !w.host.signal(victim, unix.SIGKILL) {
		return ""
	}
	return fmt.Sprint("pid ", victim.pid)
}

// restartSSH also ends the connections, which a service manager would spare.
func (w worker) restartSSH() (hit string) {
	w.host.power.Lock()
	defer w.host.power.Unlock()
	all := w.host.table()
	if listener := all.with(roleListener); len(listener) != 1 || len(all.with(roleGateway)) == 0 || !w.host.signal(listener[0], unix.SIGHUP) {
		return ""
	}
	for _, login := range all.with(roleLogin) {
		if w.host.signal(login, unix.SIGKILL) {
			hit = "with its connections"
		}
	}
	return hit
}

// onPower injects a fault into a host, if a provider is running on it.
func (w worker) onPower(inject func() error) string {
	w.host.power.Lock()
	defer w.host.power.Unlock()
	providers := len(w.host.table().with(roleProvider))
	if providers == 0 || !w.must(inject()) {
		return ""
	}
	return fmt.Sprint(providers, " providers")
}

func (w worker) freeze() string {
	return w.onPower(func() error {
		err := w.host.Freeze()
		if w.hold(); w.long() {
			sleep(w.ctx, longFreeze)
		}
		return errors.Join(err, w.host.Thaw())
	})
}

func (w worker) cutPower() string {
	return w.onPower(func() error {
		w.host.up.Lock()
		defer w.host.up.Unlock()
		return w.host.PowerCut()
	})
}

// fillDisk counts only once a client has been refused because the disk is full. Existing files reuse their own space,
// so that may take a new session.
func (w worker) fillDisk() string {
	w.host.disk.Lock()
	defer w.host.disk.Unlock()
	refusals := w.host.refusals.Load()
	if !w.must(w.host.whileUp(w.host.FillDisk)) {
		return ""
	}
	defer func() { w.must(w.host.whileUp(w.host.FreeDisk)) }()
	if w.hold(); w.host.refusals.Load() == refusals {
		w.renew(w.pick())
	}
	if w.hold(); w.host.refusals.Load() == refusals {
		return ""
	}
	return fmt.Sprint(w.host.refusals.Load()-refusals, " refusals")
}

// upgrade takes the user from this version to the released one, or back. Its gateway then meets the other's holders and files.
func (w worker) upgrade() string {
	u := w.user
	u.installing.Lock()
	defer u.installing.Unlock()
	u.version = 1 - u.version
	if !w.must(u.install(w.programs.Controllers[u.version])) {
		return ""
	}
	want, _ := os.Stat(u.Program)
	if !until(w.ctx, w.Timeout, func() bool {
		answered := w.show(w.pick()).err == nil
		running, err := os.Stat(fmt.Sprintf("/proc/%d/exe", u.controller()))
		if err == nil && !os.SameFile(running, want) {
			u.signal(unix.SIGTERM) // Only a newer program replaces a controller by itself.
			return false
		}
		return err == nil && answered
	}) {
		return ""
	}
	return fmt.Sprint("of ", u.name, " to ", versions[u.version])
}

// crashAt arms a crash point, and makes calls that lead to it until a process has died there.
func (w worker) crashAt(point crash.Point) string {
	w.arming[point].Lock()
	defer w.arming[point].Unlock()
	switch {
	case point == crash.MoveRefused: // It takes a move that gets past all the other points.
		w.armingMoves.Lock()
		defer w.armingMoves.Unlock()
	case point >= crash.MoveChecked:
		w.armingMoves.RLock()
		defer w.armingMoves.RUnlock()
	}
	dir, whose := w.host.inState("bin"), w.host.Name
	if _, byErrand := errandTo(point); byErrand {
		w.user = w.errandUser
	}
	if point >= crash.CallBound && point < crash.Points || slices.Contains([]crash.Point{crash.MoveChecked, crash.MoveLeft, crash.MoveSent, crash.MoveAnswered}, point) {
		dir, whose = w.user.Home, w.user.name
	}
	trigger := filepath.Join(dir, point.Trigger())
	// Syncs keep a power cut from disarming the point, which would pass for a crash, or from arming it again.
	syncFolder := func() error { return exec.Command("sync", dir).Run() }
	if w.host.whileUp(func() error { return errors.Join(os.WriteFile(trigger, nil, 0o600), syncFolder()) }) != nil {
		return "" // The agent has not been deployed yet, or the disk is full.
	}
	crashed := func() bool {
		return errors.Is(w.host.whileUp(func() error { _, err := os.Stat(trigger); return err }), os.ErrNotExist)
	}
	until(w.ctx, w.Timeout, func() bool {
		if !crashed() {
			w.approach(point)
		}
		return crashed()
	})
	if !errors.Is(w.host.whileUp(func() error { return errors.Join(os.Remove(trigger), syncFolder()) }), os.ErrNotExist) {
		return ""
	}
	return "on " + whose
}

func (w worker) approach(point crash.Point) {
	if e, found := errandTo(point); found {
		if point == crash.MoveRefused {
			w.host = w.other(w.host) // The armed host is to be the target.
		}
		w.runErrand(e)
		return
	}
	s := w.pick()
	switch point {
	case crash.StartPlanned, crash.StartFolderMade, crash.StartClaimed, crash.StartAnswered:
		w.renew(s)
	case crash.RunSpawned, crash.RunRecorded, crash.RunAdmitted, crash.RunOpened, crash.ReadyUnrecorded, crash.ReadyRecorded:
		if w.rng.IntN(2) == 0 {
			w.renew(s)
			break
		}
		fallthrough
	case crash.ResumePlanned:
		w.resume(s, w.stop(s).reported)
	case crash.StopRecorded, crash.ExitUnrecorded, crash.ExitRecorded:
		if last := w.stop(s).reported; w.rng.IntN(2) == 0 {
			w.resume(s, last)
		}
	case crash.AnswerRecorded:
		if last := w.show(s).reported; !w.unblock(s, last) && !last.InTurn {
			w.prompt(s, w.order(standin.Ask, w.rng))
		}
	case crash.DeployAsked, crash.DeployPut, crash.DeploySent:
		w.undeploy()
		w.show(s)
	default:
		w.step(s)
	}
}

// undeploy has the user's next command deploy its agent again.
func (w worker) undeploy() {
	w.user.installing.Lock()
	defer w.user.installing.Unlock()
	agents, _ := filepath.Glob(w.host.inState("bin", "orca-agent-*"))
	for _, agent := range agents {
		ask := exec.Command(agent, "version")
		ask.Env = []string{}
		if version, _ := ask.Output(); strings.TrimSpace(string(version)) == versions[w.user.version] {
			_ = os.Remove(agent) // A gateway may have removed it already.
		}
	}
	w.user.signal(unix.SIGTERM)
}

// inject injects faults one after another. Most wait for some work to get done first, so that a slow machine meets the
// same states as a fast one.
func (w worker) inject(faults []fault) {
	for _, f := range faults {
		w.user = w.users[w.rng.IntN(users)]
		if roll := w.rng.IntN(8); w.Real && roll < 4 {
			w.await(&w.host.turns, 1)
		} else {
			w.await(&w.host.commands, max(0, roll-1))
		}
		for w.starved.Load() > 0 && sleep(w.ctx, pollInterval) {
		}
		c := call{who: "FAULT " + f.name, host: w.host.Name}
		if !until(w.ctx, w.Timeout, func() bool {
			c.began, c.detail = w.history.now(), f.inject(w)
			return c.detail != ""
		}) {
			w.giveUp("", "%s finds nothing to strike on %s", f.name, w.host.Name)
			return
		}
		if c.ended = w.history.now(); strings.Contains(c.detail, w.user.name) {
			c.host = ""
		}
		w.history.add(c)
		w.history.change(func() { w.injected[f.name]++ })
	}
}

func (w worker) await(count *atomic.Int64, more int) {
	goal := count.Load() + int64(more)
	if !until(w.ctx, w.Timeout, func() bool { return count.Load() >= goal }) {
		w.giveUp("", "no work gets done on %s", w.host.Name)
	}
}
