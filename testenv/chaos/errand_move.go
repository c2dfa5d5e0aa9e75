//go:build linux

package chaos

import (
	"os"
	"path/filepath"
	"slices"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/wire"
)

// anyHost is the home of a session that moves.
const anyHost = "any host"

// move takes a session, with uncommitted work and a waiting prompt, to the other host and back.
func (t *task) move() {
	home := t.session.host
	t.startMovable()
	t.edit("cd " + t.repo + " && echo staged >f1 && git add f1 && echo unstaged >f1 && echo new >new")
	t.until("the queue is held", func() bool { t.state(); return t.try("queue", "hold", t.address()).OK })
	waiting := t.queue()
	for _, to := range []*host{t.other(home), home} {
		t.moveTo(to)
		t.require(LostWork, "the uncommitted work has not come along", "cd "+t.repo+` && test "$(git show :f1) $(cat f1 new f2 | xargs)" = "staged unstaged new 2 of `+t.name+`"`)
		if !slices.ContainsFunc(t.state().Queue, func(q wire.Queued) bool { return q.ID == waiting.ID && q.State == wire.StateQueued }) {
			t.broke(NotHeld, "%s no longer waits after the move to %s", waiting.ID, to.Name)
		}
		t.prompt(t.session, waiting) // Its id has come along too.
	}
	t.until("the queue goes on", func() bool { return t.state().Hold == nil || t.try("queue", "go", t.address()).OK })
	t.talk()
	t.finish()
}

// callOffMove has a move die once it has sent the session, and then asks for the session to stay.
func (t *task) callOffMove() {
	t.startMovable()
	t.must(os.WriteFile(filepath.Join(t.user.Home, crash.MoveSent.Trigger()), nil, 0o600))
	if outcome := t.try("move", t.address(), t.other(t.session.host).Name, "--cwd", t.repo); outcome.OK { // Another move has met the crash.
		t.arrive(outcome.Result.Session)
	} else if outcome = t.try("move", t.address(), t.session.host.Name); !outcome.OK {
		t.moveTo(t.other(t.session.host))
	} else {
		t.arrive(outcome.Result.Session)
	}
	t.talk()
	t.finish()
}

func (t *task) startMovable() {
	t.history.change(func() { t.history.homes[t.name] = anyHost })
	t.makeRepo()
	t.startChat()
	t.talk()
	t.id = t.state().ID
}

func (r *round) other(h *host) *host {
	return r.hosts[(slices.Index(r.hosts, h)+1)%len(r.hosts)]
}

// moveTo repeats a move until it is done. After each try, an impatient user resumes the session wherever it might be.
func (t *task) moveTo(to *host) {
	var moved wire.Session
	t.until("the session is on "+to.Name, func() bool {
		outcome := t.try("move", t.address(), to.Name, "--cwd", t.repo)
		t.try("resume", t.address(), "--structured")
		if moved = outcome.Result.Session; !outcome.OK {
			t.try("resume", to.Name+"/"+t.name, "--structured")
		}
		t.checkOneProvider()
		return outcome.OK
	})
	t.arrive(moved)
}

func (t *task) arrive(moved wire.Session) {
	at := slices.IndexFunc(t.hosts, func(h *host) bool { return h.Name == moved.Host })
	t.session = &session{name: t.name, id: moved.ID, provider: t.provider, host: t.hosts[at]}
	t.worker.host = t.session.host
}

// checkOneProvider looks at one host before and after the other, so that a provider which ends meanwhile does not count.
func (t *task) checkOneProvider() {
	providers := func(h *host) table {
		return slices.DeleteFunc(h.table().with(roleProvider), func(p process) bool { return p.session != t.name })
	}
	before, there, after := providers(t.hosts[0]), providers(t.hosts[1]), providers(t.hosts[0])
	if len(there) > 0 && slices.ContainsFunc(before, func(p process) bool { return slices.ContainsFunc(after, p.is) }) {
		t.broke(TwoProviders, "pid %d on %s ran beside pid %d on %s", before[0].pid, t.hosts[0].Name, there[0].pid, t.hosts[1].Name)
	}
}
