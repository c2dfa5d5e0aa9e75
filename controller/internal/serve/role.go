package serve

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Role is one of a store's two servers, named after its command.
type Role string

// The roles.
const (
	ForDevices  Role = "serve"
	ForBrowsers Role = "web"
)

// Role is the server that the device connects to.
func (d Device) Role() Role {
	if d.IsBrowser() {
		return ForBrowsers
	}
	return ForDevices
}

func (r Role) description() string {
	if r == ForBrowsers {
		return "orca-ctl for browsers"
	}
	return "orca-ctl for paired devices"
}

func (r Role) errRunning() error {
	return wire.Errorf(wire.CodeConflict, "`orca-ctl %s` is running already; end that one first, or remove its service with `orca-ctl %s --uninstall`", r, r)
}

// A server signals its state to the commands through file locks, which cannot outlive it.
const (
	// ownerLock keeps a second server out.
	ownerLock = "owner.lock"
	// readyLock is held once the stored address is this server's.
	readyLock = "ready.lock"
)

func (s Store) lock(role Role, name string) string {
	if role == ForDevices {
		return s.path(name)
	}
	return s.path(string(role) + "-" + name)
}

// own makes this process the role's only server, until the result is closed.
func (s Store) own(role Role) (io.Closer, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	owner, err := lockfile.Try(s.lock(role, ownerLock))
	if errors.Is(err, lockfile.ErrHeld) {
		return nil, role.errRunning()
	}
	return owner, err
}

// Running reports whether the role's server is running, or comes up within timeout.
func (s Store) Running(ctx context.Context, role Role, timeout time.Duration) bool {
	return await(ctx, timeout, func() bool { return lockfile.Held(s.lock(role, readyLock)) })
}
