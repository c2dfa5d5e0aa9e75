package hosts

import (
	"cmp"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/rawio"
	"orca-ctl.invalid/orca-ctl/wire"
)

// beyondLibrary is something, found while dialling, that only the system ssh can do.
type beyondLibrary struct{ what string }

func (b *beyondLibrary) Error() string { return b.what + " needs the system ssh" }

// dial reaches and logs in to the host itself, or to one of its jump hosts.
func (h *Host) dial(a *attempt, c *sshconfig.Config) (*client, error) {
	keys, err := loadHostKeys(a, c)
	if err != nil {
		return nil, err
	}
	a.progress("connecting")
	var via *jumpLease
	if c.Jump != nil { // Before taking a slot, which would run out while the jump host asks its questions.
		if via, err = h.leaseJump(a, c.Jump); err != nil {
			return nil, err
		}
	}
	pools := []slots.Pool{serverOf(c)}
	if via == nil && c.ProxyCommand() != "" {
		pools = append(pools, proxyPools(c)...)
	}
	taken, err := a.enter(pools...)
	defer taken.free()
	var raw *rawConn
	if err == nil {
		raw, err = h.reach(a, c, via)
	}
	if err != nil {
		if via != nil {
			via.leave()
		}
		return nil, err
	}
	raw.heard = func() {
		taken[0].Keep() // From its greeting to the end of the login, the server counts this connection.
		taken[1:].free()
		if raw.proxy != nil {
			raw.proxy.banner.stopWatching()
			a.await("the host to exchange keys", proxyLimit(c))
		}
		if c == h.config && a.dialog.Heard != nil {
			a.dialog.Heard()
		}
	}
	keep := a.guard(raw)
	login := &login{attempt: a, config: c, raw: raw, systemSSH: h.source.SSH != "", keychain: h.keychain, secrets: secrets{scope: c.Login() + c.Route()}}
	defer login.close()
	conn, channels, requests, err := ssh.NewClientConn(raw, c.Address(), &ssh.ClientConfig{
		Config:            algorithms(c),
		User:              c.Get("user"),
		HostKeyCallback:   keys.check,
		HostKeyAlgorithms: keys.algorithms(),
		BannerCallback:    (&banner{attempt: a, config: c}).show,
		AuthCallback:      login.next,
	})
	if raw.proxy != nil {
		raw.proxy.askpass.close(login.offered != nil || err == nil)
	}
	if !keep() {
		return nil, a.ctx.Err()
	}
	if err != nil {
		raw.Close()
		return nil, login.explain(err)
	}
	login.secrets.remember()
	return &client{ssh: ssh.NewClient(conn, channels, requests), raw: raw, env: sentEnv(c, h.shell.Env)}, nil
}

// algorithms are those that both the config and the library allow.
func algorithms(c *sshconfig.Config) ssh.Config {
	good, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	cheapKex := []string{ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519, "curve25519-sha256@libssh.org", ssh.KeyExchangeECDHP256}
	return ssh.Config{
		KeyExchanges: allowed(c.List("kexalgorithms"), slices.Concat(cheapKex, good.KeyExchanges), weak.KeyExchanges),
		Ciphers:      allowed(c.List("ciphers"), good.Ciphers, weak.Ciphers),
		MACs:         allowed(c.List("macs"), good.MACs, weak.MACs),
	}
}

// allowed keeps the order of good. A weak algorithm has to be configured.
func allowed(configured, good, weak []string) []string {
	if len(configured) == 0 {
		configured = good
	}
	names := []string{} // Never nil, which would mean the library's defaults.
	for _, name := range slices.Concat(good, weak) {
		if slices.Contains(configured, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func connectLimit(c *sshconfig.Config) time.Duration {
	return cmp.Or(time.Duration(c.Int("connecttimeout"))*time.Second, connectTimeout)
}

// reach opens the byte stream that SSH runs over, and starts the deadline of the key exchange.
func (h *Host) reach(a *attempt, c *sshconfig.Config, via *jumpLease) (*rawConn, error) {
	if via != nil {
		return via.tunnel(a, c)
	}
	if c.ProxyCommand() != "" {
		return h.startProxy(a, c)
	}
	a.await("an answer from "+c.Address(), connectLimit(c))
	network := cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[c.Get("addressfamily")], "tcp")
	conn, err := new(net.Dialer).DialContext(a.ctx, network, c.Address())
	if err != nil {
		return nil, h.dialError(c, err)
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0) // Without it, the kernel goes on sending after Close.
	return &rawConn{Reader: ackingReader(tcp), Writer: rawio.Stream(tcp), close: func() { tcp.Close() }}, nil
}

func (h *Host) dialError(c *sshconfig.Config, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && !h.configured(c) {
		return noSuchHost(c)
	}
	return unreachable("%s", plain.Line(err.Error()))
}

// configured tells a host that the user has set up, whose name may resolve again on another network, from a typing mistake.
func (h *Host) configured(c *sshconfig.Config) bool {
	return c != h.config || !strings.EqualFold(c.Get("hostname"), c.Name.Host) || slices.Contains(h.source.Aliases(), c.Name.Host)
}

func noSuchHost(c *sshconfig.Config) error {
	return wire.Errorf(wire.CodeHostUnknown, "%s is neither in your SSH config nor in DNS; check its spelling, and %s", c.Name.Host, nameForms)
}

// rawConn is the stream under an SSH connection. Close never blocks, and unblocks Read and Write.
type rawConn struct {
	io.Reader
	io.Writer
	close  func()
	proxy  *proxy // may be nil
	heard  func() // called once the first read has ended
	once   sync.Once
	broken atomic.Bool // the stream failed before we closed it
	closed atomic.Bool
	reads  atomic.Uint64
}

func (r *rawConn) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.reads.Add(1) == 1 {
		r.heard()
	}
	return r.note(n, err)
}

func (r *rawConn) Write(p []byte) (int, error) { return r.note(r.Writer.Write(p)) }

func (r *rawConn) note(n int, err error) (int, error) {
	if err != nil && !r.closed.Load() {
		r.broken.Store(true)
	}
	return n, err
}

func (r *rawConn) Close() error {
	r.closed.Store(true)
	r.once.Do(r.close)
	return nil
}

// lost closes the stream and explains its end.
func (r *rawConn) lost(step string, err error) error {
	r.Close()
	if r.proxy != nil {
		return r.proxy.explain()
	}
	why := plain.Brief(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), maxQuoted)
	if errors.Is(err, io.EOF) {
		why = "closed by the other end"
	}
	return unreachable("the connection ended while %s (%s)", step, why)
}

// The SSH library wants a net.Conn, but uses neither its deadlines nor, with our callbacks, its addresses.

func (*rawConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*rawConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*rawConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*rawConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*rawConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
