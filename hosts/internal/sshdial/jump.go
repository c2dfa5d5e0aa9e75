package sshdial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// jumps are the jump hosts in use, by login and route.
var jumps struct {
	mu    sync.Mutex
	byKey map[string]*jump
}

// jump is one connection shared by all hosts behind a jump host. The last user closes it.
type jump struct {
	key   string
	users int // guarded by jumps.mu

	mu        attempt.Mutex // guards the rest while there are users
	client    *Client
	lastAlive time.Time // when client last proved to be alive
	failure   error     // of the last dial
	failed    time.Time
}

func joinJump(c *sshconfig.Config) *jump {
	key := c.Login() + "\n" + c.Route()
	jumps.mu.Lock()
	defer jumps.mu.Unlock()
	if jumps.byKey == nil {
		jumps.byKey = map[string]*jump{}
	}
	if jumps.byKey[key] == nil {
		jumps.byKey[key] = &jump{key: key, mu: attempt.NewMutex()}
	}
	jumps.byKey[key].users++
	return jumps.byKey[key]
}

func (j *jump) leave() {
	jumps.mu.Lock()
	j.users--
	last := j.users == 0
	if last {
		delete(jumps.byKey, j.key)
	}
	jumps.mu.Unlock()
	if last && j.client != nil {
		j.client.Close()
	}
}

// connect returns the shared connection, dialling if there is none that answers.
func (j *jump) connect(a *attempt.Attempt, dial func() (*Client, error)) (*Client, error) {
	arrived := time.Now()
	release, err := a.Take(j.mu)
	if err != nil {
		return nil, err
	}
	defer release()
	if j.failed.After(arrived) {
		return nil, j.failure // Dials that waited for another share its failure.
	}
	if j.client != nil && !j.client.raw.broken.Load() && time.Since(j.lastAlive) < jumpAliveTTL {
		return j.client, nil
	}
	a.Await("the jump host to answer", 2*attempt.KeepaliveTimeout)
	if j.client == nil || !j.client.CloseIfSilent(a.Ctx) {
		if err := a.Ctx.Err(); err != nil {
			return nil, err
		}
		if j.client, err = dial(); err != nil {
			err = a.Explain(err)
			// Do not share the failure if this dial was cancelled or had nobody to ask: another may succeed.
			if !errors.Is(err, context.Canceled) && (a.Dialog.Ask != nil || wire.CodeOf(err) == wire.CodeHostUnreachable) {
				j.failure, j.failed = err, time.Now()
			}
			return nil, err
		}
	}
	j.lastAlive = time.Now()
	return j.client, nil
}

// jumpLease is one host's use of a jump connection, until it leaves.
type jumpLease struct {
	leave func()
	*Client
}

func (s *Server) leaseJump(a *attempt.Attempt, c *sshconfig.Config) (*jumpLease, error) {
	j := joinJump(c)
	via, err := j.connect(a, func() (*Client, error) { return s.dial(a, c) })
	if err != nil {
		j.leave()
		return nil, fmt.Errorf("jump host %s: %w", c.Name.Host, err)
	}
	return &jumpLease{j.leave, via}, nil
}

// tunnel reaches c through its jump host. Closing the result ends the lease.
func (via *jumpLease) tunnel(a *attempt.Attempt, c *sshconfig.Config) (*RawConn, error) {
	a.Await(fmt.Sprintf("an answer from %s through %s", c.Address(), c.Jump.Name.Host), connectTimeout(c))
	channel, err := via.SSH.DialContext(a.Ctx, "tcp", c.Address())
	if err != nil {
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok && refusal.Reason == ssh.Prohibited {
			return nil, wire.Errorf(wire.CodeBadConfig, "jump host %s does not allow forwarding to %s; ask its administrator, or use a ProxyCommand", c.Jump.Name.Host, c.Address())
		}
		return nil, attempt.Unreachable("reach %s from jump host %s: %s", c.Address(), c.Jump.Name.Host, plain.Brief(err.Error(), attempt.MaxQuoted))
	}
	near := WithImmediateClose(channel)
	return &RawConn{Reader: near, Writer: near, close: func() {
		near.Close()
		via.leave()
		// If the jump connection itself went silent, close it, so that our bytes buffered in it cannot arrive later.
		go via.CloseIfSilent(context.Background())
	}}, nil
}

// WithImmediateClose wraps a channel in a pipe whose Close returns at once. A channel alone closes only when the other
// side agrees.
func WithImmediateClose(channel io.ReadWriteCloser) net.Conn {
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
