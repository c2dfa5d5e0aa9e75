//go:build unix

package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// anyName makes every name mean h. From inside h, that address is h again, so it can be its own jump host.
func anyName(h *sshhost.Host) string { return strings.Replace(h.Stanza(), h.Name, "*", 1) }

func TestJumpHostIsDialledOnce(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, defaultStartups)
	u.configure("Host node*", "ProxyJump gate,dev@inner", anyName(h))
	first := u.connect("node")
	h.Relay.Delay(60 * time.Millisecond) // Logins last long enough to overlap.
	u.connectMany(30, func(i int) string { return fmt.Sprint("node", i) })
	want(t, "connections", h.Relay.Accepted(), 1)
	u.connect("node").Close()
	u.must(first.echo())
}

func TestSilentJumpHostIsDialledAgain(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.configure("Host node", "ProxyJump gate", anyName(h))
	stays, goes := u.connect("node"), u.connect("node")
	h.Relay.Silence()
	goes.Close()
	if _, err := stays.Read(make([]byte, 1)); err == nil {
		t.Error("read from a silent link")
	}
	h.Relay.Heal()
	u.connect("node")
}

func TestJumpFailuresNameTheJumpHost(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "AllowTcpForwarding no")
	u.configure("Host node", "ProxyJump gate", "Host stranger", "ProxyJump nobody@gate", anyName(h))
	u.wantFailure("node", wire.CodeBadConfig, "gate does not allow forwarding")
	u.wantFailure("stranger", wire.CodeAuthFailed, "jump host gate", "as nobody")
}

func TestProxyCommand(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.configure("ProxyCommand "+need.Program(t, "busybox")+" nc %h %p", h.Stanza())
	u.connect(h.Name)
	u.configure("ProxyCommand sh -c 'echo token of %r expired >&2'", h.Stanza())
	u.wantFailure(h.Name, wire.CodeHostUnreachable, "token of dev expired")
	u.configure("ProxyCommand no-such-proxy", h.Stanza())
	u.wantFailure(h.Name, wire.CodeBadConfig, "no-such-proxy")
}

func TestProxyCommandThatIsSSHCanAsk(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	key := u.newKey("gate", "-N", "open up", "-a", "1")
	authorize(h, u, "", key)
	gate := u.write("gate.conf", "IdentityFile "+key+"\n"+keyless(h))
	u.configure("ProxyCommand ssh -F "+gate+" -W %h:%p "+h.Name, h.Stanza())
	u.wantFailure(h.Name, wire.CodeAuthFailed, "ProxyCommand", "passphrase")
	u.willAnswer("open up")
	u.connect(h.Name)
	u.willAnswer()
	u.connect(h.Name)
}

func TestConfigMeantForInteractiveLogins(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t, "AcceptEnv GREETING", "Banner /etc/passwd")
		u.settings, u.origin.Env = settings, append(u.origin.Env, "GREETING=hello there")
		u.configure("RequestTTY force", "RemoteCommand tmux attach", "LogLevel QUIET", "SendEnv GREET*",
			"PermitLocalCommand yes", "LocalCommand echo hi", "Match final user dev", "Compression yes", h.Stanza())
		want(t, "the variable", u.connect(h.Name).greeting, "hello there")
	})
}

func TestWithoutSystemSSH(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.origin.Env = []string{"HOME=" + u.home}
	u.configure("Include "+h.Config, "Host node", "ProxyJump "+h.Name, anyName(h))
	u.connect("node")
	u.settings.SystemSSH = true
	u.wantFailure(h.Name, wire.CodeBadConfig, "none on PATH")
}

func TestLiveControlMasterIsUsed(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	dir := t.TempDir()
	control := "ControlPath " + filepath.Join(dir, "m")
	u.configure(control, h.Stanza())
	u.background("ssh", "-F", u.origin.SSHConfig, "-M", h.Name, "echo; cat")
	u.configure(control, keyless(h))
	u.connect(h.Name).Close()
	u.connect(h.Name)
	want(t, "connections", h.Relay.Accepted(), 1)
}

func TestSystemSSHTakesOverWhatTheLibraryLacks(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "KexAlgorithms sntrup761x25519-sha512@openssh.com")
	u.connect(h.Name)

	hardware, err := ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, strings.Repeat("k", 32), "ssh:"}))
	u.must(err)
	u.write("fido.pub", string(ssh.MarshalAuthorizedKey(hardware)))
	for config, reason := range map[string]string{
		"IdentityFile ~/fido": "a hardware key", "PKCS11Provider /lib/card.so": "PKCS11Provider",
		"GSSAPIAuthentication yes": "", "ControlPath " + u.write("stale", ""): "",
	} {
		u.configure(config, h.Stanza())
		host, err := Resolve(t.Context(), h.Name, u.origin, Settings{})
		u.must(err)
		want(t, "the reason for "+config, host.server.NeedsSystemSSH(), reason)
	}
}

func TestCloseUnblocksOnASilentLink(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{"direct": "", "jump": "ProxyJump gate", "command": "ProxyCommand busybox nc %h %p", "system": ""} {
		t.Run(name, func(t *testing.T) {
			need.Program(t, "busybox")
			h, u := openSSH(t)
			u.settings.SystemSSH = name == "system"
			u.configure("Host node", config, anyName(h))
			u.connect("node") // It keeps a jump connection in use.
			g := u.connect("node")
			h.Relay.Silence()
			ended := make(chan error)
			go func() { _, err := g.Read(make([]byte, 1)); ended <- err }()
			_, err := g.Write(make([]byte, 1<<20))
			u.must(err)
			go func() { _, err := g.Write(make([]byte, 32<<20)); ended <- err }()
			u.must(g.Close())
			if first, second := <-ended, <-ended; first == nil || second == nil {
				t.Error("a call succeeded on a silent link")
			}
		})
	}
}

func TestCloseResetsTheConnection(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	u := newUser(t)
	u.must(err)
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { _, err := u.open(ctx, "ssh://"+listener.Addr().String(), Dialog{}); ended <- err }()
	conn, err := listener.Accept()
	u.must(err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 100))
	u.must(err)
	cancel()
	want(t, "the error is the context's", errors.Is(<-ended, context.Canceled), true)
	_, err = io.ReadAll(conn)
	want(t, "the end is a reset", err != nil, true)
}

func TestUnreachableHosts(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t)
		u.settings = settings
		u.configure("ConnectTimeout 1", h.Stanza())
		h.Relay.Silence()
		u.wantFailure(h.Name, wire.CodeHostUnreachable)
		h.Relay.Cut()
		u.wantFailure(h.Name, wire.CodeHostUnreachable)
	})
}

func TestLinkCutDuringLoginIsNoRefusal(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t, "PasswordAuthentication yes")
	u.configure(keyless(h))
	_, err := u.open(t.Context(), h.Name, Dialog{Ask: func(context.Context, Question) (string, error) {
		h.Relay.Cut()
		return "secret", nil
	}})
	wantError(t, err, wire.CodeHostUnreachable, "logging in")
}
