package packages

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

// debian11Recipe unpacks just enough for dpkg, from the mirror that this machine's apt uses.
const debian11Recipe = `
. /etc/os-release
apt-get indextargets --no-release-info --format 'deb $(REPO_URI) bullseye main' 'Created-By: Packages' "Release: $VERSION_CODENAME" |
	sort -u | unshare --mount mmdebstrap --variant=extract --include=dpkg,dash,coreutils,diffutils,libc-bin bullseye "$1" -
`

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		need.Missing(t, "root", errors.New("mounting needs it"))
	}
}

func TestDebRunsTheMainJobOnDebian11(t *testing.T) {
	t.Parallel()
	needRoot(t)
	need.Program(t, "mmdebstrap")
	sum := sha256.Sum256([]byte(debian11Recipe))
	pristine, err := need.Cached(fmt.Sprintf("debian11-%x", sum[:4]), func(dir string) error {
		_, err := output(script(debian11Recipe, dir))
		return err
	})
	if err != nil {
		need.Missing(t, "a Debian 11 root", err)
	}
	root := filepath.Join(t.TempDir(), "root")
	wantText(t, sh(t, `cp -a "$1" "$2"; cp "$3" "$2/orca-ctl.deb"; export PATH=/usr/sbin:/usr/bin:/sbin:/bin
		chroot "$2" dpkg -i /orca-ctl.deb; chroot "$2" getconf GNU_LIBC_VERSION`, pristine, root, artifact(t, ".deb")), "glibc 2.31")

	w := newWorld(t)
	u := newUser(t, filepath.Join(t.TempDir(), "enter"), w.host.Stanza())
	// The root has no ssh. It sees the user's home and keys, through mounts that end with its processes.
	enter := fmt.Sprintf(`root=%s; for dir in /proc /dev %s %s; do mkdir -p "$root$dir"; mount --bind "$dir" "$root$dir"; done
		exec %s "$root" /usr/bin/orca-ctl "$@"`,
		shell.Quote(root), shell.Quote(u.Home), shell.Quote(filepath.Dir(w.host.Key)), need.Program(t, "chroot"))
	writeScript(t, u.Program, `exec unshare --mount sh -euc `+shell.Quote(enter)+` sh "$@"`)
	w.mainJob(u, "claude")
}

func TestArchiveRunsTheMainJob(t *testing.T) {
	t.Parallel()
	program, w := unpacked(t), newWorld(t)
	w.mainJob(newUser(t, program, w.host.Stanza()), "codex")
}

func TestGoInstallRunsTheMainJobWithTheReleasesAgent(t *testing.T) {
	t.Parallel()
	released := findAgent(t, must(os.ReadFile(artifact(t, ".AppDir/AppRun")))(t), runtime.GOARCH)
	dir := t.TempDir()
	// The flags are the release's, for its cache. The version is part of the agent.
	sh(t, `GOBIN="$2/bin" CGO_ENABLED=0 go -C "$1" install -trimpath -ldflags "$3" ./cmd/orca-ctl; rm -rf "$1"`,
		clone(t), dir, "-X orca-ctl.invalid/orca-ctl/internal/build.Version="+version)

	w := newWorld(t)
	u := newUser(t, filepath.Join(dir, "bin", "orca-ctl"), w.host.Stanza())
	// Telemetry's child process would outlive the test's folder.
	sh(t, `mkdir -p "$1"; echo off >"$1/mode"`, filepath.Join(u.Home, ".config/go/telemetry"))
	goEnv := strings.Split(sh(t, `go env GOROOT GOCACHE GOMODCACHE`), "\n")
	for i, pair := range u.Env {
		if strings.HasPrefix(pair, "PATH=") {
			u.Env[i] = "PATH=" + filepath.Join(goEnv[0], "bin") + ":" + pair[len("PATH="):]
		}
	}
	u.Env = append(u.Env, "GOCACHE="+goEnv[1], "GOMODCACHE="+goEnv[2], "GOPROXY=off")
	w.mainJob(u, "codex")
	if compiled := w.host.Run(t, "sha256sum .local/state/orca-ctl/bin/orca-agent-*"); !strings.HasPrefix(compiled, released.sum) {
		t.Errorf("the agent is not the release's, whose SHA-256 is %s: %s", released.sum, compiled)
	}
}

func TestProgramRunsOnBusyBox(t *testing.T) {
	t.Parallel()
	program := unpacked(t)
	host := sshhost.Start(t, sshhost.Options{Kind: sshhost.BusyBox, Mounts: []sshhost.Mount{{Source: program, Target: "/bin/orca-ctl", ReadOnly: true}}})
	wantText(t, host.Run(t, `set -e; orca() { env -i HOME="$HOME" PATH=/bin orca-ctl "$@"; }
		orca run local --name sum --json -- sh -c 'echo sum $((40 + 2))'
		orca wait sum --for exit --timeout `+testTimeout+`; orca logs sum; orca shutdown`), "sum 42")
}

func TestArm64AgentHoldsASessionUnderQemu(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH == "arm64" {
		t.Skip("the other tests run that agent")
	}
	// The agent starts itself again, so the kernel has to know of qemu. Since Linux 6.7 a user namespace can tell it privately.
	const rule = `:arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00::`
	dir := t.TempDir()
	writeScript(t, filepath.Join(dir, "uname"), "echo Linux aarch64")
	inside := fmt.Sprintf(`mount -t binfmt_misc none /proc/sys/fs/binfmt_misc; printf %%s %s >/proc/sys/fs/binfmt_misc/register
		PATH=%s:$PATH exec "$@"`, shell.Quote(rule+need.Program(t, "qemu-aarch64-static")+":F"), shell.Quote(dir))
	enter := writeScript(t, filepath.Join(dir, "enter"), `exec unshare --map-root-user --mount sh -euc `+shell.Quote(inside)+` sh "$@"`)
	if _, err := output(script(`"$1" true`, enter)); err != nil {
		need.Missing(t, "a private binfmt_misc", err)
	}
	u := newUser(t, unpacked(t))
	u.ok("host", "add", "arm", "--command", enter)
	wantText(t, u.printed("arm", "sh", "-c", `echo sum $((40 + 2)); readlink /proc/$PPID/exe`), "sum 42", "qemu-aarch64")
}
