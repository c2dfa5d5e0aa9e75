package hosts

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
	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// client is a logged-in SSH connection of our own.
type client struct {
	ssh *ssh.Client
	raw *rawConn
	env []string // NAME=VALUE, for each command
	// forwarding says that the host may use an ssh-agent of ours.
	forwarding bool
	watching   sync.Once
}

func (c *client) Close() error { return c.raw.Close() }

// forwardAgent offers the ssh-agent at socket to later commands. As in ssh, one that is not there is no error.
func (c *client) forwardAgent(socket string) {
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
	}(c.ssh.HandleChannelOpen("auth-agent@openssh.com"))
}

// passToAgent is not the library's, which cannot dial a named pipe.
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

func (c *client) onWindows(*attempt, bool) bool {
	return strings.Contains(string(c.ssh.ServerVersion()), "Windows")
}

func (c *client) start(a *attempt, words []string) (*process, error) {
	command, err := remoteCommand(words)
	if err != nil {
		return nil, err
	}
	return c.open(a, "run a command; the account needs a shell", func(session *ssh.Session) error { return session.Start(command) })
}

func (c *client) startSFTP(a *attempt) (*process, error) {
	return c.open(a, "start SFTP; add `Subsystem sftp` to its sshd_config", func(session *ssh.Session) error { return session.RequestSubsystem("sftp") })
}

// open begins a session. what ends the message if the host refuses that.
func (c *client) open(a *attempt, what string, begin func(*ssh.Session) error) (*process, error) {
	a.await("the login shell to run a command (a start-up file may be waiting)", startTimeout)
	c.watching.Do(func() { go c.whileHeard(a) })
	session, err := c.ssh.NewSession()
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		// sshd counts a closed session towards MaxSessions until its next turn, which the refusal was.
		session, err = c.ssh.NewSession()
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
	p := &process{stdin: stdin, stdout: bufio.NewReader(stdout)}
	session.Stderr = &p.stderr
	p.wait = func() (string, error) {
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

// whileHeard ends the attempt if the server falls silent, so that a long step does not hide a dead link.
// A keepalive may wait behind an upload, but then the server is heard making room for that.
func (c *client) whileHeard(a *attempt) {
	const looks = 6
	tick := time.Tick(stallTimeout / looks)
	for silent, reads := 0, c.raw.reads.Load(); silent < looks; {
		select {
		case <-a.ctx.Done():
			return
		case <-tick:
		}
		if now := c.raw.reads.Load(); now != reads {
			silent, reads = 0, now
		} else if silent++; silent == 1 {
			go func() { _, _, _ = c.ssh.SendRequest("keepalive@openssh.com", true, nil) }()
		}
	}
	a.abort(unreachable("the host has sent nothing for %v", stallTimeout))
}

func (c *client) put(a *attempt, path string, content []byte) error {
	session, err := c.ssh.NewSession()
	if err != nil {
		return err
	}
	defer session.Close()
	patience := time.AfterFunc(sftpTimeout, func() { session.Close() })
	defer patience.Stop()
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
	patience.Stop()
	return writePieces(a, file, content)
}

// writePieces fills and closes a file. It does not leave that to the library, so that progress counts what the host has acknowledged.
func writePieces(a *attempt, file *sftp.File, content []byte) error {
	var (
		mu   sync.Mutex
		sent int
	)
	group, failed := errgroup.WithContext(a.ctx)
	group.SetLimit(uploadWindow)
	for offset := 0; offset < len(content) && failed.Err() == nil; offset += uploadPiece {
		group.Go(func() error {
			n, err := file.WriteAt(content[offset:min(offset+uploadPiece, len(content))], int64(offset))
			mu.Lock()
			defer mu.Unlock()
			sent += n
			a.uploaded(sent, len(content))
			return err
		})
	}
	return errors.Join(group.Wait(), file.Close(), a.ctx.Err())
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
