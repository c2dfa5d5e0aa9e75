package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/testenv/wsl"
	"orca-ctl.invalid/orca-ctl/wire"
)

// leaks are variables of a Windows user who shares too much with WSL.
var leaks = []string{"WSLENV=WINDOWS_TOKEN/u:TMP/p:USER:LANG/w", "WINDOWS_TOKEN=hunter2", `TMP=C:\Temp`, "USER=Windows"}

// desk is a user and a Windows machine with WSL, which is theirs or the SSH host winbox.
type desk struct {
	*user
	windows *wsl.Windows
	ssh     *sshhost.Host
	// at ends the names of its distros.
	at string
}

func newDesk(t *testing.T, overSSH bool) *desk {
	t.Parallel()
	d := &desk{windows: wsl.Start(t, "Ubuntu", "docker-desktop", "Débian")}
	env := slices.Concat(d.windows.Env, leaks)
	if overSSH {
		d.ssh = sshhost.Start(t, sshhost.Options{Kind: sshhost.Embedded, Name: "winbox", Env: env})
		d.user, d.at = newUser(t, d.ssh), "@winbox"
	} else {
		d.user = newUser(t)
		d.Env = environ.Set(d.Env, env...)
	}
	return d
}

func atEachDesk(t *testing.T, test func(*testing.T, *desk)) {
	t.Parallel()
	t.Run("here", func(t *testing.T) { test(t, newDesk(t, false)) })
	t.Run("over ssh", func(t *testing.T) { test(t, newDesk(t, true)) })
}

// plant writes a program that any user may run.
func (d *desk) plant(path, content string) {
	d.t.Helper()
	check(d.t, executable.Write(path, content, 0o755))
}

func (d *desk) awaitState(distro string, boots, clients int) {
	d.t.Helper()
	eventually(d.t, fmt.Sprintf("%s to have started %d times, and have %d clients", distro, boots, clients), func() (bool, any) {
		gotBoots, gotClients := d.windows.Distro(distro).State()
		return gotBoots == boots && gotClients == clients, []any{gotBoots, gotClients, d.windows.Calls()}
	})
}

func TestSessionPromisesHoldInWSL(t *testing.T) {
	atEachDesk(t, func(t *testing.T, d *desk) {
		distro := d.windows.Distro("Ubuntu")
		d.plant(filepath.Join(distro.Home, "standin"), standin.Script)
		d.configure(standInConfig)
		h := anyHost{
			user: d.user, name: "wsl:Ubuntu" + d.at, home: distro.Home,
			kill:     func(pid int) { _ = d.windows.Command("--exec", "kill", "-9", fmt.Sprint(pid)).Run() },
			gateways: func() []int { return distro.Find("serve") },
		}.withoutRelay()
		if d.ssh != nil {
			h.lose, h.heal = d.ssh.Relay.Cut, d.ssh.Relay.Heal
		}
		h.keepsPromises()
		d.ok("shutdown")
		d.awaitState("Ubuntu", 1, 0)
	})
}

func TestDistroRunsForAsLongAsASessionLives(t *testing.T) {
	atEachDesk(t, func(t *testing.T, d *desk) {
		host, distro := "wsl:Ubuntu"+d.at, d.windows.Distro("Ubuntu")
		pipe := filepath.Join(distro.Home, "end")
		check(t, syscall.Mkfifo(pipe, 0o644))
		session := d.ok("run", host, "--", "cat", "end").Session

		calls := len(d.windows.Calls())
		seen := d.printedBy(host, `env; echo "in $PWD"; ls -d ~/.local/state/orca-ctl/sessions`)
		wantText(t, "the session's world", seen, "USER=dev", "LANG=C.UTF-8", "WSL_DISTRO_NAME=Ubuntu", "in /home/dev", "/home/dev/.local/state/orca-ctl/sessions")
		for _, leak := range []string{"hunter2", "WSLENV", "/mnt/c", "ORCA_CTL_WSL"} {
			want(t, "the environment has "+leak, strings.Contains(seen, leak), false)
		}
		d.ps(session)
		want(t, "the wsl.exe started with the link up", len(d.windows.Calls()), calls)

		d.ok("shutdown")
		if d.ssh != nil {
			check(t, d.ssh.Reboot()) // It kills all that its channels started, as Windows' sshd does.
		}
		d.awaitState("Ubuntu", 1, 1)
		want(t, "the verdict after the link had gone", d.ps(session).Verdict, wire.Live)
		d.ok("shutdown")
		d.awaitState("Ubuntu", 1, 1)
		check(t, os.WriteFile(pipe, nil, 0))
		d.awaitState("Ubuntu", 1, 0)
		ended := d.ps(session)
		want(t, "its end was seen: "+ended.Evidence, ended.Verdict == wire.Exited && ended.ExitCode != nil, true)
	})
}

