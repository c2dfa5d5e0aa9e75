//go:build unix

package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestShellOpensInTheSessionsFolderAndLeavesNothing(t *testing.T) {
	w := bareWorld(t)
	w.host.Run(t, "mkdir 'my app'")
	w.ok("run", "gpu1", "--name", "job", "--cwd", "my app", "--", "true")
	term := w.terminal("shell", "job")
	term.Wait("$")
	term.Type("echo \"in <$PWD>\"\r")
	term.Wait("in <" + w.host.Home + "/my app>")
	term.Type("exit\r")
	want(t, "the exit code", term.WaitExit(), 0)
	want(t, "sessions", len(w.ok("ps", "--all", "gpu1").Sessions), 1)
}

// describeTree is a script that gives the names, kinds, links, execute bits and content below a folder.
const describeTree = `find . -printf '%p %y %l\n' -type f -perm -100 -printf 'runs %p\n' | LC_ALL=C sort; find . -type f -exec cksum {} + | LC_ALL=C sort`

func (u *user) tree(dir string) string {
	u.t.Helper()
	cmd := exec.Command("sh", "-c", describeTree)
	cmd.Dir, cmd.Env = filepath.Join(u.Home, dir), u.Env
	return strings.TrimSpace(string(must(cmd.Output())(u.t)))
}

func TestCopyIsExactOrLeavesNoHalfFile(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, Tmpfs: map[string]int{"/small": 256 << 10}})
	w.host.Run(t, "mkdir app")
	w.ok("run", "gpu1", "--name", "job", "--cwd", "app", "--", "true")
	big := make([]byte, 3<<20)
	_, _ = rand.Read(big)
	for _, name := range []string{"-rf", "a b/c:d", "café/日本", "$(touch x)*", "line\nbreak", `back\slash`, ".hidden", strings.Repeat("n", 255)} {
		w.save("data/"+name, name)
	}
	w.save("data/big", string(big))
	check(t, os.WriteFile(filepath.Join(w.Home, "data/empty"), nil, 0o600))
	check(t, os.Mkdir(filepath.Join(w.Home, "data/bare"), 0o700))
	check(t, os.Symlink("a b", filepath.Join(w.Home, "data/inside")))
	check(t, os.Symlink("/nowhere", filepath.Join(w.Home, "data/dangling")))

	for range 2 { // The second copy lands on the first.
		w.ok("cp", "data", "job:")
		want(t, "the upload", w.host.Run(t, "cd app/data; "+describeTree), w.tree("data"))
	}
	w.ok("cp", "gpu1:app/data", "back")
	want(t, "the download", w.tree("back"), w.tree("data"))
	w.ok("cp", "./data/a b/c:d", "gpu1/job:renamed")
	w.ok("cp", "job:renamed", "job:data/-rf", "back/bare")
	wantText(t, "the single files", w.tree("back/bare"), "./renamed f", "./-rf f")

	w.fails(1, wire.CodeFileNotFound, "cp", "job:absent", ".")
	w.fails(1, wire.CodeFolderNotFound, "cp", "data/big", "data/empty", "job:renamed")
	w.fails(2, wire.CodeUsage, "cp", "job:renamed", "gpu1:")
	w.refused(1, wire.CodeFailed, []string{"cp", "data/big", "gpu1:/etc/"}, "write /etc/big: permission denied")
	w.host.Run(t, "mkdir latin && touch latin/$(printf 'caf\\351'); mkdir locked && touch locked/key && chmod 0 locked/key; echo old >/small/big")
	w.refused(1, wire.CodeUnsupported, []string{"cp", "gpu1:latin", "."}, "not UTF-8")
	w.refused(1, wire.CodeFailed, []string{"cp", "gpu1:locked", "."}, "locked/key: permission denied")
	w.refused(1, wire.CodeDiskFull, []string{"cp", "data/big", "gpu1:/small"}, "/small/big")
	want(t, "the full disk", w.host.Run(t, "ls -A /small; cat /small/big"), "big\nold")

	w.save("cut/big", "old")
	w.host.Run(t, "mkdir cut; printf old >cut/big")
	for dir, args := range map[string][]string{w.Home: {"cp", "job:data/big", "cut"}, w.host.HomeOnDisk: {"cp", "data/big", "gpu1:cut"}} {
		files := func(n int) func() (bool, any) {
			return func() (bool, any) {
				found := must(os.ReadDir(filepath.Join(dir, "cut")))(t)
				return len(found) == n, found
			}
		}
		w.host.Relay.Limit(30 << 10)
		copying := w.inBackground(args...)
		eventually(t, "the copy to begin", files(2))
		w.host.Relay.Cut()
		want(t, "the cut copy", copying().Error.Code, wire.CodeOutcomeUnknown)
		eventually(t, "the half file to go", files(1))
		want(t, "the old file", string(must(os.ReadFile(filepath.Join(dir, "cut/big")))(t)), "old")
		w.host.Relay.Heal()
		w.wait("job", "exit")
	}
}

