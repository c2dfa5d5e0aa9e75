package remote

import (
	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Route is where the programs that lead to a host are run: on an SSH server, or on this machine if there is none.
type Route struct {
	Shell  shell.Shell
	Server *sshdial.Server
}

// Open returns a carrier of commands. Call loggedIn once it has no more to start.
func (r Route) Open(a *attempt.Attempt) (_ pipe.Carrier, loggedIn func(), _ error) {
	if r.Server == nil {
		return &localCommand{shell: r.Shell}, func() {}, nil
	}
	return r.Server.Open(a)
}

// KeyOf identifies what is entered from here.
func (r Route) KeyOf(entry string) string {
	if r.Server == nil {
		return entry
	}
	return entry + " on " + r.Server.Key()
}

// localCommand carries each command over a run of a program on this machine.
type localCommand struct {
	shell shell.Shell
	pipe.SingleChild
}

func (c *localCommand) Start(a *attempt.Attempt, words []string) (*pipe.Process, error) {
	a.Progress("connecting")
	if _, err := a.Enter(slots.Processors()); err != nil { // The slot is not freed, and expires by itself.
		return nil, err
	}
	a.Await("the host's command to start a shell", attempt.LoginTimeout)
	run, err := c.Replace(func() (*pipe.Child, error) { return pipe.StartChild(c.shell, nil, words[0], words[1:]...) })
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "run the host's command: %v", err)
	}
	return &run.Process, nil
}
