package proc

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Family is a process and all that it started, whichever session or group they moved to.
// On Windows it is the root's job object, and the other fields are not needed.
type Family struct {
	Root Identity
	// Adopted includes every descendant of this process: see AdoptOrphans.
	Adopted bool
	// Session includes every process in the Unix session that the root leads, since macOS may hide their environment.
	// Set it only for a root that was seen alive and watched since, because the session's id is the root's pid, which
	// may be reused.
	Session bool
	// Mark is a NAME=VALUE pair in the root's environment. It finds the
	// descendants that have no living ancestor in the family.
	Mark string
}

func await(members []Identity, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for _, member := range members {
		_ = member.Await(ctx)
	}
}

// Runs reports whether any process was started from a program with this file name.
func Runs(name string) bool {
	return slices.ContainsFunc(table(), func(row entry) bool {
		args := Arguments(row.PID)
		return len(args) > 0 && filepath.Base(args[0]) == name
	})
}

// WithArgument finds a process that has this argument, alone or as a flag's value. It ignores a process that forks that
// conversation, and orca-ctl's own commands.
func WithArgument(argument string) (Identity, bool) {
	matches := func(arg string) bool { return arg == argument || strings.HasSuffix(arg, "="+argument) }
	for _, row := range table() {
		if args := Arguments(row.PID); !row.zombie && slices.ContainsFunc(args, matches) && !slices.Contains(args, "--fork-session") && !strings.HasPrefix(filepath.Base(args[0]), "orca-ctl") {
			return row.Identity, true
		}
	}
	return Identity{}, false
}