// echoAtEnd serves on a host's loopback. It sends back what it got only once the client has closed its direction.
func echoAtEnd(t *testing.T, host *sshhost.Host) (listener *net.TCPListener) {
	t.Helper()
	check(t, host.InNetwork(func() (err error) {
		listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		return err
	}))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer socket.Close()
				if got, err := io.ReadAll(socket); err == nil {
					_, _ = socket.Write(got)
				}
			}()
		}
	}()
	return listener
}

func TestForwardHalfClosesAndOutlastsTheLink(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, SSHDConfig: []string{"AllowTcpForwarding no"}})
	server := echoAtEnd(t, w.host)
	port := strconv.Itoa(server.Addr().(*net.TCPAddr).Port)
	w.ok("run", "gpu1", "--name", "job", "--", "true")
	forward := w.Command("--json", "forward", "job", "0:"+port)
	var complaints bytes.Buffer
	forward.Stderr = &complaints
	stdout := must(forward.StdoutPipe())(t)
	check(t, forward.Start())
	t.Cleanup(func() { _ = forward.Process.Kill() })
	var document struct{ Result struct{ Address string } }
	check(t, json.NewDecoder(stdout).Decode(&document))
	address := document.Result.Address
	near, found := strings.CutPrefix(address, "127.0.0.1:")
	want(t, "on loopback alone", found, true)

	open := func() *net.TCPConn {
		socket := must(net.Dial("tcp", address))(t).(*net.TCPConn)
		t.Cleanup(func() { socket.Close() })
		check(t, socket.SetDeadline(time.Now().Add(testTimeout)))
		return socket
	}
	payload := make([]byte, 1<<20)
	_, _ = rand.Read(payload)
	wantEcho := func() {
		t.Helper()
		socket := open()
		must(socket.Write(payload))(t)
		check(t, socket.CloseWrite())
		want(t, "the echo is whole", bytes.Equal(must(io.ReadAll(socket))(t), payload), true)
	}
	waiting := open()
	wantEcho()
	w.host.Relay.Cut()
	_, err := io.ReadAll(waiting)
	want(t, "a cut connection looks whole", err == nil, false)
	w.host.Relay.Heal()
	w.wait("job", "exit")
	wantEcho()
	w.refused(1, wire.CodeFailed, []string{"forward", "gpu1", near}, "LOCAL:PORT")
	w.fails(2, wire.CodeUsage, "forward", "gpu1", "70000")

	// After a mere Close it would still listen in any child of a parallel test that is between fork and exec.
	check(t, must(server.SyscallConn())(t).Control(func(fd uintptr) { check(t, syscall.Shutdown(int(fd), syscall.SHUT_RD)) }))
	refused, err := net.Dial("tcp", address)
	if err == nil {
		defer refused.Close()
		_, err = io.ReadAll(refused)
	}
	want(t, "a refusal looks like an answer", err == nil, false)
	check(t, forward.Process.Signal(os.Interrupt))
	check(t, forward.Wait())
	wantText(t, "its complaints", complaints.String(), "nothing listens on port "+port)
}

func TestLoginBringsTheBrowsersCallbackToCodex(t *testing.T) {
	t.Parallel()
	// A cancelled `codex login` logs a subscriber out, and leaves a key in the environment working.
	w := worldWith(t, sshhost.Options{API: modelapi.Start(t), Login: providers.APIKey})
	term := w.terminal("login", "gpu1", "codex")
	term.Wait("localhost:1455")
	browser := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testTimeout}
	visit := func(path string) string {
		response := must(browser.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1:1455"+path, nil))(t)))(t)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body))(t))
	}
	wantText(t, "Codex's answer", visit("/auth/callback?code=none&state=none"), "State mismatch")
	visit("/cancel")
	want(t, "the exit code", term.WaitExit(), 1)
	want(t, "sessions", len(w.ok("ps", "--all", "gpu1").Sessions), 0)

	checks := checksOf(t, must(w.JSON("", "doctor", "gpu1"))(t))
	want(t, "doctor on the providers", checks["claude"].Health+" "+checks["codex"].Health, "ok ok")
}

func checksOf(t *testing.T, outcome laptop.Outcome) map[string]wire.Check {
	t.Helper()
	checks := map[string]wire.Check{}
	for _, c := range resultIn[struct{ Checks []wire.Check }](t, outcome).Checks {
		checks[c.Name] = c
	}
	return checks
}
