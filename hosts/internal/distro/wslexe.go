package distro

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Timeout bounds each run of wsl.exe up to its answer. It allows for starting WSL's virtual machine, and systemd in it.
var Timeout = 45 * time.Second

// windowsMachine runs programs on the Windows machine that has a distro: this one, or an SSH host.
type windowsMachine struct {
	pipe.Carrier
	host     Host
	loggedIn func()
}

func (k Host) openWindows(a *attempt.Attempt) (*windowsMachine, error) {
	conn, loggedIn, err := k.route.Open(a)
	return &windowsMachine{conn, k, loggedIn}, err
}

// localArgv returns argv with the path of its program on this machine.
func (k Host) localArgv(argv []string) ([]string, error) {
	path := k.route.Shell.Find(argv[0])
	if path == "" {
		return nil, wire.Errorf(wire.CodeUnsupported, "there is no %s on this machine's PATH; for a distro on another machine, use wsl:DISTRO@HOST", argv[0])
	}
	return append([]string{path}, argv[1:]...), nil
}

// run starts a program, and the deadline for its answer.
func (w *windowsMachine) run(a *attempt.Attempt, argv []string) (p *pipe.Process, err error) {
	program := argv[0]
	if w.host.route.Server == nil {
		if argv, err = w.host.localArgv(argv); err != nil {
			return nil, err
		}
	}
	if p, err = w.Start(a, argv); err == nil {
		a.AwaitOr(program+" to answer", Timeout, "if WSL stays stuck, `wsl --shutdown` restarts it, and ends every session in it")
	}
	return p, err
}

// ask runs a program to its end, and gives its output.
func (w *windowsMachine) ask(a *attempt.Attempt, argv []string) (string, error) {
	p, err := w.run(a, argv)
	if err != nil {
		return "", err
	}
	output, _ := io.ReadAll(io.LimitReader(p.Stdout, attempt.MaxStartupOutput)) // The exit status reports a failure.
	p.Noise.Add(output)
	p.Reported = len(output) > 0
	how, err := p.Wait()
	if err == nil && how != "exit status 0" {
		err = wire.Errorf(wire.CodeHostUnknown, "%s failed with %s%s", argv[0], how, windowsOutput(p))
	}
	return wsl.Decode(output), err
}

func (w *windowsMachine) distros(a *attempt.Attempt) ([]wsl.Distro, error) {
	output, err := w.ask(a, wsl.List())
	if wire.CodeOf(err) == wire.CodeHostUnknown {
		err = wire.Errorf(wire.CodeHostUnknown, "%v; check that `wsl --list` works on that machine", err)
	}
	return wsl.Distros(output), err
}

// windowsOutput is what a Windows program has printed, as the end of a message.
func windowsOutput(p *pipe.Process) string {
	var words pipe.Tail
	words.Add([]byte(strings.TrimSpace(wsl.Decode([]byte(p.Noise.String())))))
	if words.Quote() == "" {
		words.Add([]byte(wsl.Decode([]byte(p.Stderr.String()))))
	}
	return words.Quote()
}

// detachOnWindows starts a program that outlives the link and this process.
func (k Host) detachOnWindows(a *attempt.Attempt, argv []string) error {
	if k.route.Server == nil {
		argv, err := k.localArgv(argv)
		if err != nil {
			return err
		}
		cmd := spawn.Command(context.Background(), argv[0], argv[1:]...)
		cmd.Mode, cmd.Console, cmd.Dir, cmd.Env = spawn.Detached, true, "/", k.route.Shell.Env
		if err = cmd.Start(); err == nil {
			go func() { _ = cmd.Wait() }()
		}
		return err
	}
	// Windows' sshd ends all that a channel has started. This takes a login of its own, since the link may be the system ssh's.
	machine, err := k.openWindows(a)
	if err != nil {
		return err
	}
	defer machine.Close()
	defer machine.loggedIn()
	defer a.Guard(machine)()
	if _, err := machine.ask(a, wsl.ThroughWMI(argv)); err != nil {
		return errors.New("WMI did not start wsl.exe: " + plain.Line(err.Error()))
	}
	return nil
}
