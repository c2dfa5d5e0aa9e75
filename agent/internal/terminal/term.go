package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// defaultTerm is what nearly every terminal understands.
const defaultTerm = "xterm-256color"

// Term returns the TERM for a run: the caller's if the host has terminfo for it,
// else one that it has. getenv reads the run's environment.
func Term(want string, getenv func(string) string) string {
	dirs := append(filepath.SplitList(getenv("TERMINFO_DIRS")), getenv("TERMINFO"),
		"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/lib/terminfo", "/usr/local/share/terminfo")
	if home := getenv("HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, ".terminfo"))
	}
	for _, name := range []string{want, defaultTerm, "xterm", "vt100"} {
		// A caller with a dumb terminal is a script; the viewers that come later have real ones.
		if name != "" && name != "dumb" && !strings.Contains(name, "/") && hasTerminfo(name, dirs) {
			return name
		}
	}
	return defaultTerm
}

func hasTerminfo(name string, dirs []string) bool {
	for _, dir := range dirs {
		// On file systems that ignore case, the folder is named after the first letter's hex code.
		for _, initial := range []string{name[:1], fmt.Sprintf("%02x", name[0])} {
			if info, err := os.Stat(filepath.Join(dir, initial, name)); dir != "" && err == nil && !info.IsDir() {
				return true
			}
		}
	}
	return false
}
