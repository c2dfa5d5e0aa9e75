package packages

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestAppDirRunsWhereItLies(t *testing.T) {
	t.Parallel()
	u := newUser(t, artifact(t, ".AppDir/AppRun"))
	wantText(t, u.printed("local", "sh", "-c", "echo sum $((40 + 2))"), "sum 42")
}

// mountImage mounts the AppImage's file system. Unmounting fails while any process uses it.
func mountImage(t *testing.T, image string) (mount string, unmount func() error) {
	t.Helper()
	needRoot(t)
	mount = t.TempDir()
	offset := must(os.Stat(filepath.Join(shared, "runtime")))(t).Size()
	if _, err := output(exec.Command(need.Program(t, "squashfuse"), "-o", fmt.Sprint("offset=", offset), image, mount)); err != nil {
		need.Missing(t, "FUSE", err)
	}
	t.Cleanup(func() { _ = exec.Command("umount", "--lazy", mount).Run() })
	return mount, func() error {
		_, err := output(exec.Command("umount", mount))
		return err
	}
}

func TestProviderOutlivesTheAppImageAndInheritsNothingOfIt(t *testing.T) {
	t.Parallel()
	image := artifact(t, ".AppImage")
	mount, unmount := mountImage(t, image)
	home, env := providers.Env(t, modelapi.Start(t).URL)
	u := newUser(t, artifact(t, ".AppDir/AppRun"))
	u.Home, u.Env = home, append(env, "ORCA_CTL_HOME="+u.State)

	// As a runtime does, set the variables and leave the mount open on a descriptor.
	start := script(`exec "$APPDIR/AppRun" "$@" 9<"$APPDIR"`, "run", "local", "--json", "--structured", "--provider", "claude", "--name", "job")
	start.Dir = home
	start.Env = append(slices.Clone(u.Env), "APPIMAGE="+image, "APPDIR="+mount, "ARGV0=orca-ctl.AppImage", "OWD="+home,
		"XDG_DATA_DIRS="+mount+"/usr/share:/usr/share", "OURS=kept")
	t.Cleanup(func() { _ = u.Command("stop", "job").Run() })
	must(output(start))(t)
	if err := unmount(); err != nil {
		t.Fatalf("something still uses the mount: %v", err)
	}

	wantText(t, u.ok("send", "job", "after the unmount", "--wait", "--timeout", testTimeout).Text, modelapi.Echo("after the unmount"))
	session := u.ok("wait", "job", "--for", "idle", "--timeout", testTimeout).Session
	if session.Verdict != wire.Live {
		t.Fatalf("the session is %+v", session)
	}
	inherited := "\x00" + string(must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", session.PID)))(t))
	wantText(t, inherited, "\x00OURS=kept\x00", "\x00XDG_DATA_DIRS=/usr/share\x00")
	for _, trace := range []string{mount, ".AppImage", "\x00APPDIR=", "\x00OWD="} {
		if strings.Contains(inherited, trace) {
			t.Errorf("the provider's environment has %q", trace)
		}
	}
}
