// Package proc checks the process table for whether a process exists, starts one only once its identity is known, and
// ends whole process trees.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/wsl"
)

// Identity distinguishes a process from every other of the same boot.
type Identity struct {
	PID int `json:"pid"`
	// Start is its start time, in the platform's own unit.
	Start uint64 `json:"start"`
}

// Place is the scope in which an Identity is unique: one boot of one machine.
type Place struct {
	Machine Machine `json:"machine"`
	Boot    Boot    `json:"boot"`
}

// Machine identifies a machine across reboots.
type Machine struct {
	// ID is empty where the system has none.
	ID       string `json:"id,omitempty"`
	Hostname string `json:"hostname"`
	// Distro tells WSL's distros apart, which share a hostname and may share an ID.
	Distro string `json:"distro,omitempty"`
	// Hardware is set on a Mac, whose hostname changes with its network. Older records lack it.
	Hardware string `json:"hardware,omitempty"`
}

// Same reports whether two machines are proved to be one.
func (m Machine) Same(other Machine) bool {
	if m.Hardware != "" && other.Hardware != "" {
		return m.Hardware == other.Hardware
	}
	// Cloned machines share an ID, so it is not enough.
	return m.ID == other.ID && m.Hostname == other.Hostname && m.Distro == other.Distro
}

// Boot identifies one process table: a boot of a machine, or a run of a container.
type Boot struct {
	ID string `json:"id"`
	// Init is the start time of pid 1, because a container keeps its kernel's
	// ID across restarts. It is zero where pid 1 is hidden.
	Init uint64 `json:"init,omitempty"`
	// Namespace tells apart containers that started at the same tick.
	Namespace string `json:"namespace,omitempty"`
}

// Same reports whether two boots share a process table.
func (b Boot) Same(other Boot) bool {
	return b.ID == other.ID && b.Namespace == other.Namespace && (b.Init == other.Init || b.Init == 0 || other.Init == 0)
}

// Here returns the Place of this process.
var Here = sync.OnceValues(func() (place Place, err error) {
	if place.Machine.Hostname, err = os.Hostname(); err != nil {
		return place, err
	}
	place.Machine.ID, place.Machine.Hardware, place.Machine.Distro = machineID(), hardwareID(), wsl.Distro()
	place.Boot, err = currentBoot()
	return place, err
})

// RunsUnproved says that a terminal may run although Here fails: its holder has
// the process's handle and job, which are enough to serve and to stop it.
const RunsUnproved = runtime.GOOS == "windows"

// Presence is what the process table shows of an identity.
type Presence int

// Only Present is alive.
const (
	Present Presence = iota
	Absent
	Reused
	Zombie
)

// entry is a row of the process table.
type entry struct {
	Identity
	parent int
	zombie bool
}

var errNoProcess = errors.New("no such process")

// Identify returns the identity of a running process.
func Identify(pid int) (Identity, error) {
	row, err := lookup(pid)
	if err != nil {
		return Identity{}, fmt.Errorf("identify pid %d: %w", pid, err)
	}
	return row.Identity, nil
}

// Check looks the identity up. An error means that nothing is proved either way.
func (id Identity) Check() (Presence, error) {
	row, err := lookup(id.PID)
	switch {
	case errors.Is(err, errNoProcess):
		return Absent, nil
	case err != nil:
		return Present, err
	case row.Start != id.Start:
		return Reused, nil
	case row.zombie:
		return Zombie, nil
	}
	return Present, nil
}

// Gone reports whether the process is proved to have ended.
func (id Identity) Gone() bool {
	presence, err := id.Check()
	return err == nil && presence != Present
}

// maxPollInterval is the longest pause between checks where the kernel cannot announce an exit: on Linux before 5.3,
// and on Windows for a process that may not be opened.
const maxPollInterval = 500 * time.Millisecond

func (id Identity) poll(ctx context.Context) error { return pollUntil(ctx, id.Gone) }

// pollUntil fails only if gone was still false after ctx had ended. Its first
// pauses are short, since the table may show an exit a moment after it was announced.
func pollUntil(ctx context.Context, gone func() bool) error {
	for pause := time.Millisecond; ; pause = min(2*pause, maxPollInterval) {
		ended := ctx.Err()
		if gone() {
			return nil
		} else if ended != nil {
			return ended
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
