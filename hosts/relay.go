package hosts

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// relayStagger is how long the first of a host's ports may be silent before the others are tried too.
	relayStagger = 300 * time.Millisecond
	// relayGreeting is how long a port may be silent before it counts as stale. The host may be back on another by then.
	relayGreeting = 4 * time.Second
	// relayBeat is the pause between two proofs that the relay is still there.
	relayBeat = 3 * time.Second
	// relayLoopback keeps a host's ports from the relay's network.
	relayLoopback = "127.0.0.1"
)

var (
	errNoForwarding = wire.Errorf(wire.CodeBadConfig, "it does not allow TCP forwarding; ask its administrator about AllowTcpForwarding, PermitListen and PermitOpen, or use another")
	errNoListener   = errors.New("no paired host listens there")
)

// ResolveRelay is Resolve for an SSH host that only forwards connections.
func ResolveRelay(ctx context.Context, name string, origin Origin) (*Host, error) {
	relay, err := Resolve(ctx, name, origin, Settings{})
	if err != nil {
		return nil, fmt.Errorf("relay: %w", err)
	}
	if _, overSSH := relay.kind.(sshKind); !overSSH {
		return nil, wire.Errorf(wire.CodeUsage, "%s cannot be a relay; name a host that ssh reaches", name)
	}
	relay.keychain = false // The system ssh is not used for a relay.
	// An ssh-agent may hold a hardware key, and a master is only a short cut.
	if reason := relay.needsSystemSSH(); reason != "" && reason != "a hardware key" && reason != "a ControlMaster" {
		return nil, fmt.Errorf("relay %s: %w", name, relayBeyondLibrary(reason))
	}
	return relay, nil
}

func relayBeyondLibrary(what string) error {
	return wire.Errorf(wire.CodeBadConfig, "%s needs the system ssh, which is not used for a relay; give the relay a Host entry with an ordinary key", what)
}

// URL names an SSH host for someone who lacks this machine's SSH config.
func (h *Host) URL() string {
	return (&url.URL{Scheme: "ssh", User: url.User(h.config.Get("user")), Host: h.config.Address()}).String()
}

func (h *Host) dialRelay(a *attempt) (*client, error) {
	conn, err := h.dial(a, h.config)
	if beyond, ok := errors.AsType[*beyondLibrary](err); ok {
		err = relayBeyondLibrary(beyond.what)
	}
	return conn, err
}

func relayAddress(first uint16, offset int) string {
	return net.JoinHostPort(relayLoopback, strconv.Itoa(int(first)+offset))
}

func prohibited(err error) bool {
	refusal, ok := errors.AsType[*ssh.OpenChannelError](err)
	return ok && refusal.Reason == ssh.Prohibited
}

// loginThroughRelay races the host's ports. Any of them may be a stale listener
// that never speaks, or a stranger's; only the pinned key decides.
func (k pairedKind) loginThroughRelay(a *attempt, key ssh.Signer) (_ *pairedConn, err error) {
	relay, err := k.relay.dialRelay(a)
	if err != nil {
		return nil, fmt.Errorf("relay %s: %w", k.Relay, a.explain(err))
	}
	defer a.guard(relay)()
	defer func() {
		if err != nil {
			relay.Close()
		}
	}()
	a.await("the host to answer on the relay "+k.Relay, connectTimeout)
	race, over := context.WithCancel(a.ctx)
	defer over()
	type result struct {
		conn *pairedConn
		err  error
	}
	results := make(chan result, pairing.RelayPorts)
	started := 0
	startUpTo := func(count int) {
		for ; started < count; started++ {
			address := relayAddress(k.Port, started)
			go func() {
				conn, err := k.loginAt(race, relay, address, key)
				results <- result{conn, err}
			}()
		}
	}
	startUpTo(1)
	var denied, strangers int
	for failed, stagger := 0, time.After(relayStagger); failed < pairing.RelayPorts; startUpTo(pairing.RelayPorts) {
		select {
		case <-stagger:
		case r := <-results:
			switch failed++; {
			case r.err == nil:
				// Only the relay's own connection closes at once on a silent link.
				return &pairedConn{r.conn.ssh, &rawConn{close: func() { relay.Close() }}}, nil
			case errors.Is(r.err, errKeyRefused):
				return nil, r.err
			case errors.Is(r.err, errOtherKey):
				strangers++
			case prohibited(r.err):
				denied++
			}
		}
	}
	switch {
	case denied == pairing.RelayPorts:
		return nil, fmt.Errorf("relay %s: %w", k.Relay, errNoForwarding)
	case strangers > 0: // Anyone on the relay can listen there, which must not end the retries.
		return nil, notServing("what answers on the relay %s does not have the key that was paired (%s), and was refused", k.Relay, k.Fingerprint)
	}
	return nil, notServing("the host is not connected to the relay %s", k.Relay)
}

func (k pairedKind) loginAt(race context.Context, relay *client, address string, key ssh.Signer) (*pairedConn, error) {
	channel, err := relay.ssh.DialContext(race, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := closingAtOnce(channel)
	stale := time.AfterFunc(relayGreeting, func() { conn.Close() })
	input := bufio.NewReader(conn)
	raw := &rawConn{Reader: input, Writer: conn, close: func() { conn.Close() }, heard: func() {}}
	defer context.AfterFunc(race, func() { raw.Close() })()
	// Nothing is said to whatever else has the port.
	const greeting = "SSH-2.0-" + pairing.Software
	if said, _ := input.Peek(len(greeting)); !stale.Stop() || string(said) != greeting {
		raw.Close()
		return nil, errNoListener
	}
	return k.handshake(raw, key)
}

// closingAtOnce puts a pipe before a channel, which by itself closes only when the far side agrees.
func closingAtOnce(channel io.ReadWriteCloser) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, channel)
		far.Close()
	}()
	go func() {
		_, _ = io.Copy(channel, far)
		channel.Close()
	}()
	return near
}
