// Package limits carries a process's umask, nice value and resource limits to
// a process that is not its child. Windows has none of them, and there they are nil.
package limits

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Unreachable lists the limits in want that a process with the limits in have cannot give to a child. Without
// privileges, a process can neither lower its nice value nor raise a hard limit.
func Unreachable(have, want *wire.ProcessLimits) []string {
	if have == nil || want == nil {
		return nil
	}
	var names []string
	if have.Nice > want.Nice {
		names = append(names, "nice")
	}
	for name, wanted := range want.Resources {
		if limit, known := have.Resources[name]; known && limit.Hard < wanted.Hard {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
