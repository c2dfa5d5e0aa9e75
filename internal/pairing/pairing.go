// Package pairing is what the two ends of a pairing agree on: the code, the
// keys, and the little of SSH that they use.
//
// A code's secret is never sent. A key is derived from it, which may log in to enrol one device, and is used only after
// the host has proved its own key.
package pairing

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"golang.org/x/crypto/ssh"
)

const (
	// Software is what a serving host calls itself in its SSH greeting.
	Software = "orca-ctl"
	// Channel is the only kind of channel. It carries what a gateway's pipe does.
	Channel = "wire@orca-ctl.invalid"
	// EnrolRequest is the only request: an Enrol, answered by an Enrolled, both as JSON.
	EnrolRequest = "enrol@orca-ctl.invalid"

	// RelayPorts is how many ports in a row a host may use on its relay. It takes
	// the first that is free, since a relay keeps the listener of a link that died silently.
	RelayPorts = 8
	// A host's own ports lie in this range, which ends below those that kernels hand out.
	lowRelayPort, highRelayPort = 20000, 32000
)

// Way is where a serving host is found.
type Way struct {
	// Address is HOST:PORT. With a Relay it is the relay's, as ssh://USER@HOST:PORT.
	Address string `json:"address"`
	// Relay is the SSH host that both ends connect to, if any.
	Relay string `json:"relay,omitempty"`
	// Port is the first of the RelayPorts.
	Port uint16 `json:"port,omitempty"`
}

func (w Way) String() string {
	if w.Relay != "" {
		return fmt.Sprintf("the relay %s", w.Relay)
	}
	return w.Address
}

// Host is all that a device keeps of a host that it has joined.
type Host struct {
	Way
	// Fingerprint pins the host's key, in the form that ssh-keygen prints.
	Fingerprint string `json:"fingerprint"`
	// Secret is the seed of the device's key.
	Secret string `json:"secret"`
}

// Enrol asks the host to register a key as a device.
type Enrol struct {
	// Key is a public key in SSH's wire format.
	Key []byte `json:"key"`
	// Name is what the device calls itself.
	Name string `json:"name"`
}

// Enrolled says what a new device may do.
type Enrolled struct {
	ID    string `json:"id"`
	Scope string `json:"scope"`
	// Sessions names those that it is limited to, if it is.
	Sessions []string `json:"sessions,omitempty"`
}

// Signer derives a key from a secret.
func Signer(secret string) ssh.Signer {
	seed := sha256.Sum256([]byte("orca-ctl pairing key\x00" + secret))
	signer, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:])) // It fails only for other types of key.
	return signer
}

// ID is the short name of a device's or an offer's key.
func ID(key ssh.PublicKey) string {
	sum := sha256.Sum256(key.Marshal())
	return hex.EncodeToString(sum[:5])
}

// RelayPort spreads hosts over a relay's ports by their keys, so that several can share one.
func RelayPort(hostKey ssh.PublicKey) uint16 {
	sum := sha256.Sum256(hostKey.Marshal())
	return lowRelayPort + binary.BigEndian.Uint16(sum[:])%((highRelayPort-lowRelayPort)/RelayPorts)*RelayPorts
}

// Algorithms are all that either end accepts. Both ends are ours, so nothing old is needed.
func Algorithms() ssh.Config {
	return ssh.Config{
		KeyExchanges: []string{ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519},
		Ciphers:      []string{ssh.CipherAES128GCM, ssh.CipherChaCha20Poly1305},
	}
}
