//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// inShell runs shell text as the user, with orca-ctl as $0.
func (u *user) inShell(text string) (string, error) {
	cmd := exec.Command("/bin/sh", "-c", text, u.Program)
	cmd.Env, cmd.Dir = u.Env, u.Home
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (u *user) mustInShell(text string) string {
	u.t.Helper()
	said, err := u.inShell(text)
	if err != nil {
		u.t.Fatalf("%s: %v: %s", text, err, said)
	}
	return said
}

func (u *user) finalWords(session string) string {
	u.t.Helper()
	u.wait(session, "exit")
	return strings.Join(strings.Fields(laptop.Said(u.events(session))), " ")
}

func TestLocalSessionHasTheLimitsOfItsOwnCommand(t *testing.T) {
	u := localUser(t)
	const show = `umask; ulimit -Sn; ulimit -Hn; nice; echo "[$CLAUDE_CODE_CHILD_SESSION]"`
	for i, before := range []string{
		"ulimit -n 64; umask 0377; nice -n 5", // This one starts the controller.
		"ulimit -Sn 200; umask 022;",
		"ulimit -n 100; umask 027; nice -n 3",
	} {
		name := fmt.Sprint("s", i)
		wanted := strings.Join(strings.Fields(u.mustInShell(fmt.Sprintf("%s sh -c '%s'", before, show))), " ")
		said := u.mustInShell(fmt.Sprintf(`export CLAUDE_CODE_CHILD_SESSION=1; %s "$0" run local --name %s -- sh -c '%s'`, before, name, show))
		want(t, "a warning in "+said, strings.Contains(said, "stricter"), false)
		want(t, "after "+before, u.finalWords(name), wanted)
	}
	check(t, filepath.WalkDir(u.State, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && (info.Mode()&0o600 != 0o600 || info.IsDir() && info.Mode().Perm() != 0o700 && path != u.State) {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	}))
}

func TestDeletedFolderStartsNothingElsewhere(t *testing.T) {
	u := localUser(t)
	const leave = `mkdir gone; cd gone; rmdir ../gone; "$0" --json `
	for _, command := range []string{"run local --cwd . -- true", "run local -- true", "run local --cwd .local -- true"} {
		said, _ := u.inShell(leave + command)
		wantText(t, command, said, string(wire.CodeFolderNotFound), "deleted")
	}
	u.mustInShell(leave + "run local --cwd '~' -- true")
}

func TestEnvrcReachesChatsAndCommands(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, Mounts: []sshhost.Mount{{Source: need.Program(t, "direnv"), Target: "/usr/local/bin/direnv", ReadOnly: true}}})
	w.host.Run(t, `mkdir -p app/bin; echo 'export PROJECT=app; PATH_add bin' >app/.envrc; direnv allow app; echo 'eval "$(direnv hook bash)"' >.bashrc; echo '. ~/.bashrc' >.profile`)
	w.plant("app/bin/claude", standin.Script)
	chat := w.ok("run", "gpu1", "--structured", "--cwd", "app").Session
	wantText(t, "the provider's environment", w.host.Run(t, fmt.Sprintf("cat /proc/%d/environ", w.wait(chat.ID, "idle").PID)), "PROJECT=app")
	want(t, "in the folder", w.finalWords(w.ok("run", "gpu1", "--cwd", "app", "--", "sh", "-c", `echo "[$PROJECT]"`).Session.ID), "[app]")
	want(t, "elsewhere", w.finalWords(w.ok("run", "gpu1", "--", "sh", "-c", `echo "[$PROJECT]"`).Session.ID), "[]")
}

func TestSessionWhoseStateIsDeletedIsUnverifiable(t *testing.T) {
	w := bareWorld(t)
	start := func(name string) wire.Session { return w.ok("run", "gpu1", "--name", name, "--", "cat").Session }
	stopped, ending := start("stopped"), start("ending")
	w.host.Run(t, "rm -rf .local/state/orca-ctl")
	wantLost := func(u *user, name string) {
		t.Helper()
		now := u.ps(stopped)
		want(t, "the session", fmt.Sprint(now.Name, " ", now.Verdict, " ", now.PID), fmt.Sprint(name, " ", wire.Unverifiable, " ", stopped.PID))
		wantText(t, "the evidence", now.Evidence, "deleted", fmt.Sprint("pid ", stopped.PID))
	}
	wantLost(w.user, "stopped")
	w.ok("shutdown")
	wantLost(w.user, "stopped")
	stranger := newUser(t, w.host)
	wantLost(stranger, stopped.ID)
	stranger.ok("shutdown")
	w.fails(3, wire.CodeUnverifiable, "send", "stopped", "hello")
	want(t, "the verdict after a stop", w.ok("stop", "stopped").Session.Verdict, wire.Exited)
	w.host.Run(t, fmt.Sprint("kill ", ending.PID))
	// The last checks of every test then show that both holders have left.
	eventually(t, "the sessions to go", func() (bool, any) {
		left := w.ok("ps", "--all", "--timeout", testTimeout.String(), "gpu1").Sessions
		return len(left) == 0, left
	})
}

func TestLoginBannerReachesTheUser(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, SSHDConfig: []string{"Banner /etc/shells"}})
	wantText(t, "what the command printed", w.mustInShell(`"$0" run gpu1 -- true`), "gpu1 says:", "/bin/bash")
}

func TestLocalWorktreeHasTheUmaskOfItsOwnCommand(t *testing.T) {
	u := localUser(t)
	u.mustInShell(`git init -q app && cd app && echo 1 >file && git add file && git -c user.name=dev -c user.email=dev@example.com commit -qm one`)
	u.mustInShell(`umask 077; "$0" run local -- true`)
	u.mustInShell(`umask 022; cd app; "$0" run local --name list --worktree topic -- ls -l file`)
	wantText(t, "the file", u.finalWords("list"), "-rw-r--r--")
}
