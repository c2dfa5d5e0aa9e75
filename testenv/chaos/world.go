//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

const (
	// diskFolder is a file system of its own, which fills up and loses power.
	diskFolder  = "/home/" + sshhost.User + "/.local"
	stateFolder = diskFolder + "/state/orca-ctl"
	// sessionPrefix starts a session's name, which is also that of its folder in every home.
	sessionPrefix = "job"
	// journalCap is the smallest that journal_mb can set. Only a soak reaches it.
	journalCap = 1 << 20
	// pollInterval is the pause between checks of a condition that has no notification.
	pollInterval = 20 * time.Millisecond
)

// A world is hosts, and users who each have a controller.
type world struct {
	programs Programs
	dir      string
	hosts    []*host
	users    []*user
}

type host struct {
	*sshhost.Host
	// api is set if its providers are the real ones.
	api *modelapi.Server
	// up is locked for writing during a reboot.
	up sync.RWMutex
	// Each mutex is held by the fault that affects that part of the host.
	link, power, disk sync.Mutex
	// These count the commands that succeeded, the turns that readers saw end, and the refusals for a full disk.
	commands, turns, refusals atomic.Int64
}

// inState gives a path in the state folder, as this process sees it.
func (h *host) inState(parts ...string) string {
	return filepath.Join(h.DiskOnDisk(), strings.TrimPrefix(stateFolder, diskFolder), filepath.Join(parts...))
}

// whileUp keeps a reboot, during which the disk is not mounted, away from f.
func (h *host) whileUp(f func() error) error {
	h.up.RLock()
	defer h.up.RUnlock()
	return f()
}

type user struct {
	*laptop.Laptop
	name    string
	client  *orca.Client
	runtime runtimes.Runtime

	// installing is held by a fault that depends on version, an index into the programs.
	installing sync.Mutex
	version    int
}

func newWorld(ctx context.Context, programs Programs, real bool, users int, hosts ...sshhost.Options) (w *world, err error) {
	w = &world{programs: programs}
	if w.dir, err = os.MkdirTemp("", "orca-chaos-"); err != nil {
		return nil, err
	}
	var stanzas []string
	for _, options := range hosts {
		h := new(host)
		options.Kind, options.Providers = sshhost.Namespace, []string{"claude", "codex"}
		if !real {
			options.Mounts = []sshhost.Mount{{Source: programs.StandIn, Target: "/usr/local/bin/claude", ReadOnly: true}}
		} else if h.api, err = modelapi.New(); err != nil {
			return nil, errors.Join(err, w.close())
		} else {
			h.api.Otherwise(scriptedReply)
			options.API = h.api
		}
		if h.Host, err = sshhost.New(ctx, options); err != nil {
			return nil, errors.Join(err, w.close())
		}
		w.hosts, stanzas = append(w.hosts, h), append(stanzas, h.Stanza())
	}
	for n := range users {
		if err := w.addUser(fmt.Sprint("laptop", n+1), stanzas); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

// scriptedReply makes the model do what the stand-in provider does for a prompt.
func scriptedReply(prompt string) (steps []modelapi.Step) {
	order, _ := standin.ParseOrder(prompt)
	switch order.Act {
	case standin.Ask:
		steps = append(steps, modelapi.Shell("touch "+order.ID))
	case standin.Spawn:
		steps = append(steps, modelapi.Shell("setsid --fork sleep 100000 >/dev/null 2>&1 </dev/null"))
	}
	for n := 1; n <= order.Words; n++ {
		steps = append(steps, modelapi.Pause(order.Pause), modelapi.Text(order.Word(n)))
	}
	return steps
}

func (w *world) addUser(name string, stanzas []string) (err error) {
	u, home := &user{name: name}, filepath.Join(w.dir, name)
	if u.Laptop, err = laptop.New(home, filepath.Join(home, "orca-ctl"), stanzas...); err != nil {
		return err
	}
	if err := u.install(w.programs.Controllers[0]); err != nil {
		return err
	}
	w.users = append(w.users, u)
	if len(w.users) > 1 {
		u.Env = environ.Set(u.Env, "PATH="+home) // Without an ssh to ask, a dial costs less.
	}
	config := fmt.Appendln(nil, "journal_mb =", journalCap>>20)
	if err := os.WriteFile(filepath.Join(u.State, "config.toml"), config, 0o600); err != nil {
		return err
	}
	options := orca.Options{Program: u.Program, Env: u.Env}
	if u.client, err = orca.New(options); err != nil {
		return err
	}
	u.runtime, err = runtimes.Open("orca", options)
	return err
}

func (w *world) close() error {
	var failures []error
	for _, u := range w.users {
		u.signal(unix.SIGKILL)
	}
	for _, h := range w.hosts {
		if failures = append(failures, h.Close()); h.api != nil {
			h.api.Close()
		}
	}
	return errors.Join(append(failures, os.RemoveAll(w.dir))...)
}

// makeFolder gives a session its folder on every host, so that a start on the wrong one would succeed.
func (w *world) makeFolder(session string) (err error) {
	for _, h := range w.hosts {
		path := filepath.Join(h.HomeOnDisk, session)
		err = errors.Join(err, os.Mkdir(path, 0o700), os.Chmod(path, 0o777))
	}
	return err
}

// install gives the user a program in a folder of their own, where its crash points are armed.
func (u *user) install(program string) error {
	if err := os.Link(program, u.Program+".new"); err != nil {
		return err
	}
	return os.Rename(u.Program+".new", u.Program)
}

func (u *user) endpoint() endpoint.Endpoint {
	return endpoint.Endpoint(filepath.Join(u.State, "controller", "controller"))
}

// controller is the pid of the user's controller, or zero.
func (u *user) controller() int {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var hello struct{ PID int }
	if conn, err := u.endpoint().Dial(ctx, &hello); err == nil {
		conn.Close()
	}
	return hello.PID
}

// signal signals the user's controller, and reports whether there was one.
func (u *user) signal(signal unix.Signal) bool {
	pid := u.controller()
	return pid > 0 && unix.Kill(pid, signal) == nil
}

// sleep waits for d or until ctx ends, and reports whether ctx is still active.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// until calls try repeatedly, and reports whether it succeeded within the timeout.
func until(ctx context.Context, timeout time.Duration, try func() bool) bool {
	for deadline := time.Now().Add(timeout); !try(); {
		if time.Now().After(deadline) || !sleep(ctx, pollInterval) {
			return false
		}
	}
	return true
}
