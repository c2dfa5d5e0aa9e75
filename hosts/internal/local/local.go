package local

import (
	"crypto/rand"
	"errors"
	"io"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// localKind is this machine.
type localKind struct {
	shell    shell.Shell
	deployer *deploy.Deployer
}

// New makes the deployer's state folder absolute. Without one it is defaultDir.
func New(sh shell.Shell, d *deploy.Deployer, defaultDir string) (localKind, error) {
	if d.StateDir == "" {
		d.StateDir = filepath.Clean(defaultDir)
	} else if !filepath.IsAbs(d.StateDir) {
		d.StateDir = filepath.Join(environ.Home(sh.Env), d.StateDir)
	}
	if !filepath.IsAbs(d.StateDir) {
		return localKind{}, wire.Errorf(wire.CodeBadConfig, "the state folder of local is not an absolute path; set HOME, or name one")
	}
	return localKind{shell: sh, deployer: d}, nil
}

// Key identifies the host.
func (k localKind) Key() string { return "local:" + k.deployer.StateDir }

// Connect starts a gateway, installing the agent if that fails.
func (k localKind) Connect(a *attempt.Attempt) (io.ReadWriteCloser, error) {
	name, ok := k.deployer.Agents.Names()[deploy.LocalPlatform]
	if !ok {
		return nil, k.deployer.Unsupported(deploy.LocalPlatform)
	}
	program := filepath.Join(k.deployer.StateDir, "bin", name)
	a.Progress("connecting")
	if link, err := k.startGateway(a, program); err == nil || a.Ctx.Err() != nil {
		return link, err
	}
	if err := k.deployer.InstallLocal(a, program); err != nil {
		return nil, attempt.LocalFailure("install the agent", err)
	}
	link, err := k.startGateway(a, program)
	if err != nil {
		return nil, wire.Errorf(wire.CodeDeployFailed, "start the agent: %v; check that programs may run from %s, or name another state folder", err, k.deployer.StateDir)
	}
	return link, nil
}

func (k localKind) startGateway(a *attempt.Attempt, program string) (*pipe.Link, error) {
	a.Await("the agent to start", attempt.StartTimeout)
	home := shell.Shell{Env: k.shell.Env, Dir: environ.Home(k.shell.Env)}
	// Only the gateway is killed: what it started must outlive it.
	gateway, err := pipe.StartChild(home, func(cmd *spawn.Cmd) { cmd.Mode = spawn.Detached }, program, "serve", k.deployer.StateDir)
	if err != nil {
		return nil, err
	}
	keep := a.Guard(gateway)
	r, err := gateway.Next(rand.Text())
	if keep() && r.Word == pipe.ReportServing {
		return &pipe.Link{Gateway: &gateway.Process, Carrier: gateway}, nil
	}
	gateway.Close()
	if err == nil {
		err = errors.New(r.Detail)
	}
	return nil, err
}
