package paired

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Host is a machine that runs `orca-ctl serve`. Nothing is deployed to it.
type Host struct {
	pairing.Host
	name  string          // as the device calls it
	relay *sshdial.Server // nil for a direct pairing
}

var (
	errKeyRefused = errors.New("the host refused the key")
	errOtherKey   = errors.New("the host has another key")
)

// New is the host that the device calls name. relay is nil for a direct pairing.
func New(name string, host pairing.Host, relay *sshdial.Server) Host {
	return Host{Host: host, name: strings.TrimPrefix(name, "paired:"), relay: relay}
}

// Key tells two pairings with one host apart, since they may differ in what they can do.
func (k Host) Key() string {
	return "paired:" + pairing.ID(pairing.Signer(k.Secret).PublicKey())
}

// Connect logs in, and opens the wire to the host's gateway.
func (k Host) Connect(a *attempt.Attempt) (io.ReadWriteCloser, error) {
	conn, err := k.login(a, pairing.Signer(k.Secret))
	if err == nil {
		var channel io.ReadWriteCloser
		if channel, err = conn.openWire(a); err == nil {
			return channel, nil
		}
	}
	switch {
	case errors.Is(err, errKeyRefused):
		err = wire.Errorf(wire.CodeAuthFailed, "%s does not know this device, which may have been revoked; %s", k.name, k.pairAgain())
	case errors.Is(err, errOtherKey):
		err = wire.Errorf(wire.CodeHostKeyChanged, "%s does not have the key that was paired (%s), so someone may be intercepting the connection; if the change is expected, %s", k.Address, k.Fingerprint, k.pairAgain())
	}
	return nil, err
}

func (k Host) pairAgain() string {
	return "forget it with `orca-ctl host rm " + plain.Quote(k.name) + "`, and join it with a new code"
}

// Enrol uses up a pairing code to register the key of the host's Secret as a device with this name.
func (k Host) Enrol(a *attempt.Attempt, code pairing.Code, name string) (enrolled pairing.Enrolled, err error) {
	conn, err := k.login(a, code.Signer())
	if err == nil {
		defer conn.raw.Close()
		defer a.Guard(conn.raw)()
		enrolled, err = conn.enrol(a, pairing.Enrol{Key: pairing.Signer(k.Secret).PublicKey().Marshal(), Name: name})
	}
	switch {
	case errors.Is(err, errKeyRefused):
		err = wire.Errorf(wire.CodeAuthFailed, "the host refused the code: it has been used, has expired or was revoked; get a new one from `orca-ctl pair offer`")
	case errors.Is(err, errOtherKey):
		err = wire.Errorf(wire.CodeHostKeyChanged, "%s does not have the key that the code names (%s), so it is another machine, or someone is intercepting the connection; the code was not sent", k.Address, k.Fingerprint)
	}
	if err != nil {
		return enrolled, fmt.Errorf("pair: %w", a.Explain(err))
	}
	return enrolled, nil
}

// pairedConn is a logged-in connection to `orca-ctl serve`.
type pairedConn struct {
	ssh *ssh.Client
	raw *sshdial.RawConn
}

func (k Host) login(a *attempt.Attempt, key ssh.Signer) (*pairedConn, error) {
	if k.relay != nil {
		return k.loginThroughRelay(a, key)
	}
	a.Progress("connecting")
	a.Await("an answer from "+k.Address, attempt.ConnectTimeout)
	conn, err := new(net.Dialer).DialContext(a.Ctx, "tcp", k.Address)
	if err != nil {
		return nil, notServing("%s", plain.Line(err.Error()))
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0) // Without it, the kernel goes on sending after Close.
	raw := sshdial.NewRawConn(tcp, tcp, func() { tcp.Close() })
	defer a.Guard(raw)()
	return k.handshake(raw, key)
}

