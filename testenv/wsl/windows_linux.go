package wsl

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/wsl/internal/talk"
)

// Windows is one machine. Its exported fields are for reading.
type Windows struct {
	// Env is what a program needs to be on this machine: a PATH with wsl.exe, and where the service listens.
	Env []string
	// Address is where the service listens, and Service the variable of Env that says so.
	Address, Service string
	// Drive is C:\ on this disk. Fill it before a distro starts. Its folder npm is on Windows' PATH.
	Drive string

	t                  testing.TB
	dir, root, program string
	secret             string
	closing            chan struct{}
	serving            sync.WaitGroup

	mu      sync.Mutex
	distros []*Distro // The default is first.
	calls   []string
	// resumed is closed unless the service hangs.
	resumed  chan struct{}
	wmiShut  bool
	finished bool
}

// Package is wsl.exe and powershell.exe. It builds for Windows too.
const Package = "orca-ctl.invalid/orca-ctl/testenv/wsl/program"

// programs gives the folder with wsl.exe and powershell.exe.
var programs = sync.OnceValues(func() (dir string, err error) {
	err = need.Locked("wsl-programs", func(path string) error {
		dir = path
		build := exec.Command("go", "build", "-buildvcs=false", "-o", filepath.Join(dir, "wsl.exe"), Package)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build the stand-in for wsl.exe: %w\n%s", err, output)
		}
		if err := os.Symlink("wsl.exe", filepath.Join(dir, "powershell.exe")); !errors.Is(err, os.ErrExist) {
			return err
		}
		return nil
	})
	return dir, err
})

// Start makes a machine with these distros, all stopped. The first is the default.
func Start(t testing.TB, distros ...string) *Windows {
	t.Helper()
	need.Integration(t)
	root, err := sshhost.DebianRoot(t.Context())
	if errors.Is(err, sshhost.ErrUnavailable) {
		need.Missing(t, "WSL stand-in", err)
	}
	w := &Windows{t: t, root: root, closing: make(chan struct{}), resumed: make(chan struct{})}
	w.check(err)
	close(w.resumed)
	bin, err := programs()
	w.check(err)
	tools, err := providers.Tools()
	w.check(err)
	w.dir, err = os.MkdirTemp("", "orca-wsl") //nolint:usetesting // A test's own folder may have a name that a mount's options cannot.
	w.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.check(err)
	w.Address, w.secret = listener.Addr().String(), rand.Text()
	w.program, w.Drive = filepath.Join(bin, "wsl.exe"), filepath.Join(w.dir, "c")
	w.Service = talk.Variable + "=" + w.Address + " " + w.secret
	w.Env = []string{"PATH=" + bin + ":" + tools, w.Service}
	t.Cleanup(func() { w.close(listener) })
	w.check(os.MkdirAll(filepath.Join(w.Drive, "npm"), 0o755))
	for i, name := range distros {
		d := &Distro{Name: name, MountRoot: "/mnt", windows: w, dir: filepath.Join(w.dir, fmt.Sprint(i))}
		d.Home = filepath.Join(d.dir, "home")
		w.check(errors.Join(os.MkdirAll(d.Home, 0o755), os.Chown(d.Home, devID, devID)))
		w.distros = append(w.distros, d)
	}
	w.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			w.serving.Go(func() { w.serve(conn) })
		}
	})
	return w
}

func (w *Windows) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *Windows) close(listener io.Closer) {
	listener.Close()
	close(w.closing)
	w.mu.Lock()
	w.finished = true
	for _, d := range w.distros {
		d.stop()
	}
	w.mu.Unlock()
	w.serving.Wait()
	w.check(os.RemoveAll(w.dir))
}

// Command prepares a run of wsl.exe.
func (w *Windows) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(w.program, args...)
	cmd.Env = slices.Clone(w.Env)
	return cmd
}

// Run returns the trimmed output of Command, which must succeed.
func (w *Windows) Run(args ...string) string {
	w.t.Helper()
	output, err := w.Command(args...).CombinedOutput()
	if err != nil {
		w.t.Fatalf("wsl.exe %q: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Distro finds a distro as WSL does, whatever the letter case, or gives nil.
func (w *Windows) Distro(name string) *Distro {
	w.mu.Lock()
	defer w.mu.Unlock()
	if at := slices.IndexFunc(w.distros, func(d *Distro) bool { return strings.EqualFold(d.Name, name) }); at >= 0 {
		return w.distros[at]
	}
	return nil
}

// Calls returns the arguments of every wsl.exe so far.
func (w *Windows) Calls() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.calls)
}

// Hang makes each new wsl.exe wait, as it does for a service that is stuck, until resume.
func (w *Windows) Hang() (resume func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	resumed := make(chan struct{})
	w.resumed = resumed
	return func() { close(resumed) }
}

// ShutWMI refuses to start processes through WMI, as Windows may for a user who is no administrator.
func (w *Windows) ShutWMI() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wmiShut = true
}
