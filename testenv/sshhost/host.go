//go:build unix

// Package sshhost starts throwaway SSH hosts, each behind its own faulty link.
// All but Embedded need Linux and root, run a real SSH server, and have a
// network of their own in which only the model API answers. Such a host powers
// off when the process that started it dies, and a later start sweeps it up.
//
// It is test support, with no compatibility promise.
package sshhost

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/relay"
)

// A Kind is a way to run a host.
type Kind int

const (
	// Container is Debian with OpenSSH, git, procps, tmux, vim and less, under podman or docker.
	Container Kind = iota
	// Namespace is the same system without an engine. It starts faster, and each boot has a new boot id.
	Namespace
	// BusyBox is a namespace host with dropbear, and without SFTP, git or bash.
	BusyBox
	// Embedded is an SSH server inside this process. It runs commands as the
	// caller, on this machine, with a fresh home and nothing of its environment.
	Embedded
	// Systemd is Debian with OpenSSH, procps and logind, under podman. Logging out kills a session's processes.
	Systemd
)

func (k Kind) String() string {
	return [...]string{"container", "namespace", "busybox", "embedded", "systemd"}[k]
}

// User is the unprivileged account on every host.
const User = "dev"

// Options describe a host. The zero value is a container without providers.
type Options struct {
	Kind Kind
	Name string // Alias and hostname. The default is unique.

	// API installs the providers, with PATH and this API's variables set only by ~/.profile.
	API       *modelapi.Server
	Providers []string        // Those that must be fetched. The default is all.
	Login     providers.Login // How they authenticate, if not by default.
	Trusted   []string        // Folders besides the home in which their TUIs ask no question.

	Env []string // Further NAME=value pairs for the commands of an Embedded host.

	// These do not apply to Embedded.
	SSHDConfig []string // Lines for OpenSSH, which win over the defaults.
	Mounts     []Mount
	Tmpfs      map[string]int // Sizes in bytes of dev's own file systems, by path. A reboot empties them.
	Disk       string         // A folder in the home that is a file system of its own, which outlasts reboots. See FillDisk.
	PowerCuts  bool           // Disk is ext4 on a loop device. See PowerCut.
	NoExecHome bool
	ShareHome  *Host // Use that host's home, as over NFS. Give both the same API.
}

// A Mount shows a file or folder of this machine on the host.
type Mount struct {
	Source, Target   string
	ReadOnly, NoExec bool
}

// A Host is running until Close. Its fields are for reading.
type Host struct {
	Name       string
	Home       string // dev's home as the host sees it.
	HomeOnDisk string // The same folder as this process sees it.
	Config     string // An SSH config file that holds Stanza.
	Key        string // The client's private key file.
	KnownHosts string
	Relay      *relay.Relay

	opts    Options
	addr    *net.TCPAddr
	hostKey ssh.PublicKey
	dir     string
	owner   *os.File // Locked for as long as the host is wanted.
	machine machine
	close   sync.Once
}

// A machine is what runs the SSH server.
type machine interface {
	boot() error
	halt() error
	freeze(frozen bool) error
	dial() (net.Conn, error)
	command(root bool, script string) *exec.Cmd
	inNetwork(f func() error) error
	processes() ([]Process, error)
}

// ErrUnavailable marks the errors that mean this machine cannot run such a host.
var ErrUnavailable = errors.New("unavailable")

func unavailable(err error) error { return fmt.Errorf("%w: %w", ErrUnavailable, err) }

// Start is New for a test, which is left out if the host is unavailable. The
// host is closed at the end of the test.
func Start(t testing.TB, opts Options) *Host {
	t.Helper()
	need.Integration(t)
	h, err := New(t.Context(), opts)
	if errors.Is(err, ErrUnavailable) {
		need.Missing(t, opts.Kind.String()+" host", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("SSH server of %s:\n%s", h.Name, h.log())
		}
		if err := h.Close(); err != nil {
			t.Error(err)
		}
	})
	return h
}

// New returns a host that accepts logins, fetching and building what it must.
func New(ctx context.Context, opts Options) (*Host, error) {
	h := &Host{opts: opts}
	if err := h.start(ctx); err != nil {
		return nil, fmt.Errorf("start %v host: %w", opts.Kind, errors.Join(err, h.Close()))
	}
	return h, nil
}

func (h *Host) start(ctx context.Context) (err error) {
	if err := h.claimFolder(); err != nil {
		return err
	}
	ready := make(chan struct{})
	defer close(ready)
	h.Relay, err = relay.New(func() (net.Conn, error) {
		if <-ready; h.machine == nil {
			return nil, net.ErrClosed
		}
		return h.machine.dial()
	})
	if err != nil {
		return err
	}
	if err := h.writeKeys(); err != nil {
		return err
	}
	build := newIsolated
	if h.opts.Kind == Embedded {
		build = newEmbedded
	}
	if h.machine, err = build(ctx, h); err != nil {
		return err
	}
	return h.machine.boot()
}

// Close ends every process of the host and removes all its files.
func (h *Host) Close() (err error) {
	h.close.Do(func() {
		if h.Relay != nil {
			h.Relay.Close()
		}
		if h.machine != nil {
			err = h.machine.halt()
		}
		if h.owner != nil {
			err = errors.Join(err, remove(h.dir), h.owner.Close())
		}
	})
	return err
}

// Reboot cuts the power and returns once logins work again. Files and the
// host's key stay. On Embedded it only kills the connections and processes.
func (h *Host) Reboot() error {
	if err := h.machine.halt(); err != nil {
		return err
	}
	return h.machine.boot()
}

// Freeze stops every process. TCP still connects. Embedded cannot.
func (h *Host) Freeze() error { return h.machine.freeze(true) }

// Thaw undoes Freeze.
func (h *Host) Thaw() error { return h.machine.freeze(false) }

// Command runs a shell script as dev in the home, bypassing SSH. Like a
// command over SSH, it has not read ~/.profile.
func (h *Host) Command(script string) *exec.Cmd { return h.machine.command(false, script) }

// RootCommand is Command as root. It fails on Embedded.
func (h *Host) RootCommand(script string) *exec.Cmd { return h.machine.command(true, script) }

// Run returns the trimmed output of Command, which must succeed.
func (h *Host) Run(t testing.TB, script string) string {
	t.Helper()
	return mustRun(t, h.Command(script))
}

// RunRoot is Run as root.
func (h *Host) RunRoot(t testing.TB, script string) string {
	t.Helper()
	return mustRun(t, h.RootCommand(script))
}

// InNetwork runs f in the host's network, where Config leads straight to the
// SSH server, with no relay. That holds for the sockets that f's own goroutine
// opens, and for the processes it starts and their children. Embedded cannot.
func (h *Host) InNetwork(f func() error) error { return h.machine.inNetwork(f) }

// Engine is the command line of the engine that runs a Container, and the container's name.
func (h *Host) Engine() (command, container string) {
	name, _ := os.ReadFile(h.path("engine"))
	cmd := engine(name).command()
	return strings.Join(append([]string{cmd.Path}, cmd.Args[1:]...), " "), filepath.Base(h.dir)
}

// Processes lists dev's processes, without zombies.
func (h *Host) Processes() ([]Process, error) { return h.machine.processes() }

func (h *Host) path(parts ...string) string { return filepath.Join(h.dir, filepath.Join(parts...)) }

func (h *Host) log() string {
	data, _ := os.ReadFile(h.path("shared", "log"))
	return strings.TrimSpace(string(data))
}

func mustRun(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := output(cmd)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(string(out)+stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

func run(cmd *exec.Cmd) error {
	_, err := output(cmd)
	return err
}
