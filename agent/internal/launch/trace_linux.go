package launch

import (
	"runtime"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// askAtExec returns the environment that the start-up files pass to a program that takes no
// commands, such as tmux. The kernel stops a traced process there, before the program runs.
func (s shell) askAtExec(deadline time.Time) (answer, error) {
	runtime.LockOSThread() // The tracer is a thread.
	defer runtime.UnlockOSThread()
	cmd := s.command("")
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if cmd.Start() != nil {
		return answer{}, errNoReport // Tracing may be forbidden.
	}
	defer func() { _ = cmd.Process.Release() }()
	pid := cmd.Process.Pid
	timer := time.AfterFunc(time.Until(deadline), func() { _ = cmd.Kill() })
	defer timer.Stop()
	var env []string
	for execs := 0; ; {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err == syscall.EINTR {
			continue
		} else if err != nil || !status.Stopped() {
			break
		}
		signal := status.StopSignal()
		if signal == syscall.SIGTRAP {
			// The first exec is that of the shell itself.
			if signal, execs = 0, execs+1; execs == 2 {
				env = environ.Unset(proc.Environment(pid), agentVariable, nonceVariable, dirVariable, "")
				_ = cmd.Kill()
			}
		}
		_ = syscall.PtraceCont(pid, int(signal))
	}
	if len(env) == 0 {
		return answer{}, errNoReport
	}
	return answer{started: report{Env: env}, prompt: report{Env: env}, handedOver: true}, nil
}
