package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	version = "test"
	name    = "orca-ctl_" + version + "_linux_" + runtime.GOARCH
	// testTimeout ends a wait that would otherwise hang.
	testTimeout = "90s"
	checkout    = "../.."
)

var shared string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "orca-packages"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared)
	m.Run()
}

// script prepares a shell script that stops at its first failure.
func script(text string, args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-euc", text, "sh"}, args...)...)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func sh(t *testing.T, text string, args ...string) string {
	t.Helper()
	return must(output(script(text, args...)))(t)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("want %q in: %s", part, got)
		}
	}
}

// prepare commits the checkout as it is now, so that every build has the same source.
// Its stand-in for an AppImage runtime has a real one's form, and is never run.
var prepare = sync.OnceValue(func() error {
	_, err := output(script(`
		cd "$2"; go build -o "$1/dist" ./cmd/internal/dist
		echo 'void _start(void) {}' | gcc -x c -nostdlib -static -o "$1/runtime" -
		printf 'AI\2' | dd of="$1/runtime" bs=1 seek=8 conv=notrunc
		export GIT_CONFIG_GLOBAL=/dev/null GIT_DIR="$1/orca-ctl.git"; git init -q --bare
		export GIT_WORK_TREE=.; git add -A; git -c user.name=test -c user.email=test@example.org commit -qm source`, shared, checkout))
	return err
})

func needTools(t *testing.T) {
	t.Helper()
	for _, program := range []string{"gcc", "git", "libdeflate-gzip", "mksquashfs"} {
		need.Program(t, program)
	}
	must(0, prepare())(t)
}

func clone(t *testing.T) string {
	t.Helper()
	needTools(t)
	dir := t.TempDir()
	sh(t, `git clone -q "file://$1/orca-ctl.git" "$2"`, shared, dir)
	return dir
}

// dist prepares a run of the release command.
func dist(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	needTools(t)
	return exec.Command(filepath.Join(shared, "dist"), args...)
}

// releaseTo prepares a release from a new clone, with nothing of another but Go's own cache.
func releaseTo(t *testing.T, dir string) *exec.Cmd {
	t.Helper()
	cmd := dist(t, "-o", dir, "-version", version, "-targets", "linux/"+runtime.GOARCH,
		"-agents", "linux/amd64,linux/arm64", "-runtime", runtime.GOARCH+"="+filepath.Join(shared, "runtime"))
	cmd.Dir, cmd.Env = clone(t), append(os.Environ(), "GOCACHE="+sh(t, "go env GOCACHE"), "XDG_CACHE_HOME="+t.TempDir())
	return cmd
}

var release struct {
	once sync.Once
	err  error
}

// artifact returns a file of the one release that all tests share.
func artifact(t *testing.T, ending string) string {
	t.Helper()
	needTools(t)
	release.once.Do(func() { _, release.err = output(releaseTo(t, filepath.Join(shared, "release"))) })
	return must(filepath.Join(shared, "release", name+ending), release.err)(t)
}

// unpacked returns the program from a fresh unpacking of the archive.
func unpacked(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, `tar -xzf "$1" -C "$2"`, artifact(t, ".tar.gz"), dir)
	return filepath.Join(dir, name, "orca-ctl")
}

func writeScript(t *testing.T, path, text string) string {
	t.Helper()
	// Written by a child: a file that this process had open while it forked could not be run.
	sh(t, `printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1"`, path, text)
	return path
}

type user struct {
	*laptop.Laptop
	t *testing.T
}

func newUser(t *testing.T, program string, stanzas ...string) *user {
	t.Helper()
	u := &user{t: t, Laptop: must(laptop.New(t.TempDir(), program, stanzas...))(t)}
	t.Cleanup(func() { _ = u.Command("shutdown").Run() })
	return u
}

func (u *user) ok(args ...string) laptop.Result {
	u.t.Helper()
	return must(u.Must(args...))(u.t)
}

// printed runs a command in a terminal session to its end, and gives its output.
func (u *user) printed(host string, command ...string) string {
	u.t.Helper()
	session := u.ok(append([]string{"run", host, "--"}, command...)...).Session
	u.ok("wait", session.ID, "--for", "exit", "--timeout", testTimeout)
	return must(output(u.Command("logs", session.ID)))(u.t)
}

// world is a real sshd named gpu1 that has the providers and no agent.
type world struct {
	api  *modelapi.Server
	host *sshhost.Host
}

func newWorld(t *testing.T) world {
	t.Helper()
	api := modelapi.Start(t)
	return world{api, sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu1", API: api})}
}

// mainJob starts a provider, loses the link and the controller in the middle of its reply, and comes back for all of it.
func (w world) mainJob(u *user, provider string) {
	t := u.t
	t.Helper()
	gate := modelapi.NewGate()
	w.api.On("do the job", modelapi.Text("begun, "), gate, modelapi.Text("done."))
	session := u.ok("run", "gpu1", "--structured", "--provider", provider).Session
	wantText(t, w.host.Run(t, "ls .local/state/orca-ctl/bin"), "orca-agent-")
	u.ok("send", session.ID, "do the job")
	gate.Wait(t)
	w.host.Relay.Cut()
	u.ok("shutdown")
	gate.Release()
	w.host.Relay.Heal()
	if now := u.ok("wait", session.ID, "--for", "idle", "--timeout", testTimeout).Session; now.Verdict != wire.Live || now.PID != session.PID {
		t.Fatalf("want live with pid %d, got %+v", session.PID, now)
	}
	if said := laptop.Said(must(u.Events(session.ID))(t)); said != "begun, done." {
		t.Fatalf("the reply is %q", said)
	}
	u.ok("stop", session.ID)
}