// handshake offers the key only to a host that has proved the pinned host key. It closes raw if it fails.
func (k Host) handshake(raw *sshdial.RawConn, key ssh.Signer) (*pairedConn, error) {
	conn, channels, requests, err := ssh.NewClientConn(raw, "", &ssh.ClientConfig{
		Config: pairing.Algorithms(), User: pairing.Software, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)},
		HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			if ssh.FingerprintSHA256(offered) != k.Fingerprint {
				return errOtherKey
			}
			return nil
		},
	})
	if err == nil {
		return &pairedConn{ssh.NewClient(conn, channels, requests), raw}, nil
	}
	raw.Close()
	_, noCommonAlgorithm := errors.AsType[*ssh.AlgorithmNegotiationError](err)
	switch {
	case noCommonAlgorithm || errors.Is(err, errOtherKey):
		return nil, errOtherKey
	case strings.Contains(err.Error(), "unable to authenticate"): // The library has no type for it.
		return nil, errKeyRefused
	}
	return nil, notServing("the connection ended while logging in (%s)", plain.Brief(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), attempt.MaxQuoted))
}

// openWire opens the gateway's channel, and takes ownership of the connection.
func (c *pairedConn) openWire(a *attempt.Attempt) (_ io.ReadWriteCloser, err error) {
	defer a.Guard(c.raw)()
	defer func() {
		if err != nil {
			c.raw.Close()
		}
	}()
	a.Progress("waiting for the host's agent")
	a.Await("the host's agent to start", attempt.StartTimeout)
	channel, requests, err := c.ssh.OpenChannel(pairing.Channel, nil)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
		return nil, errKeyRefused
	} else if ok {
		return nil, wire.Errorf(wire.CodeUnsupported, "the host does not serve this version (%s); upgrade orca-ctl on both machines", plain.Brief(refusal.Message, attempt.MaxQuoted))
	} else if err != nil {
		return nil, notServing("the connection ended after the login")
	}
	go ssh.DiscardRequests(requests)
	marker := make([]byte, len(wire.Marker))
	if _, err := io.ReadFull(channel, marker); err != nil {
		return nil, notServing("the connection ended after the login")
	}
	if string(marker) != wire.Marker {
		return nil, wire.Errorf(wire.CodeBadFrame, "the host does not speak orca-ctl's wire; upgrade orca-ctl on both machines")
	}
	return pairedLink{channel, c.raw}, nil
}

func (c *pairedConn) enrol(a *attempt.Attempt, asked pairing.Enrol) (enrolled pairing.Enrolled, err error) {
	a.Await("the host to enrol this device", attempt.ConnectTimeout)
	request, err := json.Marshal(asked)
	if err != nil {
		return enrolled, err
	}
	switch ok, reply, err := c.ssh.SendRequest(pairing.EnrolRequest, true, request); {
	case err != nil:
		return enrolled, notServing("the connection ended before the answer, so the code may be spent")
	case !ok && len(reply) == 0:
		return enrolled, errKeyRefused
	case !ok:
		return enrolled, wire.Errorf(wire.CodeFailed, "the host could not enrol this device: %s", plain.Brief(string(reply), attempt.MaxQuoted))
	case json.Unmarshal(reply, &enrolled) != nil:
		return enrolled, wire.Errorf(wire.CodeBadFrame, "the host's answer cannot be read; upgrade orca-ctl on both machines")
	}
	return enrolled, nil
}

// pairedLink is a channel that ends with its connection.
type pairedLink struct {
	channel ssh.Channel
	raw     *sshdial.RawConn
}

func (l pairedLink) Read(p []byte) (int, error) {
	n, err := l.channel.Read(p)
	if l.raw.ClosedHere() { // Only after a local close. What a host sent before it hung up can still be read.
		return 0, net.ErrClosed
	}
	return n, err
}

func (l pairedLink) Write(p []byte) (int, error) { return l.channel.Write(p) }

func (l pairedLink) Close() error { return l.raw.Close() }

func notServing(format string, args ...any) error {
	return wire.Errorf(wire.CodeHostUnreachable, "%s; check that the host is up, and that `orca-ctl serve` runs there", fmt.Sprintf(format, args...))
}
