package hosts

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents/pack"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

//go:embed start.sh
var startScript string

// scriptStart does nothing in sh. To cmd.exe, which knows no single quotes, it makes the rest of the line a remark.
const scriptStart = ": || rem ; "

// carrier runs commands, over SSH or here. Close ends them all at once.
type carrier interface {
	io.Closer
	start(a *attempt, words []string) (*process, error)
	// put writes content into an existing file, beside a running command.
	put(a *attempt, path string, content []byte) error
}

// errBrokenAgent marks an agent that was on the host and did not start.
var errBrokenAgent = errors.New("the agent did not start")

// serve takes the carrier over, and starts a gateway on it.
func (h *Host) serve(a *attempt, c carrier) (*link, error) {
	keep := a.guard(c)
	gateway, err := h.startAnyGateway(a, c)
	if !keep() {
		return nil, a.ctx.Err()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &link{gateway: gateway, carrier: c}, nil
}

// startGateway runs start.sh and does its bidding. One command does it all, so
// that a host with MaxSessions 1, or one that asks for a code at each login, needs no more.
func (h *Host) startGateway(a *attempt, c carrier, mode string) (*process, error) {
	token := rand.Text()
	p, err := c.start(a, h.startCommand(token, mode))
	if err != nil {
		return nil, err
	}
	var program string
	uploaded := false
	for {
		r, err := p.next(token)
		switch {
		case err != nil:
			return nil, err
		case r.word == reportServing:
			return p, nil
		case r.word == "starting" && program == "":
			a.await("the agent to start", startTimeout)
			program = plain.Line(r.detail)
		case r.word == "keep":
			if distro, ok := c.(*distro); ok {
				distro.keep(a, p, r.detail)
			}
		case r.word == "missing" && !uploaded:
			uploaded = true
			if err := h.upload(a, c, p, r.detail); err != nil {
				return nil, err
			}
		case r.word == reportEnded && !p.reported && h.command != "":
			return nil, h.commandFailure(r.detail)
		case r.word == reportEnded && !p.reported:
			return nil, &shellFailure{h.refusal(r, "", false)}
		case r.word == reportEnded && program != "" && !uploaded && mode == "":
			return nil, errBrokenAgent
		default:
			return nil, h.refusal(r, program, uploaded)
		}
	}
}

func (h *Host) startCommand(token, mode string) []string {
	var script, names strings.Builder
	script.WriteString(scriptStart)
	for line := range strings.Lines(startScript) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			script.WriteString(line + " ")
		}
	}
	for platform, name := range h.agents.Names() {
		fmt.Fprintf(&names, " %s=%s", platform, name)
	}
	return h.shellWords("-c", script.String(), "orca-ctl", token, h.stateDir, mode, names.String())
}

// refusal explains the report that start.sh ended with.
func (h *Host) refusal(r report, program string, uploaded bool) error {
	const nameOne = "set state_dir under [hosts.NAME] in config.toml to a state folder of yours that allows writing and running programs"
	detail := plain.Brief(r.detail, 3*maxQuoted)
	switch {
	case r.word == "unsupported" && detail == "":
		return wire.Errorf(wire.CodeDeployFailed, "find the host's platform: uname did not run; correct the PATH that the login shell's start-up files set")
	case r.word == "unsupported":
		return h.unsupported(detail)
	case r.word == "terminal":
		return wire.Errorf(wire.CodeBadConfig, "start a shell: it was given a terminal, which alters what passes through; remove -t from the host's command, or the wrapper that adds one")
	case r.word == "deaf":
		return wire.Errorf(wire.CodeBadConfig, "upload the agent: the shell on the host gets no input; add -i to the host's command, or mend the start-up file or wrapper that takes the input")
	case r.word == "full":
		return wire.Errorf(wire.CodeDiskFull, "deploy the agent: %s; free some space on the host, or name a state folder on another disk", detail)
	case r.word == "folder":
		return wire.Errorf(wire.CodeDeployFailed, "find a folder for the agent: %s %s", detail, nameOne)
	case program != "":
		return wire.Errorf(wire.CodeDeployFailed, "start %s: %s; check that the host lets this user run programs there, or %s", program, detail, nameOne)
	case uploaded:
		return wire.Errorf(wire.CodeDeployFailed, "install the agent: %s; try again, or %s", detail, nameOne)
	}
	return wire.Errorf(wire.CodeDeployFailed, "run /bin/sh: %s; the account needs a Unix shell that runs commands, with no ForceCommand or restricted key in the way", detail)
}

