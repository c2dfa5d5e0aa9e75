//go:build unix

package logind

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// askTimeout bounds each question to systemd.
const askTimeout = 5 * time.Second

// Escape runs argv in place of this process, in a scope that outlives the
// login, where that is both needed and possible. Otherwise it returns.
func Escape(argv []string) {
	if !killsAtLogout() || !lingers() || underManager(ownGroup()) {
		return
	}
	// Try it with a harmless command first, since a failure after the exec could not be handled.
	scope := []string{"systemd-run", "--user", "--scope", "--quiet", "--"}
	path, err := spawn.LookPath(scope[0])
	if err == nil && underManager(ask(append(scope, "cat", "/proc/self/cgroup")...)) {
		_ = spawn.Replace(path, append(scope, argv...), os.Environ()) // Warning reports a failure.
	}
}

// Warning says that what this process starts will die at logout, and what to do. It is empty if that is not so.
func Warning() string {
	const danger = "sessions here will be killed when the connection ends, because logind has KillUserProcesses=yes"
	const reconnect = ", then `orca-ctl shutdown` here, and start them again"
	switch {
	case !killsAtLogout(), lingers() && underManager(ownGroup()):
		return ""
	case lingers():
		return danger + "; check that `systemd-run --user --scope true` works on the host" + reconnect
	}
	return danger + "; run `sudo loginctl enable-linger " + user() + "` on the host" + reconnect
}

// Caution says that what this process starts will end with the user's last login, and what to do. It is empty if that
// is not so. It is the usual state of a desktop's terminals, so only `doctor` reports it.
func Caution() string { return caution(ownGroup(), user(), lingers()) }

func caution(cgroup, user string, lingers bool) string {
	if lingers || !underManager(cgroup) {
		return ""
	}
	return "sessions here end when you log out, because they run under your service manager, which then stops; run `sudo loginctl enable-linger " + user + "` on the host"
}

var killsAtLogout = sync.OnceValue(func() bool {
	if !exists("/run/systemd/system") || !strings.Contains(ownGroup(), "/user.slice/") {
		return false
	}
	// Ask logind rather than read its config files, because the default is chosen when systemd is compiled.
	const logind = "org.freedesktop.login1"
	return kills(user(), ask("busctl", "get-property", logind, "/org/freedesktop/login1", logind+".Manager",
		"KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers"))
})

// kills applies logind.conf(5) to busctl's lines, such as `b true`, `as 0` and `as 1 "root"`.
func kills(user, properties string) bool {
	lines := strings.Split(properties, "\n")
	if len(lines) < 3 {
		return false
	}
	lists := func(line string) bool { return slices.Contains(strings.Fields(line), `"`+user+`"`) }
	all, only, excluded := lines[0], lines[1], lines[2]
	switch {
	case lists(excluded), excluded == "as 0" && user == "root":
		return false
	case only != "as 0":
		return lists(only)
	}
	return all == "b true"
}

func user() string { return os.Getenv("USER") }

func lingers() bool { return user() != "" && exists("/var/lib/systemd/linger/"+user()) }

func underManager(cgroup string) bool { return strings.Contains(cgroup, "/user@") }

func ownGroup() string {
	text, _ := os.ReadFile("/proc/self/cgroup")
	return string(text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ask returns a program's output, or nothing if it fails.
func ask(argv ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	out, err := spawn.Command(ctx, argv[0], argv[1:]...).Output()
	if err != nil {
		return ""
	}
	return string(out)
}
