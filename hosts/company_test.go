//go:build unix

package hosts

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"orca-ctl.invalid/orca-ctl/wire"
)

const approvalAddress = "https://login.example/a/1f"

// checkingServer stands in for Tailscale SSH in check mode: it sends an address, and holds the method "none" until the test ends.
func checkingServer(t *testing.T) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	var login ssh.ServerPreAuthConn
	config := &ssh.ServerConfig{
		NoClientAuth:        true,
		PreAuthConnCallback: func(conn ssh.ServerPreAuthConn) { login = conn },
		NoClientAuthCallback: func(ssh.ConnMetadata) (*ssh.Permissions, error) {
			_ = login.SendAuthBanner("# An additional check\x1b[2J is needed.\r\n# Visit: " + approvalAddress + "\n")
			<-t.Context().Done()
			return nil, t.Context().Err()
		},
	}
	config.AddHostKey(signer)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _, _, _ = ssh.NewServerConn(conn, config)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestBannerIsShownAndItsApprovalAwaited(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		u := newUser(t, "Host tail", "HostName 127.0.0.1", fmt.Sprint("Port ", checkingServer(t)), "StrictHostKeyChecking accept-new")
		h, err := Resolve(t.Context(), "tail", u.origin, settings)
		u.must(err)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		shown := make(chan string, 10)
		ended := make(chan error, 1)
		go func() {
			_, err := h.Connect(ctx, Dialog{Banner: func(text string) { shown <- text }})
			ended <- err
		}()
		select {
		case text := <-shown:
			if !strings.Contains(text, approvalAddress) || strings.ContainsAny(text, "\x1b\r") {
				t.Errorf("the banner is %q", text)
			}
		case err := <-ended:
			t.Fatalf("no banner came before: %v", err)
		}
		cancel()
		wantError(t, <-ended, wire.CodeHostUnreachable, "waiting for the login to be approved")
	})
}

func TestLockedKeyGoesToTheSystemSSHWhereThereIsAKeychain(t *testing.T) {
	t.Parallel()
	host, u := openSSH(t)
	key := u.newKey("locked", "-N", "in the keychain", "-a", "1")
	authorize(host, u, "", key)
	for _, c := range []struct {
		config string
		system bool
	}{{"IdentityFile " + key + "\n" + keyless(host), true}, {host.Stanza() + "\nIdentityFile " + key, false}} {
		u.configure(c.config)
		u.willAnswer("in the keychain")
		h, err := Resolve(t.Context(), host.Name, u.origin, Settings{})
		u.must(err)
		h.server.Keychain, h.deployer.Agents = true, u.agents
		stream, err := h.Connect(t.Context(), u.dialog())
		u.must(err)
		// Only ssh words its question so.
		want(t, "the use of the system ssh", len(u.asked) == 1 && strings.HasPrefix(u.asked[0].Text, "Enter passphrase for key"), c.system)
		stream.Close()
	}
}

// recordingAgent is an ssh-agent that tells what it was given.
type recordingAgent struct {
	agent.Agent
	mu    sync.Mutex
	added []string
}

func (r *recordingAgent) Add(key agent.AddedKey) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.added = append(r.added, fmt.Sprint(time.Duration(key.LifetimeSecs)*time.Second, " confirm=", key.ConfirmBeforeUse))
	return nil
}

func TestAddKeysToAgent(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	socket := filepath.Join(u.home, "a")
	listener, err := net.Listen("unix", socket)
	u.must(err)
	defer listener.Close()
	keyring := &recordingAgent{Agent: agent.NewKeyring()}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	for i, c := range []struct{ setting, answer, added string }{
		{"no", "", ""}, {"yes", "", "0s confirm=false"}, {"confirm 1h", "", "1h0m0s confirm=true"}, {"5m", "", "5m0s confirm=false"},
		{"ask", "no", ""}, {"ask", "yes", "0s confirm=false"},
	} {
		key := u.newKey(fmt.Sprint("key", i), "-N", "secret", "-a", "1")
		authorize(h, u, "", key)
		u.configure("IdentityAgent "+socket, "AddKeysToAgent "+c.setting, "IdentityFile "+key, keyless(h))
		u.willAnswer("secret", c.answer)
		u.connect(h.Name)
		keyring.mu.Lock()
		want(t, "the key added for "+c.setting, strings.Join(keyring.added, ", "), c.added)
		keyring.added = nil
		keyring.mu.Unlock()
	}
}
