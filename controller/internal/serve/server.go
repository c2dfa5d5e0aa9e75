// Package serve authenticates paired devices and browsers, and keeps the list of them. For devices it is an SSH server
// with one kind of channel and one request. Package share enforces what each may do.
package serve

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	glider "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// Handler serves one device's channel until it ends.
type Handler func(context.Context, io.ReadWriteCloser, share.Grant) error

// Server is the one server of a store.
type Server struct {
	store      Store
	handler    Handler
	log        *slog.Logger
	ssh        *glider.Server
	loginQueue loginQueue
	links      links
	locks      []io.Closer

	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
}

type clientConnKey struct{}

func clientConnOf(ctx glider.Context) *clientConn { return ctx.Value(clientConnKey{}).(*clientConn) }

// Open makes a server that has no listener yet.
func Open(store Store, handler Handler, log *slog.Logger) (*Server, error) {
	hostKey, err := store.HostKey()
	if err != nil {
		return nil, err
	}
	if _, err := store.Read(); err != nil {
		return nil, err
	}
	owner, err := store.own(ForDevices)
	if err != nil {
		return nil, err
	}
	s := &Server{store: store, handler: handler, log: log, locks: []io.Closer{owner}}
	s.links = links{store: store, log: log, most: maxLinks, present: map[string]*presence{}}
	s.ssh = &glider.Server{
		Version:     pairing.Software,
		HostSigners: []glider.Signer{hostKey},
		ConnCallback: func(ctx glider.Context, conn net.Conn) net.Conn {
			ctx.SetValue(clientConnKey{}, conn)
			return conn
		},
		ServerConfigCallback: loginConfig,
		PublicKeyHandler:     s.knowsKey,
		ChannelHandlers:      map[string]glider.ChannelHandler{pairing.Channel: s.link},
		RequestHandlers:      map[string]glider.RequestHandler{pairing.EnrolRequest: s.enrol},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { s.links.sweep(s.ctx) })
	return s, nil
}

// Announce tells the `pair` commands that the server is up, and where.
func (s *Server) Announce(reach Reach) error {
	err := s.store.change(func(state *State) error {
		state.Reach = reach
		return nil
	})
	if err != nil {
		return err
	}
	ready, err := lockfile.Take(s.store.lock(ForDevices, readyLock))
	if err == nil {
		s.locks = append(s.locks, ready)
	}
	return err
}

// Close cuts every connection. Sessions go on.
func (s *Server) Close() {
	s.stop()
	s.tasks.Wait()
	s.links.close()
	for _, lock := range s.locks {
		lock.Close()
	}
}

// Listen takes the listener over.
func (s *Server) Listen(listener net.Listener) { s.tasks.Go(func() { s.accept(listener) }) }

// accept returns when the listener has ended.
func (s *Server) accept(listener net.Listener) {
	defer listener.Close()
	defer context.AfterFunc(s.ctx, func() { listener.Close() })()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		v := s.loginQueue.enterLimited(conn)
		s.tasks.Go(func() {
			defer s.loginQueue.leave(v)
			defer s.recoverPanic(v)
			defer context.AfterFunc(s.ctx, func() { v.Close() })()
			s.ssh.HandleConn(v)
		})
	}
}

// recoverPanic makes a panic end only its own connection. The library runs each handler on a separate goroutine.
func (s *Server) recoverPanic(v *clientConn) {
	if cause := recover(); cause != nil {
		v.Close()
		s.log.Error("a connection ended in a panic", "from", v.RemoteAddr(), "panic", cause, "stack", string(debug.Stack()))
	}
}

func loginConfig(ctx glider.Context) *ssh.ServerConfig {
	return &ssh.ServerConfig{
		Config: pairing.Algorithms(), PublicKeyAuthAlgorithms: []string{ssh.KeyAlgoED25519}, MaxAuthTries: loginTries,
		// The key handler also sees keys that a client offers without proving that it holds them.
		VerifiedPublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey, permissions *ssh.Permissions, _ string) (*ssh.Permissions, error) {
			clientConnOf(ctx).key = ssh.FingerprintSHA256(key)
			return permissions, nil
		},
	}
}

// knowsKey reports whether the key is a device's or an open code's.
func (s *Server) knowsKey(ctx glider.Context, key glider.PublicKey) bool {
	state, err := s.store.Read()
	if err != nil {
		// Drop the connection instead of refusing the key, because a refused device stops retrying.
		s.log.Error("cannot tell who may log in", "error", err)
		clientConnOf(ctx).Close()
	}
	fingerprint := ssh.FingerprintSHA256(key)
	return withKey(state.Devices, fingerprint) >= 0 || withKey(state.Offers, fingerprint) >= 0
}

// enrol is the only request that a pairing code's key may make. Its connection stays under the login limits.
func (s *Server) enrol(ctx glider.Context, _ *glider.Server, request *ssh.Request) (ok bool, reply []byte) {
	v := clientConnOf(ctx)
	defer s.recoverPanic(v)
	var asked pairing.Enrol
	if v.linked.Load() || json.Unmarshal(request.Payload, &asked) != nil {
		return false, nil
	}
	key, err := ssh.ParsePublicKey(asked.Key)
	if err != nil || key.Type() != ssh.KeyAlgoED25519 {
		return false, nil
	}
	device, err := s.store.enrol(v.key, key, plain.Brief(asked.Name, maxName))
	if err != nil {
		s.log.Warn("did not enrol a device", "from", v.RemoteAddr(), "error", err)
		if errors.Is(err, errNoOffer) {
			return false, nil
		}
		return false, []byte(err.Error())
	}
	s.log.Info("paired", "device", device.Label(), "scope", device.Scope, "from", v.RemoteAddr())
	reply, err = json.Marshal(pairing.Enrolled{ID: device.ID, Scope: string(device.Scope), Sessions: device.SessionNames()})
	return err == nil, reply
}

// link hands a device's channel to the handler.
func (s *Server) link(_ *glider.Server, _ *ssh.ServerConn, asked ssh.NewChannel, ctx glider.Context) {
	v := clientConnOf(ctx)
	defer s.recoverPanic(v)
	if v.linked.Swap(true) {
		_ = asked.Reject(ssh.ResourceShortage, "a connection has one channel")
		return
	}
	defer v.Close()
	device, release, err := s.links.add(v.key, v)
	if errors.Is(err, errNoDevice) {
		_ = asked.Reject(ssh.Prohibited, err.Error())
		return
	} else if err != nil {
		s.log.Error("cannot admit a device", "error", err)
		return
	}
	defer release()
	s.loginQueue.leave(v)
	channel, requests, err := asked.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	s.log.Info("connected", "device", device.Label(), "from", v.RemoteAddr())
	defer s.log.Info("disconnected", "device", device.Label())
	if err := s.handler(ctx, pipe{channel, v}, device.Grant()); err != nil && ctx.Err() == nil {
		s.log.Warn("the link failed", "device", device.Label(), "error", err)
	}
}

// pipe is a channel whose Close ends the connection, since a channel alone closes only when the other end agrees.
type pipe struct {
	io.ReadWriter
	io.Closer
}
