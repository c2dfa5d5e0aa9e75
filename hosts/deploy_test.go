//go:build unix

package hosts

import (
	"fmt"
	"path"
	"runtime"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const hostPlatform = "linux/" + runtime.GOARCH

func wantOnlyAgent(t *testing.T, h *sshhost.Host, g *gateway) {
	t.Helper()
	want(t, "the content of bin", h.Run(t, "ls -A "+path.Dir(g.program)), path.Base(g.program))
}

func TestAgentIsUploadedOnlyWhenMissing(t *testing.T) {
	for _, kind := range []sshhost.Kind{sshhost.Namespace, sshhost.BusyBox} {
		t.Run(kind.String(), func(t *testing.T) {
			eachPipe(t, func(t *testing.T, settings Settings) {
				h, u := hostWith(t, sshhost.Options{Kind: kind})
				u.settings = settings
				old := u.connect(h.Name)
				want(t, "first upload", u.uploaded(), true)
				want(t, "logins", h.Relay.Accepted(), 1)
				want(t, "state folder", old.state, defaultState)
				want(t, "modes", h.Run(t, "stat -c %a "+old.state+" "+old.program), "700\n700")
				want(t, "the agent's umask", old.umask, "0022")
				wantOnlyAgent(t, h, old)

				u.connect(h.Name)
				want(t, "second upload", u.uploaded(), false)

				u.bundleAgent(hostPlatform, echoAgent, 10)
				want(t, "another build has the same name", u.connect(h.Name).program == old.program, false)
				u.must(old.echo())
			})
		})
	}
}

func TestUploadUsesSFTPWhereThereIsOne(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	h.RunRoot(t, "rm /usr/bin/head") // The shell's way needs it.
	u.connect(h.Name)
}

func TestUploadOnPoorHosts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ sshd, root string }{
		"no sftp":           {sshd: "Subsystem sftp /bin/false"},
		"read-only sftp":    {sshd: "Subsystem sftp internal-sftp -R"},
		"no gzip or sha256": {root: "rm /bin/gzip /usr/bin/sha256sum"},
	} {
		t.Run(name, func(t *testing.T) {
			h, u := openSSH(t, c.sshd)
			h.RunRoot(t, c.root)
			wantOnlyAgent(t, h, u.connect(h.Name))
		})
	}
}

func TestEveryLoginShellWithBanners(t *testing.T) {
	t.Parallel()
	for name, rc := range map[string]string{"bash": ".bashrc", "dash": ".profile", "zsh": ".zshenv", "tcsh": ".cshrc", "fish": ".config/fish/config.fish"} {
		t.Run(name, func(t *testing.T) {
			program := need.Program(t, name)
			h, u := hostWith(t, sshhost.Options{Kind: sshhost.Namespace, Mounts: []sshhost.Mount{{Source: "/usr", Target: "/machine/usr", ReadOnly: true}}})
			h.RunRoot(t, fmt.Sprintf(`cp /machine%s /opt/%s && usermod -s /opt/%[2]s dev &&
				for lib in $(ldd /opt/%[2]s | awk '/not found/ {print $1}'); do cp /machine/usr/lib/*-linux-gnu/$lib /usr/lib; done`, program, name))
			h.Run(t, fmt.Sprintf(`mkdir -p .config/fish; echo "printf 'Welcome'; sh -c 'echo warning >&2'" >%s`, rc))
			u.settings.StateDir = `~/it's a "state"! \n \\ $HOME * é/` + strings.Repeat("long", 40)
			g := u.connect(h.Name)
			want(t, "state folder", g.state, h.Home+u.settings.StateDir[1:])
			u.uploaded()
			u.connect(h.Name)
			want(t, "second upload", u.uploaded(), false)
		})
	}
}

func TestDamagedAgentIsReplacedWithOneSessionAllowed(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t, "MaxSessions 1", "AllowTcpForwarding no")
		u.settings = settings
		g := u.connect(h.Name)
		for _, damage := range []string{": >%s", "head -c 3000 /bin/bash >%s", "chmod 600 %s", `printf '#!/bin/sh\nkill -SEGV $$' >%s`} {
			u.uploaded()
			h.Run(t, fmt.Sprintf(damage, g.program))
			u.connect(h.Name)
			want(t, "upload after "+damage, u.uploaded(), true)
		}
	})
}

func TestControllersDeployAtOnce(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.connectMany(5, func(int) string { return h.Name })
	wantOnlyAgent(t, h, u.connect(h.Name))
}

func TestCutUploadInstallsNothing(t *testing.T) {
	t.Parallel()
	for name, sshd := range map[string]string{"sftp": "", "shell": "MaxSessions 1"} {
		t.Run(name, func(t *testing.T) {
			h, u := openSSH(t, sshd)
			u.bundleAgent(hostPlatform, echoAgent, 4<<20)
			_, err := u.open(t.Context(), h.Name, Dialog{Progress: func(step string) {
				if step == "uploading agent 10%" {
					h.Relay.Cut()
				}
			}})
			wantError(t, err, wire.CodeHostUnreachable)
			// The shell may turn into the rm that clears up, so no name tells when it has ended. The folder does.
			list := "ls -A " + defaultState + "/bin"
			want(t, "the content of bin", h.Run(t, `timeout 60 sh -c 'while [ "$(`+list+`)" ]; do sleep 0.02; done'; `+list), "")
			h.Relay.Heal()
			h.Run(t, "touch -d yesterday "+defaultState+"/bin/.upload-before-a-power-cut")
			wantOnlyAgent(t, h, u.connect(h.Name))
		})
	}
}

