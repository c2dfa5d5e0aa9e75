package serve

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// echo stands in for the sessions. It panics at an exclamation mark.
func echo(_ context.Context, pipe io.ReadWriteCloser, _ share.Grant) error {
	_, err := io.WriteString(pipe, wire.Marker)
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		if n, err = pipe.Read(buffer); n > 0 && buffer[0] == '!' {
			panic("as asked")
		} else if err == nil {
			_, err = pipe.Write(buffer[:n])
		}
	}
	return err
}

type site struct {
	*Server
	t       *testing.T
	address string
}

func newSite(t *testing.T) site {
	server := must(Open(In(t.TempDir()), echo, slog.New(slog.DiscardHandler)))
	t.Cleanup(server.Close)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server.Listen(listener)
	return site{server, t, listener.Addr().String()}
}

func (s site) offer() pairing.Code {
	code, _, err := s.store.Offer(pairing.Way{Address: s.address}, Device{Scope: share.Watch}, time.Hour)
	return must(code, err)
}

func (s site) join(code pairing.Code) (pairing.Host, error) {
	host := pairing.Host{Way: code.Way, Fingerprint: code.Fingerprint(), Secret: rand.Text()}
	_, err := hosts.Enrol(s.t.Context(), hosts.Origin{}, hosts.Dialog{}, code, host, "laptop\x1b[2J\n"+strings.Repeat("x", 200))
	return host, err
}

func (s site) connect(host pairing.Host) (io.ReadWriteCloser, error) {
	pipe, err := must(hosts.Resolve(s.t.Context(), "desk", hosts.Origin{}, hosts.Settings{Paired: host})).Connect(s.t.Context(), hosts.Dialog{})
	if err == nil {
		s.t.Cleanup(func() { pipe.Close() })
	}
	return pipe, err
}

// login is an SSH client that asks for what it likes.
func (s site) login(auth ssh.AuthMethod) (*ssh.Client, error) {
	client, err := ssh.Dial("tcp", s.address, &ssh.ClientConfig{Auth: []ssh.AuthMethod{auth}, HostKeyCallback: ssh.FixedHostKey(must(s.store.HostKey()).PublicKey())})
	if err == nil {
		s.t.Cleanup(func() { client.Close() })
	}
	return client, err
}

func answers(pipe io.ReadWriter) bool {
	output := strings.Repeat("x", 2*loginBytes)
	heard := make([]byte, len(output))
	_, _ = io.WriteString(pipe, output)
	_, _ = io.ReadFull(pipe, heard)
	return string(heard) == output
}

func wantCode(t *testing.T, what string, err error, code wire.Code) {
	t.Helper()
	if wire.CodeOf(err) != code {
		t.Errorf("%s: got %v, want %s", what, err, code)
	}
}

func TestDeviceGetsTheWireAndNothingElse(t *testing.T) {
	s := newSite(t)
	client := must(s.login(ssh.PublicKeys(pairing.Signer(must(s.join(s.offer())).Secret))))
	_, session := client.NewSession()
	_, forward := client.Dial("tcp", s.address)
	_, reverse := client.Listen("tcp", "127.0.0.1:0")
	if session == nil || forward == nil || reverse == nil {
		t.Errorf("a session: %v; a forward: %v; a reverse forward: %v", session, forward, reverse)
	}
	if ok, _, _ := client.SendRequest(pairing.EnrolRequest, true, enrolment("friend")); ok {
		t.Error("a device enrolled another")
	}
	channel, _, err := client.OpenChannel(pairing.Channel, nil)
	must(io.ReadFull(must(channel, err), make([]byte, len(wire.Marker))))
	if _, _, err := client.OpenChannel(pairing.Channel, nil); err == nil || !answers(channel) {
		t.Errorf("a second channel: %v", err)
	}
	if name := must(s.store.Read()).Devices[0].Name; len(name) > maxName+len("…") || strings.ContainsAny(name, "\x1b\n") {
		t.Errorf("the device is called %q", name)
	}
}

func enrolment(secret string) []byte {
	return must(wire.Marshal(pairing.Enrol{Key: pairing.Signer(secret).PublicKey().Marshal()}))
}

// impostor names a key that it does not hold.
type impostor struct {
	ssh.Signer
	named ssh.PublicKey
}

func (c impostor) PublicKey() ssh.PublicKey { return c.named }

func TestOnlyAKeyInTheBookLogsIn(t *testing.T) {
	s := newSite(t)
	device := pairing.Signer(must(s.join(s.offer())).Secret)
	for what, auth := range map[string]ssh.AuthMethod{
		"a password":             ssh.Password(""),
		"another key":            ssh.PublicKeys(pairing.Signer("other")),
		"a device's public half": ssh.PublicKeys(impostor{pairing.Signer("other"), device.PublicKey()}),
	} {
		if _, err := s.login(auth); err == nil {
			t.Errorf("%s logged in", what)
		}
	}
	_, err := s.join(pairing.NewCode(pairing.Way{Address: s.address}, must(s.store.HostKey()).PublicKey()))
	wantCode(t, "a code that was never offered", err, wire.CodeAuthFailed)
}

