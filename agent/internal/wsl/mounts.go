package wsl

import (
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// dropped are the folders that DropWindowsPath took away.
var dropped []string

// DropWindowsPath takes Windows' folders, which WSL appends, off this process's PATH.
func DropWindowsPath() {
	var kept []string
	table := mounts()
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if underWindows(table, dir) {
			dropped = append(dropped, dir)
		} else {
			kept = append(kept, dir)
		}
	}
	_ = os.Setenv("PATH", strings.Join(kept, ":"))
}

// OnWindows reports whether a file exists, and is on one of Windows' drives or a link to one.
func OnWindows(path string) bool {
	if Distro() == "" {
		return false
	}
	path, err := filepath.EvalSymlinks(path)
	return err == nil && underWindows(mounts(), path)
}

// WindowsProgram returns the Windows program that a search for name has found,
// or has passed over before it found nothing. It is empty if there is none.
func WindowsProgram(name, found string, env []string) string {
	if found != "" {
		if OnWindows(found) {
			return found
		}
		return ""
	}
	for _, dir := range append(filepath.SplitList(environ.Get(env, "PATH")), dropped...) {
		for _, ending := range []string{"", ".exe"} {
			if path := filepath.Join(dir, name+ending); OnWindows(path) {
				return path
			}
		}
	}
	return ""
}

func mounts() string {
	table, _ := os.ReadFile("/proc/self/mounts")
	return string(table)
}

// underWindows finds the mount that holds path. WSL shows a drive as 9p with
// its letter or "drvfs" as the source, as virtiofs, or in WSL 1 as drvfs.
func underWindows(table, path string) (is bool) {
	longest := 0
	for line := range strings.Lines(table) {
		fields := strings.Split(line, " ")
		if len(fields) < 4 {
			continue
		}
		source, kind, options := fields[0], fields[2], fields[3]
		point := strings.TrimSuffix(strings.ReplaceAll(fields[1], `\040`, " "), "/") + "/"
		if len(point) >= longest && strings.HasPrefix(path+"/", point) {
			longest, is = len(point), onDrive(source) || kind == "drvfs" || kind == "virtiofs" || strings.Contains(options, "aname=drvfs")
		}
	}
	return is
}
