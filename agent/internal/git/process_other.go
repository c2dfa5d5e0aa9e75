//go:build !linux

package git

import "orca-ctl.invalid/orca-ctl/agent/internal/proc"

// RunsIn reports false, since only Linux shows another process's current folder.
func RunsIn(int, string) bool { return false }

// gitRunsIn reports whether a git may be at work in a folder. Here that is any git at all.
func gitRunsIn(string) bool { return proc.Runs("git") || proc.Runs("git.exe") }