func TestCodeEnrolsOneDeviceAndIsNoDeviceItself(t *testing.T) {
	s := newSite(t)
	code := s.offer()
	if _, _, err := must(s.login(ssh.PublicKeys(code.Signer()))).OpenChannel(pairing.Channel, nil); err == nil {
		t.Error("a code opened the wire")
	}
	// All are logged in before any asks.
	var clients []*ssh.Client
	for range 8 {
		clients = append(clients, must(s.login(ssh.PublicKeys(code.Signer()))))
	}
	var race sync.WaitGroup
	won := make(chan int, len(clients))
	for i, client := range clients {
		race.Go(func() {
			if ok, _, _ := client.SendRequest(pairing.EnrolRequest, true, enrolment(fmt.Sprint(i))); ok {
				won <- i
			}
		})
	}
	race.Wait()
	if state := must(s.store.Read()); len(won) != 1 || len(state.Devices) != 1 || len(state.Offers) != 0 || state.Devices[0].ID != pairing.ID(pairing.Signer(fmt.Sprint(<-won)).PublicKey()) {
		t.Errorf("%d won, and the book is %+v", len(won), state)
	}
}

func TestRevocationReachesALoginThatHasNotAskedYet(t *testing.T) {
	s := newSite(t)
	host := must(s.join(s.offer()))
	key := pairing.Signer(host.Secret)
	waiting, linked := must(s.login(ssh.PublicKeys(key))), must(s.connect(host))
	must(s.store.Revoke(t.Context(), pairing.ID(key.PublicKey())))
	if _, _, err := waiting.OpenChannel(pairing.Channel, nil); err == nil || answers(linked) {
		t.Errorf("a revoked device is still in: %v", err)
	}
}

func TestPanicEndsOnlyItsConnection(t *testing.T) {
	s := newSite(t)
	host := must(s.join(s.offer()))
	doomed, other := must(s.connect(host)), must(s.connect(host))
	must(io.WriteString(doomed, "!"))
	if _, err := doomed.Read(make([]byte, 1)); err == nil || !answers(other) || !answers(must(s.connect(host))) {
		t.Errorf("the connection that panicked: %v; or another was lost", err)
	}
}

func TestDeviceHasALimitedNumberOfConnections(t *testing.T) {
	s := newSite(t)
	host := must(s.join(s.offer()))
	var pipes []io.ReadWriteCloser
	for range maxLinks + 1 {
		pipes = append(pipes, must(s.connect(host)))
	}
	for i, pipe := range pipes {
		if answers(pipe) != (i > 0) {
			t.Errorf("connection %d is not as it should be", i)
		}
	}
}

func TestThousandIdleConnectionsLockNobodyOut(t *testing.T) {
	s := newSite(t)
	host := must(s.join(s.offer()))
	before := must(s.connect(host))
	for i := range 1000 {
		conn := must(net.Dial("tcp", s.address))
		defer conn.Close()
		if i%2 == 0 {
			_, _ = io.WriteString(conn, "SSH-2.0-idle\r\n")
		}
	}
	// Connections are accepted in order, so this one comes after them all.
	if !answers(must(s.connect(host))) || !answers(before) {
		t.Error("a device is locked out")
	}
	s.loginQueue.mu.Lock()
	defer s.loginQueue.mu.Unlock()
	if held := len(s.loginQueue.waiting); held > maxWaiting {
		t.Errorf("%d connections are held", held)
	}
}

// from is a connection with a source address.
type from struct {
	net.Conn
	source string
}

func (f from) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(f.source))
}

// connectFrom returns both ends of a connection in the login queue.
func (l *loginQueue) connectFrom(source string) (*clientConn, net.Conn) {
	near, far := net.Pipe()
	return l.enterLimited(from{near, source}), far
}

func isOpen(far net.Conn) bool {
	_ = far.SetReadDeadline(time.Unix(1, 0))
	_, err := far.Read(make([]byte, 1))
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func TestCrowdPushesOutOnlyItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l loginQueue
		_, elsewhere := l.connectFrom("192.0.2.1:1")
		talker, talking := l.connectFrom("[2001:db8::1]:1")
		talker.received.Add(1)
		_, first := l.connectFrom("[2001:db8::2]:1")
		for i := range 1000 {
			l.connectFrom(fmt.Sprintf("[2001:db8::%x]:1", i))
		}
		if !isOpen(elsewhere) || !isOpen(talking) || isOpen(first) {
			t.Errorf("open: another source's %v, one that talks %v, the crowd's first %v", isOpen(elsewhere), isOpen(talking), isOpen(first))
		}
	})
}

func TestLoginIsLimitedInTimeAndSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l loginQueue
		flooder, flooding := l.connectFrom("192.0.2.1:1")
		go func() { _, _ = flooding.Write(make([]byte, 1<<20)) }()
		if n, err := io.Copy(io.Discard, flooder); n > loginBytes || !errors.Is(err, errTooMuch) {
			t.Errorf("read %d bytes: %v", n, err)
		}
		_, idle := l.connectFrom("192.0.2.1:2")
		device, admitted := l.connectFrom("192.0.2.1:3")
		l.leave(device)
		time.Sleep(loginTimeout + time.Second)
		if isOpen(idle) || !isOpen(admitted) {
			t.Errorf("open: the idle one %v, the device %v", isOpen(idle), isOpen(admitted))
		}
	})
}

func TestOnlyAnExplicitAddressLeavesLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"": DefaultAddress, " 99 ": "127.0.0.1:99", ":99": ":99", "0.0.0.0": "0.0.0.0:7422", "::": "[::]:7422", "[::1]:0": "[::1]:0", "desk": "desk:7422",
		"99999": "", "desk:ssh": "", "ssh://desk:22": "", "desk:": "",
	} {
		if got, _ := Address(text, DefaultAddress); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
