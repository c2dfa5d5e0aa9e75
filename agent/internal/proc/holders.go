package proc

import (
	"path/filepath"
	"strings"
)

// Held is a holder and the process that it runs.
type Held struct{ Holder, Process Identity }

// Holders finds this user's holders that run a process, by their sessions' folders.
func Holders() map[string]Held {
	rows := table()
	firstChild := map[int]Identity{}
	for _, row := range rows {
		if first, seen := firstChild[row.parent]; !row.zombie && (!seen || row.Start < first.Start) {
			firstChild[row.parent] = row.Identity
		}
	}
	found := map[string]Held{}
	for _, row := range rows {
		if child, isParent := firstChild[row.PID]; isParent {
			if folder := heldFolder(row.PID); folder != "" && sharesOurFiles(row.PID) {
				found[folder] = Held{Holder: row.Identity, Process: child}
			}
		}
	}
	return found
}

// heldFolder is the session's folder if the process is a holder, and otherwise empty.
func heldFolder(pid int) string {
	if args := Arguments(pid); len(args) > 2 && strings.Contains(filepath.Base(args[0]), "agent") && args[1] == "hold" {
		return args[2]
	}
	return ""
}
