//go:build linux

package chaos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// forkSuffix ends the name of a fork, which runs in its parent's folder.
const forkSuffix = "-fork"

// holdAndFork keeps prompts on hold through faults and a restart, lets them go, and goes on in a fork.
func (t *task) holdAndFork() {
	t.makeRepo()
	t.startChat()
	t.talk()
	t.until("the queue is held", func() bool { t.state(); return t.try("queue", "hold", t.address()).OK })
	held := []standin.Order{t.queue(), t.queue()}
	t.await(&t.session.host.commands, 5)
	for _, p := range t.session.host.table().with(roleProvider) {
		if p.session == t.name {
			t.session.host.signal(p, unix.SIGKILL) // A stop would withdraw the prompts.
		}
	}
	t.until("the provider is ready", func() bool { return t.state().Activity != wire.Starting })
	t.hold()
	now := t.state()
	for _, order := range held {
		waits := func(q wire.Queued) bool { return q.ID == order.ID && q.State == wire.StateQueued }
		if t.arrived(order) || !slices.ContainsFunc(now.Queue, waits) {
			t.broke(NotHeld, "%s was sent or dropped while its queue was on hold: %+v", order.ID, now.Queue)
		}
	}
	t.until("the queue goes on", func() bool { return t.state().Hold == nil || t.try("queue", "go", t.address()).OK })
	t.rest()
	t.achieve(nil, "stop", t.address())

	parent := t.session
	t.session = &session{name: parent.name + forkSuffix, provider: parent.provider, host: parent.host}
	t.history.change(func() { t.history.homes[t.name] = parent.host.Name })
	t.startSession("fork", parent.address(), "--structured")
	t.talk()
	t.finish()
	t.session = parent
	t.finish()
}

// arrived reports whether a provider, or the model, has been given a prompt.
func (t *task) arrived(order standin.Order) bool {
	h := t.session.host
	if h.api != nil {
		return h.api.Deliveries(order.String()) > 0
	}
	evidence, _ := os.ReadFile(filepath.Join(h.HomeOnDisk, standin.Evidence))
	return bytes.Contains(evidence, fmt.Appendf(nil, `"Prompt":%q`, order.ID))
}
