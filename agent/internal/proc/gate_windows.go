package proc

import (
	"errors"
	"fmt"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

var (
	// reaper is what Reap was given.
	reaper func(Exit)
	// lastJob stays open after its root has ended, so that Family.End finds it.
	lastJob spawn.Job
)

// Gated is a child that has a pid and start time, but runs nothing until it is opened. If its parent dies first, it
// exits. So no provider ever runs unrecorded.
type Gated struct {
	Identity
	held  *spawn.Held
	bound bool
}

// StartGated makes the program's process, suspended, and closes the child's ends of its pipes.
func StartGated(start Start) (*Gated, error) {
	child := &Gated{bound: start.Bound}
	var err error
	child.held, err = spawn.Hold{
		Path: start.Program.Path, Args: start.Program.Args, Env: start.Program.Env,
		Dir: start.Dir, Pipes: start.Pipes, Terminal: start.Terminal,
		JobName: func(process windows.Handle) (_ string, err error) {
			child.Identity, err = identityOf(process)
			return child.jobName(), err
		},
	}.Start()
	for _, pipe := range start.Pipes {
		pipe.Close()
	}
	if err != nil {
		return nil, wire.Errorf(wire.CodeStartFailed, "%v", ExecError(start.Program.Path, err))
	}
	lastJob.Close()
	lastJob = child.held.Job
	return child, nil
}

// Open lets the program run that StartGated was given. If that fails, the child exits.
func (g *Gated) Open(Program) error {
	err := g.held.Release(g.bound)
	if err != nil {
		_ = g.held.Job.Kill()
	}
	go g.collect()
	return err
}

// Abandon ends a child that was not opened.
func (g *Gated) Abandon() {
	_ = g.held.Job.Kill()
	go g.collect()
}

func (g *Gated) collect() {
	var code uint32
	_, _ = windows.WaitForSingleObject(g.held.Process, windows.INFINITE)
	_ = windows.GetExitCodeProcess(g.held.Process, &code)
	_ = windows.CloseHandle(g.held.Process)
	exit := Exit{PID: g.PID, Code: int(code), How: fmt.Sprintf("exited with code %d", code)}
	const firstFault = 0xC0000000
	if code >= firstFault {
		exit.How = fmt.Sprintf("ended with status 0x%X", code)
	}
	reaper(exit)
}

// Reap sets the callback for the exit of every Gated child. It must be called before the first is started.
func Reap(ended func(Exit)) { reaper = ended }

// Gate has no use here, where a child is made suspended.
func Gate() int { return cannotRun }

// ExecError says in a user's words why a program that exists would not run.
func ExecError(path string, err error) error {
	if errors.Is(err, windows.ERROR_BAD_EXE_FORMAT) || errors.Is(err, windows.ERROR_EXE_MACHINE_TYPE_MISMATCH) {
		return fmt.Errorf("%s is not a program for this machine's processor; install the right build", path)
	}
	return fmt.Errorf("run %s: %w", path, err)
}
