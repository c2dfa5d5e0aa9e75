//go:build unix

package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/limits"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// The gate's descriptors, after the standard three.
const (
	orderFD   = 3
	failureFD = 4
)

// Gated is a child that has a pid and start time, but runs nothing until it is opened. If its parent dies first, it
// exits. So no provider ever runs unrecorded.
type Gated struct {
	Identity
	order   *os.File
	failure *os.File
}

// StartGated starts a child in a session of its own, and closes its ends of
// the pipes or terminal. The child is collected by Reap.
func StartGated(start Start) (*Gated, error) {
	stdio := start.Pipes
	if start.Terminal != nil {
		stdio = [3]*os.File{start.Terminal, start.Terminal, start.Terminal}
	}
	defer func() {
		for _, file := range stdio {
			file.Close()
		}
	}()
	orderIn, order, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer orderIn.Close()
	failure, failureOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, order.Close())
	}
	defer failureOut.Close()
	child := &Gated{order: order, failure: failure}
	cmd := spawn.Command(context.Background(), start.Agent, "gate")
	cmd.Mode, cmd.Dir, cmd.Env, cmd.SysProcAttr = spawn.Isolated, start.Dir, []string{}, &syscall.SysProcAttr{Setctty: start.Terminal != nil}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdio[0], stdio[1], stdio[2], []*os.File{orderIn, failureOut}
	if err = cmd.Start(); err == nil {
		child.Identity, err = Identify(cmd.Process.Pid)
		_ = cmd.Process.Release()
	}
	if err != nil {
		child.Abandon()
		return nil, err
	}
	return child, nil
}

// Open turns the child into the program. If that fails, the child exits.
func (g *Gated) Open(program Program) error {
	defer g.Abandon()
	if err := json.NewEncoder(g.order).Encode(program); err != nil {
		return err
	}
	failure, err := io.ReadAll(g.failure)
	if len(failure) > 0 {
		return errors.New(string(failure))
	}
	return err
}

// Abandon lets a child that was not opened exit.
func (g *Gated) Abandon() {
	g.order.Close()
	g.failure.Close()
}

// Gate is the child's side. It returns, with an exit code, only if nothing was run.
func Gate() int {
	syscall.CloseOnExec(orderFD)
	syscall.CloseOnExec(failureFD)
	// A shell ignores these signals inside $(...), and Go leaves them ignored. Catch them, because exec resets a caught
	// signal to its default, and Ctrl-Z then works in the session.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	var program Program
	if json.NewDecoder(os.NewFile(orderFD, "order")).Decode(&program) != nil {
		return cannotRun
	}
	limits.Apply(program.Limits)
	err := spawn.Replace(program.Path, program.Args, program.Env)
	fmt.Fprint(os.NewFile(failureFD, "failure"), ExecError(program.Path, err))
	return cannotRun
}

// ExecError says in a user's words why a program that exists would not run.
func ExecError(path string, err error) error {
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%s is not a program for this machine's processor; install the right build", path)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%s needs an interpreter or a C library that this machine lacks; install the right build", path)
	}
	return fmt.Errorf("run %s: %w", path, err)
}

// Reap collects every child of this process, adopted ones too, for as long as it lives.
func Reap(ended func(Exit)) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGCHLD)
	go func() {
		for range changed {
			for {
				var status syscall.WaitStatus
				pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
				if pid <= 0 {
					break
				}
				ended(exitOf(pid, status))
			}
		}
	}()
}

func exitOf(pid int, status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{PID: pid, Code: 128 + int(status.Signal()), How: "was killed by " + unix.SignalName(status.Signal())}
	}
	return Exit{PID: pid, Code: status.ExitStatus(), How: fmt.Sprintf("exited with code %d", status.ExitStatus())}
}
