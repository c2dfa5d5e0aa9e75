package sshdial

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Client is a logged-in SSH connection of our own.
type Client struct {
	SSH *ssh.Client
	raw *RawConn
	env []string // NAME=VALUE, for each command
	// forwarding says that the host may use an ssh-agent of ours.
	forwarding bool
	watching   sync.Once
}

func (c *Client) Close() error { return c.raw.Close() }

// forwardAgent offers the ssh-agent at socket to later commands. As in ssh, one that is not there is no error.
func (c *Client) forwardAgent(socket string) {
	if socket == "" {
		return
	}
	conn, err := sshconfig.DialAgent(socket, sshAgentTimeout)
	if err != nil {
		return
	}
	conn.Close()
	c.forwarding = true
	go func(requests <-chan ssh.NewChannel) {
		for request := range requests {
			go passToAgent(request, socket)
		}
	}(c.SSH.HandleChannelOpen("auth-agent@openssh.com"))
}

// passToAgent is used instead of the library's forwarding, which cannot dial a named pipe.
func passToAgent(request ssh.NewChannel, socket string) {
	conn, err := sshconfig.DialAgent(socket, sshAgentTimeout)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "the ssh-agent has gone")
		return
	}
	defer conn.Close()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(conn, channel)
		// A named pipe cannot be half closed.
		if socket, ok := conn.(*net.UnixConn); !ok || socket.CloseWrite() != nil {
			conn.Close()
		}
	}()
	_, _ = io.Copy(channel, conn)
}

// OnWindows reports whether the server's greeting names Windows.
func (c *Client) OnWindows(*attempt.Attempt, bool) bool {
	return strings.Contains(string(c.SSH.ServerVersion()), "Windows")
}

// Start runs a command through the login shell.
func (c *Client) Start(a *attempt.Attempt, words []string) (*pipe.Process, error) {
	command, err := remoteCommand(words)
	if err != nil {
		return nil, err
	}
	return c.open(a, "run a command; the account needs a shell", func(session *ssh.Session) error { return session.Start(command) })
}

// StartSFTP starts the host's SFTP server.
func (c *Client) StartSFTP(a *attempt.Attempt) (*pipe.Process, error) {
	return c.open(a, "start SFTP; add `Subsystem sftp` to its sshd_config", func(session *ssh.Session) error { return session.RequestSubsystem("sftp") })
}

// open begins a session. what ends the message if the host refuses that.
func (c *Client) open(a *attempt.Attempt, what string, begin func(*ssh.Session) error) (*pipe.Process, error) {
	a.Await("the login shell to run a command (a start-up file may be waiting)", attempt.StartTimeout)
	// A long step must not hide a dead link.
	c.watching.Do(func() {
		go c.Watch(a.Ctx, keepaliveInterval, attempt.StallTimeout-keepaliveInterval, func() {
			a.Abort(attempt.Unreachable("the host has sent nothing for %v", attempt.StallTimeout))
		})
	})
	session, err := c.SSH.NewSession()
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		// sshd counts a closed session towards MaxSessions until its event loop next runs, which the refusal has made
		// it do.
		session, err = c.SSH.NewSession()
	}
	if refusal, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return nil, wire.Errorf(wire.CodeDeployFailed, "the host refused a session (%s); ask its administrator about MaxSessions", plain.Line(refusal.Message))
	} else if err != nil {
		return nil, c.raw.lost("opening a session", err)
	}
	for _, pair := range c.env {
		name, value, _ := strings.Cut(pair, "=")
		_, _ = session.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value}))
	}
	if c.forwarding {
		_, _ = session.SendRequest("auth-agent-req@openssh.com", false, nil) // Waiting for the answer would cost a round trip.
	}
	// The pipes fail only on a session that has started.
	stdin, _ := session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	p := &pipe.Process{Stdin: stdin, Stdout: bufio.NewReader(stdout)}
	session.Stderr = &p.Stderr
	p.Wait = func() (string, error) {
		err := session.Wait()
		if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
			return fmt.Sprintf("exit status %d", exit.ExitStatus()), nil
		} else if err != nil {
			return "", c.raw.lost("starting the agent", io.EOF)
		}
		return "exit status 0", nil
	}
	if err := begin(session); errors.Is(err, io.EOF) || err != nil && c.raw.broken.Load() {
		return nil, c.raw.lost("starting the agent", err)
	} else if err != nil {
		return nil, wire.Errorf(wire.CodeDeployFailed, "the host refused to %s", what)
	}
	return p, nil
}

// Put writes content into an existing file, over SFTP.
func (c *Client) Put(a *attempt.Attempt, path string, content []byte) error {
	session, err := c.SSH.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	timeout := time.AfterFunc(sftpTimeout, func() { session.Close() })
	defer timeout.Stop()
	stdin, _ := session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	if err := session.RequestSubsystem("sftp"); err != nil {
		return err
	}
	files, err := sftp.NewClientPipe(stdout, stdin)
	if err != nil {
		return err
	}
	file, err := files.OpenFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	timeout.Stop()
	return pipe.WritePieces(a, file, content)
}

// sentEnv applies SendEnv and SetEnv.
func sentEnv(c *sshconfig.Config, env []string) []string {
	var sent []string
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		for _, pattern := range c.All("sendenv") {
			if ok, _ := path.Match(pattern, name); ok {
				sent = append(sent, pair)
				break
			}
		}
	}
	return append(sent, c.All("setenv")...)
}
