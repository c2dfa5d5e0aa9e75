package deploy

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents"
	"orca-ctl.invalid/orca-ctl/hosts/internal/agents/pack"
	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

//go:embed start.sh
var startScript string

// Deployer puts the agent in one state folder, and starts it.
type Deployer struct {
	Agents agents.Set
	// StateDir is empty for the host's usual folder.
	StateDir string
	// Command, if set, is run through the carrier to enter the host.
	Command entryCommand
}

// entryCommand is a user's command that enters a host, such as a container.
type entryCommand interface {
	// ShellWords run a shell on the host with these arguments.
	ShellWords(args ...string) []string
	// Failure explains why the command ended before start.sh reported anything.
	Failure(detail string) error
}

// keeperStarter is a carrier whose host stops unless a process outside keeps it up, as a WSL distro does.
type keeperStarter interface {
	StartKeeper(a *attempt.Attempt, gateway *pipe.Process, detail string)
}

// FolderKey is the part of a host's key that names its state folder.
func (d *Deployer) FolderKey() string {
	if d.StateDir == "" {
		return ""
	}
	return " in " + d.StateDir
}

// errBrokenAgent marks an agent that was on the host and did not start.
var errBrokenAgent = errors.New("the agent did not start")

// Serve takes ownership of the carrier, and starts a gateway on it.
func (d *Deployer) Serve(a *attempt.Attempt, c pipe.Carrier) (*pipe.Link, error) {
	keep := a.Guard(c)
	gateway, err := d.startAnyGateway(a, c)
	if !keep() {
		return nil, a.Ctx.Err()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return &pipe.Link{Gateway: gateway, Carrier: c}, nil
}

// startGateway runs start.sh and answers its reports. One command does it all, so
// that a host with MaxSessions 1, or one that asks for a code at each login, needs no more.
func (d *Deployer) startGateway(a *attempt.Attempt, c pipe.Carrier, mode string) (*pipe.Process, error) {
	token := rand.Text()
	p, err := c.Start(a, d.startCommand(token, mode))
	if err != nil {
		return nil, err
	}
	var program string
	uploaded := false
	for {
		r, err := p.Next(token)
		switch {
		case err != nil:
			return nil, err
		case r.Word == pipe.ReportServing:
			return p, nil
		case r.Word == "starting" && program == "":
			a.Await("the agent to start", attempt.StartTimeout)
			program = plain.Line(r.Detail)
		case r.Word == "keep":
			if starter, ok := c.(keeperStarter); ok {
				starter.StartKeeper(a, p, r.Detail)
			}
		case r.Word == "missing" && !uploaded:
			uploaded = true
			if err := d.upload(a, c, p, r.Detail); err != nil {
				return nil, err
			}
		case r.Word == pipe.ReportEnded && !p.Reported && d.Command != nil:
			return nil, d.Command.Failure(r.Detail)
		case r.Word == pipe.ReportEnded && !p.Reported:
			return nil, &shellFailure{d.refusal(r, "", false)}
		case r.Word == pipe.ReportEnded && program != "" && !uploaded && mode == "":
			return nil, errBrokenAgent
		default:
			return nil, d.refusal(r, program, uploaded)
		}
	}
}

func (d *Deployer) startCommand(token, mode string) []string {
	var script, names strings.Builder
	script.WriteString(pipe.ScriptStart)
	for line := range strings.Lines(startScript) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			script.WriteString(line + " ")
		}
	}
	for platform, name := range d.Agents.Names() {
		fmt.Fprintf(&names, " %s=%s", platform, name)
	}
	args := []string{"-c", script.String(), "orca-ctl", token, d.StateDir, mode, names.String()}
	if d.Command != nil {
		return d.Command.ShellWords(args...)
	}
	return append([]string{"/bin/sh"}, args...)
}

