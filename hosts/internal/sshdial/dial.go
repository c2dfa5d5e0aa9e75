package sshdial

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// systemSSHNeeded is something, found while dialling, that only the system ssh can do.
type systemSSHNeeded struct{ what string }

func (b *systemSSHNeeded) Error() string { return b.what + " needs the system ssh" }

// dial reaches and logs in to the host itself, or to one of its jump hosts.
func (s *Server) dial(a *attempt.Attempt, c *sshconfig.Config) (*Client, error) {
	keys, err := loadHostKeys(a, c)
	if err != nil {
		return nil, err
	}
	a.Progress("connecting")
	var via *jumpLease
	if c.Jump != nil { // Do this before taking a slot, which would expire while the jump host asks its questions.
		if via, err = s.leaseJump(a, c.Jump); err != nil {
			return nil, err
		}
	}
	pools := []slots.Pool{serverOf(c)}
	if via == nil && c.ProxyCommand() != "" {
		pools = append(pools, proxyPools(c)...)
	}
	taken, err := a.Enter(pools...)
	defer taken.Free()
	var raw *RawConn
	if err == nil {
		raw, err = s.reach(a, c, via)
	}
	if err != nil {
		if via != nil {
			via.leave()
		}
		return nil, err
	}
	raw.onFirstRead = func() {
		taken[0].Keep() // From its greeting to the end of the login, the server counts this connection.
		taken[1:].Free()
		if raw.proxy != nil {
			raw.proxy.banner.stopWatching()
			a.Await("the host to exchange keys", proxyTimeout(c))
		}
		if c == s.config && a.Dialog.Heard != nil {
			a.Dialog.Heard()
		}
	}
	keep := a.Guard(raw)
	login := &login{attempt: a, config: c, raw: raw, systemSSH: s.source.SSH != "", keychain: s.Keychain, secrets: secrets{scope: c.Login() + c.Route()}}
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
		return nil, a.Ctx.Err()
	}
	if err != nil {
		raw.Close()
		return nil, login.explain(err)
	}
	login.secrets.remember()
	return &Client{SSH: ssh.NewClient(conn, channels, requests), raw: raw, env: sentEnv(c, s.shell.Env)}, nil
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

func connectTimeout(c *sshconfig.Config) time.Duration {
	return cmp.Or(time.Duration(c.Int("connecttimeout"))*time.Second, attempt.ConnectTimeout)
}

// reach opens the byte stream that SSH runs over, and starts the deadline of the key exchange.
func (s *Server) reach(a *attempt.Attempt, c *sshconfig.Config, via *jumpLease) (*RawConn, error) {
	if via != nil {
		return via.tunnel(a, c)
	}
	if c.ProxyCommand() != "" {
		return s.startProxy(a, c)
	}
	a.Await("an answer from "+c.Address(), connectTimeout(c))
	network := cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[c.Get("addressfamily")], "tcp")
	conn, err := new(net.Dialer).DialContext(a.Ctx, network, c.Address())
	if err != nil {
		return nil, s.dialError(c, err)
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(0) // Without it, the kernel goes on sending after Close.
	return &RawConn{Reader: ackingReader(tcp), Writer: tcp, close: func() { tcp.Close() }}, nil
}

func (s *Server) dialError(c *sshconfig.Config, err error) error {
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound && !s.configured(c) {
		return noSuchHost(c)
	}
	return attempt.Unreachable("%s", plain.Line(err.Error()))
}

// configured reports whether the user has set the host up. Its name may then resolve on another network, and is not a
// typo.
func (s *Server) configured(c *sshconfig.Config) bool {
	return c != s.config || !strings.EqualFold(c.Get("hostname"), c.Name.Host) || slices.Contains(s.source.Aliases(), c.Name.Host)
}

func noSuchHost(c *sshconfig.Config) error {
	return wire.Errorf(wire.CodeHostUnknown, "%s is neither in your SSH config nor in DNS; check its spelling, and %s", c.Name.Host, nameForms)
}