func TestSilenceBehindAnUploadIsNotTakenForALongInstall(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "MaxSessions 1")
	u.bundleAgent(hostPlatform, echoAgent, 1<<20) // All of it fits in the channel's window.
	_, err := u.open(t.Context(), h.Name, Dialog{Progress: func(step string) {
		if step == "uploading agent 10%" {
			h.Relay.SilenceReplies()
		}
	}})
	wantError(t, err, wire.CodeHostUnreachable)
	if !strings.Contains(err.Error(), "sent nothing") {
		t.Error(err)
	}
}

func TestUploadIsVerified(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	h.RunRoot(t, `printf '#!/bin/sh\n/bin/gzip "$@" | tr "#" " "' >/usr/local/bin/gzip; chmod +x /usr/local/bin/gzip`)
	u.wantFailure(h.Name, wire.CodeDeployFailed, "arrived damaged")
}

func TestFullDisk(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := hostWith(t, sshhost.Options{Kind: sshhost.Namespace, Tmpfs: map[string]int{"/home/dev/.local": 1 << 20}})
		u.settings = settings
		u.bundleAgent(hostPlatform, echoAgent, 3<<20)
		u.wantFailure(h.Name, wire.CodeDiskFull, "No space left", "free some space")
		u.bundleAgent(hostPlatform, echoAgent, 10)
		want(t, "state folder", u.connect(h.Name).state, defaultState)
	})
}

func TestNoExecHomeKeepsItsState(t *testing.T) {
	t.Parallel()
	for kind, spare := range map[sshhost.Kind]string{sshhost.Namespace: "/var/tmp", sshhost.BusyBox: "/tmp"} {
		h, u := hostWith(t, sshhost.Options{Kind: kind, NoExecHome: true})
		g := u.connect(h.Name)
		want(t, "state folder", g.state, defaultState)
		want(t, "agent folder", path.Dir(g.program), spare+"/orca-ctl-dev/bin")
		u.uploaded()
		u.connect(h.Name)
		want(t, "second upload", u.uploaded(), false)
	}
}

func TestReadOnlyHomeFindsTheSameStateAgain(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	h.RunRoot(t, "chmod 500 /home/dev; mkdir -m 777 /var/tmp/orca-ctl-dev")
	spare := "/tmp/orca-ctl-dev" + defaultState
	want(t, "state folder", u.connect(h.Name).state, spare)
	want(t, "the content of another's folder", h.Run(t, "ls -A /var/tmp/orca-ctl-dev"), "")
	h.RunRoot(t, "chmod 700 /home/dev; rmdir /var/tmp/orca-ctl-dev")
	want(t, "state folder once the home is writable", u.connect(h.Name).state, spare)
}

func TestNoFolderServes(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	h.RunRoot(t, "chmod 500 /home/dev; ln -s /home/dev/.ssh /var/tmp/orca-ctl-dev; chmod 755 /tmp /dev/shm; install -d -o dev /srv/mine")
	u.wantFailure(h.Name, wire.CodeDeployFailed, "/home/dev/.local", "/var/tmp/orca-ctl-dev is not a private", "'/tmp/orca-ctl-dev'", "state folder")
	u.settings.StateDir = "/var/tmp"
	u.wantFailure(h.Name, wire.CodeDeployFailed, "not a private folder")
	u.settings.StateDir = "/srv/mine"
	want(t, "state folder", u.connect(h.Name).state, "/srv/mine")
}

func TestStateIsNotLeftWhenItTurnsReadOnly(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "SetEnv XDG_STATE_HOME=/home/dev/xdg")
	want(t, "state folder", u.connect(h.Name).state, "/home/dev/xdg/orca-ctl")
	h.Run(t, "chmod 500 xdg/orca-ctl")
	u.wantFailure(h.Name, wire.CodeDeployFailed, "may hold sessions")
}

func TestHostsThatCannotRunTheAgent(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t)
		u.settings = settings
		u.bundleAgent(hostPlatform, "#!/bin/sh\nprintf 'no\\033[2Jway' >&2; exit 3\n", 0)
		u.wantFailure(h.Name, wire.CodeDeployFailed, "exit status 3", "no␛[2Jway")
		u.bundleAgent("darwin/arm64", echoAgent, 0)
		u.wantFailure(h.Name, wire.CodeUnsupported, "runs Linux", "darwin/arm64")
		h.RunRoot(t, `printf '#!/bin/sh\necho FreeBSD amd64' >/usr/local/bin/uname; chmod +x /usr/local/bin/uname`)
		u.wantFailure(h.Name, wire.CodeUnsupported, "FreeBSD amd64")
		h.Run(t, "echo yes >.bashrc")
		u.wantFailure(h.Name, wire.CodeDeployFailed, "start-up files")
		h.RunRoot(t, "usermod -s /usr/sbin/nologin dev")
		u.wantFailure(h.Name, wire.CodeDeployFailed, "account is currently not available")
	})
}