func (h *Host) unsupported(platform string) error {
	have := strings.Join(slices.Sorted(maps.Keys(h.agents.Names())), ", ")
	return wire.Errorf(wire.CodeUnsupported, "the host runs %s, and this orca-ctl has agents only for: %s", platform, have)
}

func (h *Host) loadAgent(a *attempt, platform string) (*pack.Agent, error) {
	if _, ok := h.agents.Names()[platform]; !ok {
		return nil, h.unsupported(plain.Line(platform))
	}
	a.await("the agent to compile", compileTimeout)
	return h.agents.Load(a.ctx, platform, func() { a.progress("compiling agent for " + platform) })
}

// upload answers a "missing" report, whose detail is PLATFORM FORM PATH.
func (h *Host) upload(a *attempt, c carrier, script *process, detail string) error {
	platform, rest, _ := strings.Cut(detail, " ")
	form, path, _ := strings.Cut(rest, " ")
	agent, err := h.loadAgent(a, platform)
	if err != nil {
		return deployError("prepare the agent", err)
	}
	content := agent.Gzip
	if form != "gzip" {
		if content, err = agent.Unpack(); err != nil {
			return deployError("unpack the agent", err)
		}
	}
	crash.At(crash.DeployAsked)
	a.uploaded(0, len(content))
	// Whatever ails SFTP (none there, a banner in its stream, a chroot, MaxSessions 1),
	// the shell either gets round it or explains it better. Behind a command, SFTP would reach the wrong files.
	via, stream := "file", []byte(nil)
	if h.command != "" || c.put(a, path, content) != nil {
		via, stream = "stream", content
	}
	crash.At(crash.DeployPut)
	// A failed write means that the script or the link has ended. The next read tells which.
	_, err = fmt.Fprintf(script.stdin, "%s %d %d %s\n", via, len(content), agent.Size, agent.Sum)
	for sent := 0; err == nil && sent < len(stream); {
		piece := stream[sent:min(sent+uploadPiece, len(stream))]
		if _, err = script.stdin.Write(piece); err == nil {
			sent += len(piece)
			a.uploaded(sent, len(stream))
		}
	}
	crash.At(crash.DeploySent)
	a.await("the host to install the agent", installTimeout)
	return nil
}

func (a *attempt) uploaded(sent, total int) {
	a.await("the agent's upload to advance", stallTimeout)
	a.progress(fmt.Sprintf("uploading agent %d%%", sent*10/total*10))
}

// startAnyGateway starts a gateway in the way that the host's system needs.
func (h *Host) startAnyGateway(a *attempt, c carrier) (gateway *process, err error) {
	server, overSSH := c.(sshCarrier)
	if overSSH && server.onWindows(a, false) {
		return h.startWindowsGateway(a, server)
	}
	gateway, err = h.startGateway(a, c, "")
	switch _, noShell := errors.AsType[*shellFailure](err); {
	case errors.Is(err, errBrokenAgent):
		return h.startGateway(a, c, "replace")
	case noShell && overSSH && server.onWindows(a, true):
		return h.startWindowsGateway(a, server)
	}
	return gateway, err
}

// shellFailure is the end of start.sh before its first word, as on a host that has no sh.
type shellFailure struct{ error }

func (s *shellFailure) Unwrap() error { return s.error }

// replaceProgram renames temp to program. On Windows a program that runs cannot be replaced, but can be moved aside.
func replaceProgram(temp, program string, rename func(from, to string) error, remove func(string) error) error {
	err := rename(temp, program)
	if aside := temp + "-old"; err != nil && rename(program, aside) == nil {
		err = rename(temp, program)
		_ = remove(aside) // If it still runs, a later upload removes it.
	}
	return err
}
