//go:build unix

package sshdial

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

// resolve reads a name under a config of these lines.
func resolve(t *testing.T, name string, lines ...string) *Server {
	home := t.TempDir()
	config := filepath.Join(home, "config")
	if err := os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Resolve(t.Context(), name, config, shell.Shell{Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"}, Dir: home}, false)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOnlyAnUnconfiguredNameCanBeUnknown(t *testing.T) {
	for _, c := range []struct {
		name string
		dns  net.DNSError
		code wire.Code
	}{
		{"typo", net.DNSError{IsNotFound: true}, wire.CodeHostUnknown},
		{"typo", net.DNSError{IsTemporary: true}, wire.CodeHostUnreachable},
		{"listed", net.DNSError{IsNotFound: true}, wire.CodeHostUnreachable},
		{"a.lab", net.DNSError{IsNotFound: true}, wire.CodeHostUnreachable},
	} {
		s := resolve(t, c.name, "Host listed", "Host *.lab", "HostName %h.invalid")
		if err := s.dialError(s.config, &net.OpError{Op: "dial", Err: &c.dns}); wire.CodeOf(err) != c.code {
			t.Errorf("%s gave %v, want %s", c.name, err, c.code)
		}
	}
}

func TestGSSAPIComesAfterKeysAndBeforePasswords(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key")
	if output, err := exec.Command(need.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s := resolve(t, "box", "GSSAPIAuthentication yes", "IdentityFile "+key)
	a := attempt.New(t.Context(), attempt.Dialog{})
	defer a.End()
	l := &login{attempt: a, config: s.config, raw: &RawConn{}, systemSSH: true}
	offer := &ssh.ClientAuthContext{AllowedMethods: []string{"password", "gssapi-with-mic", "publickey"}}
	if _, err := l.next(offer); err != nil {
		t.Fatal(err)
	}
	_, err := l.next(offer)
	if _, ok := errors.AsType[*systemSSHNeeded](err); !ok {
		t.Errorf("got %v, want a turn to the system ssh", err)
	}
}
