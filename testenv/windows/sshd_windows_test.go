package windows

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"unsafe"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// sshd stands in for Windows' OpenSSH server, as w32-doexec.c there describes it: a command goes to
// cmd.exe /c between two quotes, in the profile folder, in a job that allows breaking away and ends with the channel.
type sshd struct {
	home string
	env  []string
	// key is both the host's and the one user's.
	key ssh.Signer

	mu        sync.Mutex
	asked     []string // each command, or "sftp"
	agentKeys int      // how many the forwarded ssh-agent listed
	down      bool
	conns     []net.Conn
	damage    bool // flips bits in what SFTP receives
}

func (s *sshd) serve(listener net.Listener) {
	config := &ssh.ServerConfig{
		ServerVersion: "SSH-2.0-OpenSSH_for_Windows_9.5",
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !slices.Equal(key.Marshal(), s.key.PublicKey().Marshal()) {
				return nil, errors.New("unknown key")
			}
			return nil, nil
		},
	}
	config.AddHostKey(s.key)
	for {
		raw, err := listener.Accept()
		if err != nil {
			return
		}
		s.locked(func() {
			if s.conns = append(s.conns, raw); s.down {
				raw.Close()
			}
		})
		go func() {
			defer raw.Close()
			conn, channels, requests, err := ssh.NewServerConn(raw, config)
			if err != nil {
				return
			}
			go ssh.DiscardRequests(requests)
			for request := range channels {
				if channel, requests, err := request.Accept(); err == nil {
					go s.session(conn, channel, requests)
				}
			}
		}()
	}
}

// cut ends every connection, and those that come before heal.
func (s *sshd) cut() {
	s.locked(func() {
		for _, conn := range s.conns {
			conn.Close()
		}
		s.conns, s.down = nil, true
	})
}

func (s *sshd) heal() { s.locked(func() { s.down = false }) }

func (s *sshd) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// take returns what was asked for since the last call.
func (s *sshd) take() (asked []string) {
	s.locked(func() { asked, s.asked = s.asked, nil })
	return asked
}

func (s *sshd) session(conn ssh.Conn, channel ssh.Channel, requests <-chan *ssh.Request) {
	closed := make(chan struct{})
	defer close(closed)
	end := func(status int) {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
		channel.Close()
	}
	for request := range requests {
		var what struct{ Text string }
		_ = ssh.Unmarshal(request.Payload, &what)
		_ = request.Reply(true, nil)
		switch request.Type {
		case "auth-agent-req@openssh.com":
			s.listKeys(conn)
			continue
		case "exec":
			go func() { end(s.run(what.Text, channel, closed)) }()
		case "subsystem":
			go func() {
				if server, err := sftp.NewServer(sftpStream{channel, s}, sftp.WithServerWorkingDirectory(s.home)); err == nil {
					_ = server.Serve()
				}
				end(0)
			}()
		default:
			continue
		}
		s.locked(func() { s.asked = append(s.asked, what.Text) })
	}
}

type sftpStream struct {
	ssh.Channel
	server *sshd
}

func (s sftpStream) Read(p []byte) (n int, err error) {
	n, err = s.Channel.Read(p)
	s.server.locked(func() {
		// Only the data of a write is this long.
		if s.server.damage && n > 4096 {
			p[n-1] ^= 1
		}
	})
	return n, err
}

func (s *sshd) listKeys(conn ssh.Conn) {
	channel, requests, err := conn.OpenChannel("auth-agent@openssh.com", nil)
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	keys, _ := agent.NewClient(channel).List()
	s.locked(func() { s.agentKeys = len(keys) })
}

func (s *sshd) run(command string, channel ssh.Channel, closed <-chan struct{}) int {
	cmd := exec.Command(spawn.Interpreter())
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `"` + cmd.Path + `" /c "` + command + `"`, CreationFlags: windows.CREATE_NO_WINDOW}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.home, s.env, channel, channel.Stderr()
	stdin, _ := cmd.StdinPipe()
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 255
	}
	endTree := sync.OnceFunc(func() { windows.CloseHandle(job) })
	defer endTree()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil || cmd.Start() != nil {
		return 255
	}
	// As there, the shell is already running. It may even have ended.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	go func() {
		_, _ = io.Copy(stdin, channel)
		stdin.Close()
		<-closed
		endTree()
	}()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}
