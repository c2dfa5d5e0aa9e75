//go:build unix

package sshhost

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Stanza is the host's entry for an SSH config file. Several can be joined.
func (h *Host) Stanza() string {
	return fmt.Sprintf(`Host %s
  HostName 127.0.0.1
  Port %d
  User %s
  IdentityFile "%s"
  IdentitiesOnly yes
  UserKnownHostsFile "%s"
  GlobalKnownHostsFile /dev/null
  StrictHostKeyChecking yes
`, h.Name, h.addr.Port, User, h.Key, h.KnownHosts)
}

// ChangeHostKey gives later connections a key that KnownHosts contradicts.
func (h *Host) ChangeHostKey() error {
	_, err := h.newHostKey()
	return err
}

func (h *Host) writeKeys() error {
	h.Config, h.Key, h.KnownHosts = h.path("config"), h.path("key"), h.path("known_hosts")
	_, client, err := newKey(h.Key)
	if err != nil {
		return err
	}
	host, err := h.newHostKey()
	if err != nil {
		return err
	}
	h.hostKey = host
	return errors.Join(os.WriteFile(h.path("shared", "authorized_keys"), ssh.MarshalAuthorizedKey(client), 0o644), h.setAddress(h.Relay.Addr()))
}

// setAddress says where clients find the host.
func (h *Host) setAddress(addr *net.TCPAddr) error {
	h.addr = addr
	return errors.Join(
		os.WriteFile(h.KnownHosts, []byte(knownhosts.Line([]string{addr.String()}, h.hostKey)+"\n"), 0o600),
		os.WriteFile(h.Config, []byte(h.Stanza()), 0o600),
	)
}

// newHostKey needs no restart: every kind of server reads its key for each connection.
func (h *Host) newHostKey() (ssh.PublicKey, error) {
	private, public, err := newKey(h.path("shared", "host_key"))
	if err != nil {
		return nil, err
	}
	dropbear := ssh.Marshal(struct {
		Type string
		Key  []byte
	}{ssh.KeyAlgoED25519, private})
	return public, os.WriteFile(h.path("shared", "dropbear_key"), dropbear, 0o600)
}

func newKey(path string) (ed25519.PrivateKey, ssh.PublicKey, error) {
	raw, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	public, err := ssh.NewPublicKey(raw)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, nil, err
	}
	return private, public, os.WriteFile(path, pem.EncodeToMemory(block), 0o600)
}
