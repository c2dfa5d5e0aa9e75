//go:build unix

package hosts

import (
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestServerThatWrapsProbesAndRekeys(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t, `ForceCommand echo audited; eval "$SSH_ORIGINAL_COMMAND"`, "DisableForwarding yes", "PermitTTY no",
			"RekeyLimit 16K", "ClientAliveInterval 1", "ClientAliveCountMax 2", "LogLevel DEBUG1", "AcceptEnv GREETING")
		u.settings = settings
		u.configure("SetEnv GREETING=set", "StdinNull yes", "SessionType none", "ForkAfterAuthentication yes", "EscapeChar ~",
			"ForwardX11 yes", "ExitOnForwardFailure yes", "RemoteForward 9 127.0.0.1:9", h.Stanza())
		h.Run(t, `echo 'echo from rc' >.ssh/rc; echo 'cd /; umask 0; set -Cu; export CDPATH=/usr POSIXLY_CORRECT=1 GZIP=-9' >.bashrc`)
		g := u.connect(h.Name)
		want(t, "the variable", g.greeting, "set")
		want(t, "modes", h.Run(t, "stat -c %a "+g.state+" "+g.program), "700\n700")
		h.RunRoot(t, `timeout 60 sh -c 'until [ $(grep -c "for keepalive" /etc/testhost/log) -gt 3 ]; do sleep .2; done'`)
		u.must(g.echo())
	})
}

func TestAccountsThatRunNoCommands(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "UsePAM yes")
	const keys = " /home/dev/.ssh/authorized_keys"
	for _, c := range []struct{ change, said string }{
		{"usermod -s /bin/rbash dev", "restricted"},
		{"usermod -s /usr/bin/git-shell dev", "unrecognized command"},
		{`usermod -s /bin/bash dev; sed -i 's/^/restrict,command="echo backups only" /'` + keys, "backups only"},
		{"sed -i 's/echo backups only/internal-sftp/'" + keys, "sftp connections only"},
		{`sed -i 's/.*sftp" //'` + keys + "; chage -d 0 dev", "expired"},
	} {
		h.RunRoot(t, c.change)
		u.wantFailure(h.Name, wire.CodeDeployFailed, c.said, "needs a Unix shell")
	}
}

func TestForwardAgent(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.bundleAgent(hostPlatform, strings.Replace(echoAgent, "$GREETING", "$(ssh-add -l 2>&1)", 1), 0)
	env := u.origin.Env
	for _, name := range []string{"other", "usual"} {
		socket := filepath.Join(u.home, name+".sock")
		u.background("ssh-agent", "-D", "-a", socket)
		u.origin.Env = append(env, "SSH_AUTH_SOCK="+socket, "OTHER="+filepath.Join(u.home, "other.sock"))
		u.run("ssh-add", u.newKey(name, "-C", name))
	}
	for config, seen := range map[string]string{
		"": "Could not open", "ForwardAgent yes": "usual", "ForwardAgent $OTHER": "other", "ForwardAgent $UNSET": "Could not open",
		"ForwardAgent " + u.home + "/other.sock": "other", "ForwardAgent yes\nIdentityAgent ${OTHER}": "other",
	} {
		u.configure(config, h.Stanza())
		for _, u.settings.SystemSSH = range []bool{false, true} {
			if got := u.connect(h.Name).greeting; !strings.Contains(got, seen) {
				t.Errorf("with %q and %+v, ssh-add said %q, want %q", config, u.settings, got, seen)
			}
		}
	}
}

func TestForwardAgentToDropbear(t *testing.T) {
	t.Parallel()
	h, u := hostWith(t, sshhost.Options{Kind: sshhost.BusyBox})
	u.bundleAgent(hostPlatform, strings.Replace(echoAgent, "$GREETING", `$(stat -c %F "$SSH_AUTH_SOCK")`, 1), 0)
	socket := filepath.Join(u.home, "a")
	u.background("ssh-agent", "-D", "-a", socket)
	u.configure("ForwardAgent "+socket, h.Stanza())
	want(t, "SSH_AUTH_SOCK", u.connect(h.Name).greeting, "socket")
}
