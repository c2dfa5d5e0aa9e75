package paired

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// relayStagger is how long the first of a host's ports may be silent before the others are tried too.
	relayStagger = 300 * time.Millisecond
	// relayGreeting is how long a port may be silent before it counts as stale. The host may be back on another by then.
	relayGreeting = 4 * time.Second
	// relayKeepalive is the interval between keepalives to the relay.
	relayKeepalive = 3 * time.Second
	// relayLoopback keeps a host's ports unreachable from the relay's network.
	relayLoopback = "127.0.0.1"
)

var (
	errNoForwarding = wire.Errorf(wire.CodeBadConfig, "it does not allow TCP forwarding; ask its administrator about AllowTcpForwarding, PermitListen and PermitOpen, or use another")
	errNoListener   = errors.New("no paired host listens there")
)

func relayAddress(first uint16, offset int) string {
	return net.JoinHostPort(relayLoopback, strconv.Itoa(int(first)+offset))
}

func prohibited(err error) bool {
	refusal, ok := errors.AsType[*ssh.OpenChannelError](err)
	return ok && refusal.Reason == ssh.Prohibited
}

// loginThroughRelay tries the host's ports in parallel. Any of them may be a stale listener that never answers, or
// belong to someone else. Only the pinned key identifies the host.
func (k Host) loginThroughRelay(a *attempt.Attempt, key ssh.Signer) (_ *pairedConn, err error) {
	relay, err := k.relay.DialRelay(a)
	if err != nil {
		return nil, fmt.Errorf("relay %s: %w", k.Relay, a.Explain(err))
	}
	defer a.Guard(relay)()
	defer func() {
		if err != nil {
			relay.Close()
		}
	}()
	a.Await("the host to answer on the relay "+k.Relay, attempt.ConnectTimeout)
	race, endRace := context.WithCancel(a.Ctx)
	defer endRace()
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
	var denied, otherKeys int
	for failed, stagger := 0, time.After(relayStagger); failed < pairing.RelayPorts; startUpTo(pairing.RelayPorts) {
		select {
		case <-stagger:
		case r := <-results:
			switch failed++; {
			case r.err == nil:
				// Only the relay's own connection closes at once on a silent link.
				return &pairedConn{r.conn.ssh, sshdial.NewRawConn(nil, nil, func() { relay.Close() })}, nil
			case errors.Is(r.err, errKeyRefused):
				return nil, r.err
			case errors.Is(r.err, errOtherKey):
				otherKeys++
			case prohibited(r.err):
				denied++
			}
		}
	}
	switch {
	case denied == pairing.RelayPorts:
		return nil, fmt.Errorf("relay %s: %w", k.Relay, errNoForwarding)
	case otherKeys > 0: // Anyone on the relay can listen there, which must not end the retries.
		return nil, notServing("what answers on the relay %s does not have the key that was paired (%s), and was refused", k.Relay, k.Fingerprint)
	}
	return nil, notServing("the host is not connected to the relay %s", k.Relay)
}

func (k Host) loginAt(race context.Context, relay *sshdial.Client, address string, key ssh.Signer) (*pairedConn, error) {
	channel, err := relay.SSH.DialContext(race, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn := sshdial.WithImmediateClose(channel)
	stale := time.AfterFunc(relayGreeting, func() { conn.Close() })
	input := bufio.NewReader(conn)
	raw := sshdial.NewRawConn(input, conn, func() { conn.Close() })
	defer context.AfterFunc(race, func() { raw.Close() })()
	// Read the greeting first, so that nothing is sent to another program that has the port.
	const greeting = "SSH-2.0-" + pairing.Software
	if received, _ := input.Peek(len(greeting)); !stale.Stop() || string(received) != greeting {
		raw.Close()
		return nil, errNoListener
	}
	return k.handshake(raw, key)
}
