package distro

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/remote"
	"orca-ctl.invalid/orca-ctl/hosts/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Host enters a distro through wsl.exe, run here or on an SSH host.
type Host struct {
	wsl.Name
	// label is the name as the user wrote it.
	label    string
	route    remote.Route
	deployer *deploy.Deployer
}

// New is the distro that name, parsed from label, stands for.
func New(label string, name wsl.Name, r remote.Route, d *deploy.Deployer) Host {
	return Host{Name: name, label: label, route: r, deployer: d}
}

// Key identifies the host.
func (k Host) Key() string { return k.route.KeyOf(k.Folded()) + k.deployer.FolderKey() }

// List returns the distros of the same machine. It starts none.
func (k Host) List(a *attempt.Attempt) ([]wsl.Distro, error) {
	machine, err := k.openWindows(a)
	if err != nil {
		return nil, err
	}
	defer machine.Close()
	defer machine.loggedIn()
	a.Guard(machine)
	return machine.distros(a)
}

// Connect starts the distro if need be, and a gateway in it.
func (k Host) Connect(a *attempt.Attempt) (io.ReadWriteCloser, error) {
	machine, err := k.openWindows(a)
	if err != nil {
		return nil, err
	}
	defer machine.loggedIn()
	return k.deployer.Serve(a, &distroCarrier{windowsMachine: machine, kind: k})
}

// distroCarrier carries each command over a run of wsl.exe.
type distroCarrier struct {
	*windowsMachine
	kind Host
	// kept is the gateway whose "keep" report has been answered, so that it is not answered twice.
	kept *pipe.Process
}

func (d *distroCarrier) Start(a *attempt.Attempt, words []string) (*pipe.Process, error) {
	name := d.kind.Name
	if name.Distro == "" || !wsl.ForUsers(name.Distro) {
		return nil, d.explain(a, "")
	}
	if a.Dialog.Unasked {
		if running, err := d.ask(a, wsl.ListRunning()); err != nil {
			return nil, err
		} else if !wsl.Lists(running, name.Distro) {
			return nil, wire.Errorf(wire.CodeHostUnreachable, "the distro %s has stopped; `orca-ctl ps %s` starts it again", name.Distro, plain.Quote(d.kind.label))
		}
	}
	token := rand.Text()
	argv, input := name.Piped(token, words)
	p, err := d.run(a, argv)
	if err != nil {
		return nil, err
	}
	a.Progress("starting " + name.Distro)
	// Write in the background, since this blocks if wsl.exe prints an error instead of reading. The read below reports
	// its exit.
	go func() { _, _ = io.WriteString(p.Stdin, input) }()
	r, err := p.Next(token)
	switch output := windowsOutput(p); {
	case r.Word == wsl.Entered:
		a.Await("the distro's shell", attempt.StartTimeout)
		return p, nil
	case err == nil, output != "" && r.Word == pipe.ReportEnded: // The system ssh reports wsl.exe's failure, -1, as its own.
		return nil, d.explain(a, output)
	}
	return nil, err
}

// explain says why the distro cannot be entered, given what wsl.exe has said.
func (d *distroCarrier) explain(a *attempt.Attempt, output string) error {
	name := d.kind.Name
	all, err := d.distros(a)
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(all, func(listed wsl.Distro) bool { return strings.EqualFold(listed.Name, name.Distro) }):
		return NoSuchDistro(name, all)
	case pipe.Mentions(output, "WSL_E_USER_NOT_FOUND", "getpwnam"):
		return wire.Errorf(wire.CodeBadConfig, "the distro %s has no user %s; name another, or none", name.Distro, name.User)
	}
	return wire.Errorf(wire.CodeHostUnreachable, "wsl.exe started no shell in %s%s; check that `wsl --distribution %[1]s` works", name.Distro, output)
}

// NoSuchDistro says which distros there are instead.
func NoSuchDistro(name wsl.Name, all []wsl.Distro) error {
	what := "there is no distro " + name.Distro
	if name.Distro == "" {
		what = "the default distro is not one to work in"
	} else if !wsl.ForUsers(name.Distro) {
		what = name.Distro + " is Docker Desktop's own"
	}
	if len(all) == 0 {
		return wire.Errorf(wire.CodeHostUnknown, "%s; install one with `wsl --install`", what)
	}
	var names []string
	for _, listed := range all {
		name.Distro = listed.Name
		names = append(names, name.String())
	}
	return wire.Errorf(wire.CodeHostUnknown, "%s; use one of: %s", what, strings.Join(names, ", "))
}

// Put leaves the upload to the shell, since SFTP would reach Windows' files.
func (*distroCarrier) Put(*attempt.Attempt, string, []byte) error { return errors.ErrUnsupported }

// StartKeeper answers a gateway's "keep" report, whose detail is its program and state folder in hex.
// The answer is why no keeper could be started, or empty. The gateway sees whether one arrives.
func (d *distroCarrier) StartKeeper(a *attempt.Attempt, gateway *pipe.Process, detail string) {
	if d.kept == gateway {
		return
	}
	d.kept = gateway
	var agent, state, why string
	_, err := fmt.Sscanf(detail, "%x %x", &agent, &state)
	if err == nil {
		err = d.kind.detachOnWindows(a, d.kind.Exec(agent, "keep", state))
	}
	if err != nil {
		why = plain.Brief(err.Error(), attempt.MaxQuoted)
	}
	a.Await("the agent to start", attempt.StartTimeout)
	_, _ = fmt.Fprintln(gateway.Stdin, why) // The next read reports a failure.
}