// refusal explains the report that start.sh ended with.
func (d *Deployer) refusal(r pipe.Report, program string, uploaded bool) error {
	const nameOne = "set state_dir under [hosts.NAME] in config.toml to a state folder of yours that allows writing and running programs"
	detail := plain.Brief(r.Detail, 3*attempt.MaxQuoted)
	switch {
	case r.Word == "unsupported" && detail == "":
		return wire.Errorf(wire.CodeDeployFailed, "find the host's platform: uname did not run; correct the PATH that the login shell's start-up files set")
	case r.Word == "unsupported":
		return d.Unsupported(detail)
	case r.Word == "terminal":
		return wire.Errorf(wire.CodeBadConfig, "start a shell: it was given a terminal, which alters what passes through; remove -t from the host's command, or the wrapper that adds one")
	case r.Word == "deaf":
		return wire.Errorf(wire.CodeBadConfig, "upload the agent: the shell on the host gets no input; add -i to the host's command, or fix the start-up file or wrapper that takes the input")
	case r.Word == "full":
		return wire.Errorf(wire.CodeDiskFull, "deploy the agent: %s; free some space on the host, or name a state folder on another disk", detail)
	case r.Word == "folder":
		return wire.Errorf(wire.CodeDeployFailed, "find a folder for the agent: %s %s", detail, nameOne)
	case program != "":
		return wire.Errorf(wire.CodeDeployFailed, "start %s: %s; check that the host lets this user run programs there, or %s", program, detail, nameOne)
	case uploaded:
		return wire.Errorf(wire.CodeDeployFailed, "install the agent: %s; try again, or %s", detail, nameOne)
	}
	return wire.Errorf(wire.CodeDeployFailed, "run /bin/sh: %s; the account needs a Unix shell that runs commands, with no ForceCommand or restricted key in the way", detail)
}

// Unsupported is the refusal of a platform that has no agent.
func (d *Deployer) Unsupported(platform string) error {
	have := strings.Join(slices.Sorted(maps.Keys(d.Agents.Names())), ", ")
	return wire.Errorf(wire.CodeUnsupported, "the host runs %s, and this orca-ctl has agents only for: %s", platform, have)
}

func (d *Deployer) loadAgent(a *attempt.Attempt, platform string) (*pack.Agent, error) {
	if _, ok := d.Agents.Names()[platform]; !ok {
		return nil, d.Unsupported(plain.Line(platform))
	}
	a.Await("the agent to compile", compileTimeout)
	return d.Agents.Load(a.Ctx, platform, func() { a.Progress("compiling agent for " + platform) })
}

// upload answers a "missing" report, whose detail is PLATFORM FORM PATH.
func (d *Deployer) upload(a *attempt.Attempt, c pipe.Carrier, script *pipe.Process, detail string) error {
	platform, rest, _ := strings.Cut(detail, " ")
	form, path, _ := strings.Cut(rest, " ")
	agent, err := d.loadAgent(a, platform)
	if err != nil {
		return attempt.LocalFailure("prepare the agent", err)
	}
	content := agent.Gzip
	if form != "gzip" {
		if content, err = agent.Unpack(); err != nil {
			return attempt.LocalFailure("unpack the agent", err)
		}
	}
	crash.At(crash.DeployAsked)
	a.Uploaded(0, len(content))
	// If SFTP fails for any reason (not installed, a banner in its stream, a chroot, MaxSessions 1), uploading through
	// the shell either works or gives a better error. Behind a command, SFTP would reach the wrong files.
	via, stream := "file", []byte(nil)
	if d.Command != nil || c.Put(a, path, content) != nil {
		via, stream = "stream", content
	}
	crash.At(crash.DeployPut)
	// A failed write means that the script or the link has ended. The next read tells which.
	_, err = fmt.Fprintf(script.Stdin, "%s %d %d %s\n", via, len(content), agent.Size, agent.Sum)
	for sent := 0; err == nil && sent < len(stream); {
		piece := stream[sent:min(sent+attempt.UploadPiece, len(stream))]
		if _, err = script.Stdin.Write(piece); err == nil {
			sent += len(piece)
			a.Uploaded(sent, len(stream))
		}
	}
	crash.At(crash.DeploySent)
	a.Await("the host to install the agent", installTimeout)
	return nil
}

// startAnyGateway starts a gateway in the way that the host's system needs.
func (d *Deployer) startAnyGateway(a *attempt.Attempt, c pipe.Carrier) (gateway *pipe.Process, err error) {
	server, overSSH := c.(sshCarrier)
	if overSSH && server.OnWindows(a, false) {
		return d.startWindowsGateway(a, server)
	}
	gateway, err = d.startGateway(a, c, "")
	switch _, noShell := errors.AsType[*shellFailure](err); {
	case errors.Is(err, errBrokenAgent):
		return d.startGateway(a, c, "replace")
	case noShell && overSSH && server.OnWindows(a, true):
		return d.startWindowsGateway(a, server)
	}
	return gateway, err
}

// shellFailure means that start.sh ended before its first report, as on a host that has no sh.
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
