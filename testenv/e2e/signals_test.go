//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
)

// nohup ignores SIGHUP, a script's `&` SIGINT and SIGQUIT, and an interactive
// shell's $(...) the signals of job control. A child inherits each.
func TestSessionInheritsNoIgnoredSignal(t *testing.T) {
	u := localUser(t)
	start := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT PIPE TERM TSTP TTIN TTOU; exec "$@"`, "sh",
		u.Program, "run", "local", "--name", "status", "--", "grep", "SigIgn", "/proc/self/status")
	start.Env, start.Dir = u.Env, u.Home
	if output, err := start.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	u.wait("status", "exit")
	var ignored uint64
	must(fmt.Sscanf(laptop.Said(u.events("status")), "SigIgn: %x", &ignored))(t)
	// The C library keeps signals 32 and 33 for itself, and leaves them ignored in what make starts.
	const reserved = 0b11 << 31
	want(t, "the mask of ignored signals", ignored&^reserved, 0)
}
