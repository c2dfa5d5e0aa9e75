//go:build unix

package e2e

import (
	"encoding/json"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestCopyLosesNoWork(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace})
	w.save("x/f", "x")
	w.save("y/f", "y")
	w.host.Run(t, "mkdir x y dest; echo x >x/f; echo y >y/f; echo old >real; chmod 600 real; ln -s ../real dest/f")
	here := func(script string) string {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = w.Home
		return strings.TrimSpace(string(must(cmd.Output())(t)))
	}
	here("mkdir dest both; echo old >real; chmod 600 real; ln -s ../real dest/f")

	const describe = "ls -A dest; readlink dest/f; stat -c %a real; cat real"
	w.ok("cp", "x/.", "gpu1:dest")
	want(t, "the upload", w.host.Run(t, describe), "f\n../real\n600\nx")
	w.ok("cp", "gpu1:y/f", "dest")
	want(t, "the download", here(describe), "f\n../real\n600\ny")

	w.refused(2, wire.CodeUsage, []string{"cp", "x/f", "y/f", "gpu1:"}, "x/f and y/f")
	w.refused(2, wire.CodeUsage, []string{"cp", "x/.", "y/f", "gpu1:"}, "x/. and y/f")
	w.refused(2, wire.CodeUsage, []string{"cp", "gpu1:x/f", "gpu1:y/f", "both"}, "would both")
	want(t, "what the refusals copied", w.host.Run(t, "find . -maxdepth 1 -name f")+here("ls -A both"), "")
	w.refused(2, wire.CodeUsage, []string{"cp", "gpu1:x/.", "gpu1:y/.", "both"}, "just been copied")
	want(t, "the first source", here("cat both/f"), "x")

	w.host.Run(t, "head -c 3000000 /dev/urandom >big")
	here("mkdir cut")
	w.host.Relay.Limit(30 << 10)
	download := w.Command("cp", "gpu1:big", "cut")
	check(t, download.Start())
	eventually(t, "the copy to begin", func() (bool, any) { return here("ls -A cut") != "", nil })
	check(t, download.Process.Signal(syscall.SIGHUP))
	w.host.Relay.Heal()
	_ = download.Wait()
	// Under nohup the signal is ignored, and the copy finishes.
	want(t, "what a hangup left", strings.TrimSuffix(here("ls -A cut"), "big"), "")
}

func TestCopyWarnsBeforeItOverwritesLiveSessions(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace})
	w.host.Run(t, "git init -q app; cd app; echo theirs >f; git add f; git -c user.name=a -c user.email=a@example.org commit -qm first; git worktree add -q ../side")
	w.ok("run", "gpu1", "--name", "job", "--cwd", "side", "--", "sleep", "600")
	w.save("app/f", "mine")
	w.save("docs/a", "a")
	warning := func(args ...string) string {
		t.Helper()
		outcome := must(w.JSON("", append([]string{"cp"}, args...)...))(t)
		want(t, "the exit code", outcome.Exit, 0)
		return outcome.Stderr
	}
	for _, args := range [][]string{{"docs", "job:"}, {"docs", "job:"}, {"docs/.", "job:"}, {"docs/.", "gpu1:"}, {"app/f", "job:"}} {
		want(t, "the warning of an ordinary copy", warning(args...), "")
	}

	term := w.terminal("cp", "app", "gpu1:")
	term.Wait("Copy anyway?")
	term.Type("\r")
	want(t, "the exit code", term.WaitExit(), 1)
	want(t, "the file", w.host.Run(t, "cat app/f"), "theirs")

	wantText(t, "the warning", warning("app", "gpu1:"), "live sessions (job)")
	want(t, "the file", w.host.Run(t, "cat app/f"), "mine")
	wantText(t, "the warning", warning("app/f", "gpu1:app/.git/description"), "live sessions (job)")
	w.ok("stop", "job")
	want(t, "the warning without a live session", warning("app", "gpu1:"), "")

	want(t, "the warning of a download", warning("gpu1:app", "."), "")
	w.ok("run", "local", "--name", "here", "--cwd", "app", "--", "sleep", "600")
	wantText(t, "the warning of a download", warning("gpu1:app", "."), "live sessions (here)")
	w.ok("stop", "here")
}

// floodForward opens 1,100 connections through `forward`, leaves them idle, and counts those that got through.
func floodForward(t *testing.T, u *user, name string, host *sshhost.Host) (open int) {
	t.Helper()
	var server net.Listener
	check(t, host.InNetwork(func() (err error) {
		server, err = net.Listen("tcp", "127.0.0.1:0")
		return err
	}))
	t.Cleanup(func() { server.Close() })
	go func() {
		for {
			socket, err := server.Accept()
			if err != nil {
				return
			}
			go func() {
				defer socket.Close()
				_, _ = io.WriteString(socket, "!")
				_, _ = io.Copy(io.Discard, socket)
			}()
		}
	}()
	forward := u.Command("--json", "forward", name, "0:"+strconv.Itoa(server.Addr().(*net.TCPAddr).Port))
	stdout := must(forward.StdoutPipe())(t)
	check(t, forward.Start())
	t.Cleanup(func() { _, _ = forward.Process.Kill(), forward.Wait() })
	var document struct{ Result struct{ Address string } }
	check(t, json.NewDecoder(stdout).Decode(&document))
	for range 1100 {
		socket, err := net.Dial("tcp", document.Result.Address)
		if err != nil {
			continue // The refusal was quicker than the dial's return.
		}
		t.Cleanup(func() { socket.Close() })
		check(t, socket.SetDeadline(time.Now().Add(testTimeout)))
		n, _ := socket.Read(make([]byte, 1))
		open += n
	}
	return open
}

func TestIdleForwardsKeepNoCommandOut(t *testing.T) {
	try := func(t *testing.T, u *user, name string, host *sshhost.Host, limit int) {
		u.ok("run", name, "--name", "job", "--", "sleep", "600")
		want(t, "open connections", floodForward(t, u, name, host), limit)
		u.save("note", "note")
		u.ok("cp", "note", "job:")
		u.ok("stop", "job")
		want(t, "exits in the log", count(u.events("job"), wire.KindExit, ""), 1)
	}
	t.Run("ssh", func(t *testing.T) {
		t.Parallel()
		w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace})
		try(t, w.user, "gpu1", w.host, 512)
	})
	t.Run("paired", func(t *testing.T) {
		d := directDesk(t)
		u, _ := d.device("--scope", "control")
		try(t, u, "desk", d.host, 256)
	})
}

func TestJoinThatCannotSaveItsKeyLeavesTheCodeGood(t *testing.T) {
	d := directDesk(t)
	u, code := d.guest(), d.offer().Code
	u.ok("host", "ls") // The controller must not inherit the limit.
	join := exec.Command("sh", "-c", `ulimit -f 0; exec "$0" pair join --name desk`, u.Program)
	join.Env, join.Dir, join.Stdin = u.Env, u.Home, strings.NewReader(code)
	said, _ := join.CombinedOutput()
	wantText(t, "the refusal", string(said), "file too large")
	u.pair(code, "join", "--name", "desk")
	u.ok("ps", "desk")
}
