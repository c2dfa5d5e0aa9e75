package sshhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// bootTimeout allows for many hosts starting on a busy machine.
const bootTimeout = time.Minute

// A power switches a set of namespaces on and off.
type power interface {
	on() (initPID int, err error)
	off() error
	freeze(frozen bool) error
}

// An isolated machine is reached through the namespaces of its first process.
// Inside, the SSH server and the model API have the same addresses as the
// relay and the model API outside, so one configuration serves on both sides.
type isolated struct {
	power
	host *Host
	api  net.Listener

	mu  sync.Mutex
	pid int // Zero while halted.
}

func newIsolated(ctx context.Context, h *Host) (machine, error) {
	root, err := buildRoot(ctx, h.opts.Kind)
	if err != nil {
		return nil, err
	}
	mounts, err := h.prepareFiles(ctx)
	if err != nil {
		return nil, err
	}
	m := &isolated{host: h}
	if h.opts.Kind == Container || h.opts.Kind == Systemd {
		m.power, err = newContainer(h, root, mounts)
	} else {
		m.power = &namespace{host: h, root: root, mounts: mounts}
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (m *isolated) boot() error {
	pid, err := m.on()
	if err != nil {
		return unavailable(err)
	}
	m.setInit(pid)
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		err := m.greet()
		if err == nil {
			break
		}
		if errors.Is(err, os.ErrNotExist) || time.Since(began) > bootTimeout {
			return fmt.Errorf("wait for the SSH server: %w\n%s", err, m.host.log())
		}
	}
	api := m.host.opts.API
	if api == nil {
		return nil
	}
	return m.inNetwork(func() (err error) {
		if m.api, err = net.Listen("tcp", strings.TrimPrefix(api.URL, "http://")); err == nil {
			api.Serve(m.api)
		}
		return err
	})
}

func (m *isolated) greet() error {
	conn, err := m.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(bootTimeout))
	_, err = io.ReadFull(conn, make([]byte, len("SSH-")))
	return err
}

func (m *isolated) halt() error {
	m.setInit(0)
	if m.api != nil {
		m.api.Close()
	}
	return m.off()
}

func (m *isolated) setInit(pid int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pid = pid
}

func (m *isolated) init() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strconv.Itoa(m.pid)
}

func (m *isolated) dial() (conn net.Conn, err error) {
	err = m.inNetwork(func() error {
		conn, err = net.Dial("tcp", m.host.Relay.Addr().String())
		return err
	})
	return conn, err
}

func (m *isolated) inNetwork(f func() error) error {
	inside, err := os.Open("/proc/" + m.init() + "/ns/net")
	if err != nil {
		return fmt.Errorf("the host is down: %w", err)
	}
	defer inside.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outside, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return err
	}
	defer outside.Close()
	if err := unix.Setns(int(inside.Fd()), unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("enter the host's network: %w", err)
	}
	defer func() {
		if err := unix.Setns(int(outside.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(fmt.Sprint("leave the host's network: ", err))
		}
	}()
	return f()
}

func (m *isolated) command(root bool, script string) *exec.Cmd {
	id, user, home := strconv.Itoa(devID), User, devHome
	if root {
		id, user, home = "0", "root", "/root"
	}
	cmd := exec.Command("nsenter", "--target", m.init(), "--mount", "--uts", "--ipc", "--net", "--pid",
		"--setuid", id, "--setgid", id, "/bin/sh", "-c", "cd || exit\n"+script)
	cmd.Env = []string{"HOME=" + home, "USER=" + user, "PATH=" + systemPath}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (m *isolated) processes() ([]Process, error) {
	return scan("/proc/"+m.init()+"/root/proc", func(dir string) bool {
		return strings.Contains(procFile(dir, "status"), fmt.Sprintf("\nUid:\t%d\t", devID))
	})
}
