package sshdial

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/cmdtext"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// proxy is a running ProxyCommand. It is often an ssh, with questions and refusals of its own.
type proxy struct {
	*pipe.Child
	askpass *askpass
	banner  *banner
}

// proxyTimeout allows for a login of the command's own.
func proxyTimeout(c *sshconfig.Config) time.Duration {
	return cmp.Or(time.Duration(c.Int("connecttimeout"))*time.Second, attempt.LoginTimeout)
}

func (s *Server) startProxy(a *attempt.Attempt, c *sshconfig.Config) (*RawConn, error) {
	a.Await("an answer through the ProxyCommand", proxyTimeout(c))
	askpass, err := listenAskpass(a, c.Route())
	if err != nil {
		return nil, attempt.LocalFailure("prepare for the ProxyCommand's questions", err)
	}
	argv, remedy := []string{cmp.Or(s.shell.Getenv("SHELL"), "/bin/sh"), "-c", "exec " + c.ProxyCommand()}, "check SHELL"
	if runtime.GOOS == "windows" { // Its ssh uses no shell either.
		argv, remedy = cmdtext.Argv(c.ProxyCommand(), s.shell.Env), "install its program, or correct your SSH config"
	}
	banner := &banner{attempt: a, config: c}
	run, err := pipe.StartChild(s.shell, func(cmd *spawn.Cmd) { askpass.offer(cmd); banner.watch(cmd) }, argv[0], argv[1:]...)
	if err != nil {
		askpass.close(false)
		return nil, wire.Errorf(wire.CodeBadConfig, "run the ProxyCommand: %v; %s", err, remedy)
	}
	return &RawConn{Reader: pipe.OutputUntilExit{Child: run}, Writer: run.Stdin, close: func() { run.Close() }, proxy: &proxy{run, askpass, banner}}, nil
}

// explain returns the reason that the ProxyCommand ended. Call it after Close.
func (p *proxy) explain() error {
	<-p.Exited
	if err := sshRefusal(&p.Stderr, p.askpass); err != nil {
		return fmt.Errorf("ProxyCommand: %w", err)
	}
	if code := p.State.ExitCode(); code == 126 || code == 127 {
		return wire.Errorf(wire.CodeBadConfig, "run the ProxyCommand%s; install its program, or correct your SSH config", p.Stderr.Quote())
	}
	return attempt.Unreachable("the ProxyCommand ended%s", p.Stderr.Quote())
}
