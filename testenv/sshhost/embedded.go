//go:build unix

package sshhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/creack/pty"
	"github.com/gliderlabs/ssh"
	"github.com/pkg/sftp"
	gossh "golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
)

type embedded struct {
	host     *Host
	env      []string
	server   *ssh.Server
	listener atomic.Pointer[net.TCPListener]
	// apart gives each login a process table of its own.
	apart atomic.Bool
}

var errEmbedded = fmt.Errorf("embedded host: %w", errors.ErrUnsupported)

func newEmbedded(ctx context.Context, h *Host) (machine, error) {
	h.Home = h.HomeOnDisk
	tools, err := providers.Tools()
	if err != nil {
		return nil, err
	}
	env := []string{"HOME=" + h.Home, "PATH=" + tools, "SHELL=/bin/sh", "USER=" + User, "LANG=C.UTF-8"}
	e := &embedded{host: h, env: append(env, h.opts.Env...)}
	if h.opts.API == nil {
		// Without this, /etc/profile would show a login shell this machine's providers.
		return e, os.WriteFile(filepath.Join(h.Home, ".profile"), []byte("export PATH="+shell.Quote(tools)+"\n"), 0o600)
	}
	bin, err := h.fetchProviders(ctx)
	if err != nil {
		return nil, err
	}
	return e, h.configureProviders(bin + ":" + tools)
}

func (e *embedded) boot() error {
	line, err := os.ReadFile(e.host.path("shared", "authorized_keys"))
	if err != nil {
		return err
	}
	authorized, _, _, _, err := gossh.ParseAuthorizedKey(line)
	if err != nil {
		return err
	}
	server := &ssh.Server{
		Handler:           func(s ssh.Session) { _ = s.Exit(e.exec(s)) },
		SubsystemHandlers: map[string]ssh.SubsystemHandler{"sftp": e.sftp},
		PublicKeyHandler: func(ctx ssh.Context, key ssh.PublicKey) bool {
			return ctx.User() == User && ssh.KeysEqual(key, authorized)
		},
	}
	loadKey := ssh.HostKeyFile(e.host.path("shared", "host_key"))
	if err := loadKey(server); err != nil {
		return err
	}
	server.ConnCallback = func(_ ssh.Context, conn net.Conn) net.Conn {
		if loadKey(server) != nil {
			return nil
		}
		return conn
	}
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	e.server = server
	e.listener.Store(l)
	go func() { _ = server.Serve(l) }()
	return nil
}

// JoinCrowd fits an Embedded host for being one of thousands. Stanza then leads straight to its server, which saves
// three descriptors, and each login has a process table of its own, which ends with it. That needs root on Linux.
func (h *Host) JoinCrowd() error {
	e, ok := h.machine.(*embedded)
	if !ok {
		return errors.ErrUnsupported
	}
	h.Relay.Close()
	e.apart.Store(true)
	return h.setAddress(e.listener.Load().Addr().(*net.TCPAddr))
}

func (e *embedded) halt() error {
	if l := e.listener.Swap(nil); l != nil {
		l.Close()
		_ = e.server.Close()
	}
	return killEmbedded(e.host.dir)
}

func (e *embedded) dial() (net.Conn, error) {
	l := e.listener.Load()
	if l == nil {
		return nil, net.ErrClosed
	}
	return net.Dial("tcp", l.Addr().String())
}

func (e *embedded) freeze(bool) error             { return errEmbedded }
func (e *embedded) inNetwork(func() error) error  { return errEmbedded }
func (e *embedded) processes() ([]Process, error) { return embeddedProcesses(e.host.dir) }

func (e *embedded) command(root bool, script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script)
	if e.apart.Load() {
		cmd = exec.Command("unshare", append([]string{"--pid", "--kill-child", "--mount-proc"}, cmd.Args...)...)
	}
	cmd.Dir, cmd.Env = e.host.Home, slices.Clone(e.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if root {
		cmd.Err = errEmbedded
	}
	return cmd
}

// embeddedProcesses knows a host's processes by their HOME, which no other has.
func embeddedProcesses(dir string) ([]Process, error) {
	home := "HOME=" + filepath.Join(dir, "home")
	return scan("/proc", func(dir string) bool {
		return slices.Contains(strings.Split(procFile(dir, "environ"), "\x00"), home)
	})
}

func killEmbedded(dir string) error {
	for {
		left, err := embeddedProcesses(dir)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // Without /proc, detached processes are the caller's to stop.
		}
		if len(left) == 0 {
			return err
		}
		for _, p := range left {
			_ = syscall.Kill(p.PID, syscall.SIGKILL)
		}
	}
}

func (e *embedded) sftp(s ssh.Session) {
	if server, err := sftp.NewServer(keepOpen{s}, sftp.WithServerWorkingDirectory(e.host.Home)); err == nil {
		_ = server.Serve()
	}
	_ = s.Exit(0)
}

// keepOpen leaves closing to Exit, which sends the status first.
type keepOpen struct{ io.ReadWriter }

func (keepOpen) Close() error { return nil }

// exec returns the exit code as a shell would report it.
func (e *embedded) exec(s ssh.Session) int {
	script := s.RawCommand()
	if script == "" {
		script = "exec /bin/sh -l"
	}
	cmd, attach := e.command(false, script), runOnPipes
	if _, _, ok := s.Pty(); ok {
		attach = runOnTerminal
	}
	if err := attach(cmd, s); cmd.ProcessState == nil {
		fmt.Fprintln(s.Stderr(), err)
		return 255
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func runOnPipes(cmd *exec.Cmd, s ssh.Session) error {
	// With cmd.Stdin, Wait would last until the client closed its side.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, s)
		stdin.Close()
	}()
	cmd.Stdout, cmd.Stderr = s, s.Stderr()
	return cmd.Run()
}

func runOnTerminal(cmd *exec.Cmd, s ssh.Session) error {
	size := func(w ssh.Window) *pty.Winsize { return &pty.Winsize{Cols: uint16(w.Width), Rows: uint16(w.Height)} }
	request, resizes, _ := s.Pty()
	cmd.Env = append(cmd.Env, "TERM="+request.Term)
	terminal, err := pty.StartWithSize(cmd, size(request.Window))
	if err != nil {
		return err
	}
	go func() { _, _ = io.Copy(terminal, s) }()
	go func() {
		for w := range resizes {
			_ = pty.Setsize(terminal, size(w))
		}
		_ = cmd.Process.Signal(syscall.SIGHUP) // The channel has closed.
		terminal.Close()
	}()
	_, _ = io.Copy(s, terminal)
	return cmd.Wait()
}
