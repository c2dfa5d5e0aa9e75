package hosts

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/private"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

var localPlatform = strings.Replace(runtime.GOOS+"/"+runtime.GOARCH, "windows/arm64", windowsPlatform, 1)

func (h *Host) connectLocal(a *attempt) (*link, error) {
	name, ok := h.agents.Names()[localPlatform]
	if !ok {
		return nil, h.unsupported(localPlatform)
	}
	program := filepath.Join(h.stateDir, "bin", name)
	a.progress("connecting")
	if link, err := h.serveLocal(a, program); err == nil || a.ctx.Err() != nil {
		return link, err
	}
	if err := h.installLocal(a, program); err != nil {
		return nil, deployError("install the agent", err)
	}
	link, err := h.serveLocal(a, program)
	if err != nil {
		return nil, wire.Errorf(wire.CodeDeployFailed, "start the agent: %v; check that programs may run from %s, or name another state folder", err, h.stateDir)
	}
	return link, nil
}

func (h *Host) serveLocal(a *attempt, program string) (*link, error) {
	a.await("the agent to start", startTimeout)
	home := shell.Shell{Env: h.shell.Env, Dir: environ.Home(h.shell.Env)}
	// Only the gateway is killed: what it started must outlive it.
	gateway, err := startChild(home, func(cmd *spawn.Cmd) { cmd.Mode = spawn.Detached }, program, "serve", h.stateDir)
	if err != nil {
		return nil, err
	}
	keep := a.guard(gateway)
	r, err := gateway.next(rand.Text())
	if keep() && r.word == reportServing {
		return &link{gateway: &gateway.process, carrier: gateway}, nil
	}
	gateway.Close()
	if err == nil {
		err = errors.New(r.detail)
	}
	return nil, err
}

func (h *Host) installLocal(a *attempt, program string) error {
	agent, err := h.loadAgent(a, localPlatform)
	if err != nil {
		return err
	}
	a.progress("installing agent")
	content, err := agent.Unpack()
	if err != nil {
		return err
	}
	if err := private.MkdirAll(filepath.Dir(program)); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(program), uploadPrefix+rand.Text())
	defer os.Remove(temp)
	if err := shell.WriteProgram(temp, content); err != nil {
		return err
	}
	return replaceProgram(temp, program, os.Rename, os.Remove)
}

// deployError gives a code to a failure on this machine.
func deployError(step string, err error) error {
	if _, coded := errors.AsType[*wire.Error](err); coded {
		return err
	}
	if disk.Full(err) {
		return wire.Errorf(wire.CodeDiskFull, "%s: %v; free some space on this machine", step, err)
	}
	return wire.Errorf(wire.CodeDeployFailed, "%s: %v", step, err)
}

type localKind struct{ *Host }

func (h *Host) resolveLocal(origin Origin) error {
	if h.stateDir == "" {
		h.stateDir = filepath.Clean(origin.Local)
	} else if !filepath.IsAbs(h.stateDir) {
		h.stateDir = filepath.Join(environ.Home(h.shell.Env), h.stateDir)
	}
	if !filepath.IsAbs(h.stateDir) {
		return wire.Errorf(wire.CodeBadConfig, "the state folder of local is not an absolute path; set HOME, or name one")
	}
	return nil
}

func (k localKind) key() string { return "local:" + k.stateDir }

func (k localKind) connect(a *attempt) (io.ReadWriteCloser, error) { return k.connectLocal(a) }