func TestDistroThatCannotBeKeptIsWarnedOf(t *testing.T) {
	d := newDesk(t, true)
	d.windows.ShutWMI()
	outcome := must(d.JSON("", "run", "wsl:Ubuntu@winbox", "--", "cat"))(t)
	wantText(t, "the warning", outcome.Stderr, "nothing keeps the distro running", "Zugriff verweigert", "instanceIdleTimeout")
	d.ok("shutdown")
	d.awaitState("Ubuntu", 1, 0)
	want(t, "the verdict", d.ps(outcome.Result.Session).Verdict, wire.Exited)
}

func TestDistrosAreListedNamedAndRefused(t *testing.T) {
	atEachDesk(t, func(t *testing.T, d *desk) {
		if d.ssh != nil { // The distros are reached as their machine is.
			d.ok("host", "add", "office", "winbox")
			d.configure("[hosts.office]\nsystem_ssh = true\n")
			d.at = "@office"
		}
		var listed struct{ Result json.RawMessage }
		check(t, json.Unmarshal([]byte(must(d.JSON("", append([]string{"host", "distros"}, strings.Fields(strings.TrimPrefix(d.at, "@"))...)...))(t).Stdout), &listed))
		want(t, "the list", strings.Join(strings.Fields(string(listed.Result)), ""),
			fmt.Sprintf(`{"distros":[{"host":"wsl:Ubuntu%s","default":true},{"host":"wsl:Débian%[1]s","default":false}]}`, d.at))
		for _, name := range []string{"wsl:Fedora", "wsl:docker-desktop"} {
			d.refused(3, wire.CodeHostUnknown, []string{"run", name + d.at, "--", "cat"}, fmt.Sprintf("use one of: wsl:Ubuntu%s, wsl:Débian%[1]s", d.at))
		}
		d.awaitState("docker-desktop", 0, 0)
		d.awaitState("Ubuntu", 0, 0)
		wantText(t, "the refusal", must(d.JSON("", "run", "wsl:Ubuntu+kim"+d.at, "--", "cat"))(t).Error.Message, "Ubuntu has no user kim")
		wantText(t, "a named user's output", d.printedBy("wsl:DÉBIAN+root"+d.at, `echo "$(id -un) in $WSL_DISTRO_NAME"`), "root in Débian")

		session := d.ok("run", "wsl:"+d.at, "--", "cat").Session
		want(t, "the system ssh is the pipe", hasChild(d.controller(), "ssh"), d.ssh != nil)
		d.windows.Run("--set-default", "Débian")
		d.ok("shutdown")
		want(t, "the verdict under another default", d.ps(session).Verdict, wire.Live)
		session.Host = "wsl:ubuntu" + d.at
		want(t, "the verdict under the distro's own name", d.ps(session).Verdict, wire.Live)
		d.ok("host", "rm", "wsl:"+d.at)
		wantText(t, "the default, chosen anew", d.printedBy("wsl:"+d.at, `echo "in $WSL_DISTRO_NAME"`), "in Débian")
		if d.ssh == nil {
			wantText(t, "the completions", string(must(d.Command("__complete", "attach", "wsl:").Output())(t)), "wsl:Ubuntu\n", "wsl:Débian\n")
		}
	})
}

func hasChild(parent int, program string) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	return slices.ContainsFunc(paths, func(path string) bool {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat))
		return len(fields) > 3 && fields[1] == "("+program+")" && fields[3] == fmt.Sprint(parent)
	})
}

func TestWindowsPathsAndProgramsInADistro(t *testing.T) {
	d := newDesk(t, false)
	const host = "wsl:Ubuntu"
	distro := d.windows.Distro("Ubuntu")
	distro.MountRoot = "/win"
	check(t, os.MkdirAll(filepath.Join(d.windows.Drive, "my app"), 0o755))
	shim := "#!/bin/sh\ntouch ~/windows-ran\n"
	d.plant(filepath.Join(d.windows.Drive, "npm", "claude"), shim)

	for typed, folder := range map[string]string{`C:\my app`: "/win/c/my app", `\\wsl.localhost\ubuntu\usr\lib`: "/usr/lib", `\\wsl$\Ubuntu\etc`: "/etc"} {
		want(t, "the folder for "+typed, d.ok("run", host, "--cwd", typed, "--", "true").Session.Cwd, folder)
	}
	d.refused(1, wire.CodeFolderNotFound, []string{"run", host, "--cwd", `\\wsl$\Débian\etc`, "--", "true"}, "in the distro Débian", "wsl:Débian")
	d.refused(1, wire.CodeFolderNotFound, []string{"run", host, "--cwd", `Z:\app`, "--", "true"}, "no drive or share")
	d.ok("cp", host+`:C:\npm\claude`, "copied")
	want(t, "a file copied by its Windows path", string(must(os.ReadFile(filepath.Join(d.Home, "copied")))(t)), shim)

	// On the PATH that WSL appends to, on one that the user's files set, and by name.
	structured := []string{"run", host, "--structured", "--provider", "claude"}
	d.refused(1, wire.CodeProviderNotFound, structured, "/win/c/npm/claude is Windows' program", "Ubuntu")
	d.plant(filepath.Join(distro.Home, ".profile"), "echo Welcome to Ubuntu; PATH=/win/c/npm:~/bin:$PATH\n")
	d.refused(1, wire.CodeProviderNotFound, structured, "/win/c/npm/claude is Windows' program")
	d.configure("[providers.claude]\npath = \"/win/c/npm/claude\"\n")
	fallback := d.ok("run", host, "--provider", "claude").Session
	want(t, "a terminal stands in, for "+fallback.Reason, fallback.Route != wire.Structured && strings.HasPrefix(fallback.Reason, "provider_not_found"), true)
	d.follow(fallback.ID).untilSaid("Welcome to Ubuntu")

	d.configure("")
	check(t, os.Mkdir(filepath.Join(distro.Home, "bin"), 0o755))
	d.plant(filepath.Join(distro.Home, "bin", "claude"), standin.Script)
	d.ok(append(structured, "--prompt", "hello", "--wait")...)
	_, err := os.Stat(filepath.Join(distro.Home, "windows-ran"))
	want(t, "Windows' program never ran", os.IsNotExist(err), true)

	// State stays off Windows' drives, also where the usual folder leads there.
	check(t, os.Symlink("/mnt/c", filepath.Join(d.windows.Distro("Débian").Home, ".local")))
	wantText(t, "the state folder", d.printedBy("wsl:Débian", "ls /var/tmp/orca-ctl-dev/home/dev/.local/state/orca-ctl"), "sessions")
	d.configure("[hosts.\"wsl:Ubuntu\"]\nstate_dir = \"/win/c/state\"\n")
	wantText(t, "the refusal", must(d.JSON("", "run", host, "--", "true"))(t).Error.Message, "/win/c/state is on a Windows drive")
}

func TestTerminatedDistroEndsItsOwnSessionsOnly(t *testing.T) {
	d := newDesk(t, false)
	ubuntu, debian := d.ok("run", "wsl:Ubuntu", "--", "cat").Session, d.ok("run", "wsl:Débian", "--", "cat").Session
	for range 5 { // Each holder finds out by itself which distro it is in.
		d.ok("run", ubuntu.Host, "--", "cat")
	}

	// A distro that was exported and imported has the other's records, hostname, machine id and boot id.
	clone := d.windows.Command("-d", "Débian", "--exec", "sh", "-c", "cat >~/.local/state/orca-ctl/"+ubuntu.ID+"; cd ~/.local/state/orca-ctl; mkdir sessions/$0; mv $0 sessions/$0.json", ubuntu.ID)
	clone.Stdin = strings.NewReader(d.windows.Run("--exec", "cat", "/home/dev/.local/state/orca-ctl/sessions/"+ubuntu.ID+".json"))
	check(t, clone.Run())
	copied := ubuntu
	copied.Host = debian.Host
	copied = d.ps(copied)
	want(t, "the verdict in the other distro", fmt.Sprint(copied.Verdict, ": ", copied.Evidence), "unverifiable: it belongs to the WSL distro Ubuntu")

	// The controller asks twice by itself whether the distro runs, and does not start it.
	d.windows.Run("--terminate", "Ubuntu")
	eventually(t, "two reconnects", func() (bool, any) {
		calls := d.windows.Calls()
		return strings.Count(strings.Join(calls, "\n"), "--running") >= 2, calls
	})
	d.awaitState("Ubuntu", 1, 0)

	resume := d.windows.Hang()
	hung := d.ok("ps", "--all", "--timeout", "200ms", ubuntu.Host)
	want(t, "the verdict while wsl.exe hangs", hung.Sessions[0].Verdict, wire.Unverifiable)
	want(t, "the verdict on a link that is up", d.ps(debian).Verdict, wire.Live)
	resume()

	proved := d.ok("ps", "--all", "--timeout", testTimeout.String(), ubuntu.Host).Sessions
	want(t, "its sessions", len(proved), 6)
	for _, session := range proved {
		want(t, "the verdict once proved: "+session.Evidence, session.Verdict, wire.Exited)
	}
	now := d.ps(debian)
	want(t, "the other distro's session is the same", now.Verdict == wire.Live && now.PID == debian.PID, true)
	d.awaitState("Débian", 1, 2)
}
