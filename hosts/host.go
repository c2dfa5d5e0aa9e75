// Package hosts reaches a host and puts the agent there.
//
// Host keys are always checked, and no step of connecting waits without a
// deadline. Every error carries a [wire.Code] and names the host, the step and
// the remedy; only [wire.CodeHostUnreachable] is worth retrying unattended.
// Unlocked keys and passwords are kept in this process's memory and nowhere else.
//
// This package only chooses the kind of a host. The work is below internal: local, remote, distro
// and paired are the kinds, sshdial logs in, deploy installs and starts the agent, pipe runs
// commands, and attempt holds the deadlines and the dialog of one call.
package hosts

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents"
	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/local"
	"orca-ctl.invalid/orca-ctl/hosts/internal/remote"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Local names the machine that the controller runs on.
const Local = "local"

// Origin is the context of the user's command, which the background controller does not share.
type Origin struct {
	SSHConfig string   // absolute path given by -F, or empty
	Env       []string // the requesting command's whole environment
	Dir       string   // its working folder
	Local     string   // state folder of the local host
	Cache     string   // a private folder for compiled agents
}

func (o Origin) shell() shell.Shell { return shell.Shell{Env: o.Env, Dir: o.Dir} }

// Settings are the user's settings for one host.
type Settings struct {
	// StateDir names the folder on the host, when the default ones do not
	// serve. Unless absolute, it is under the home folder there.
	StateDir string
	// SystemSSH always uses the system ssh as the pipe.
	SystemSSH bool
	// Command is shell text that runs its further arguments on the host with
	// its input and output, such as `podman exec -i box`. With it, the host's
	// name is only a label.
	Command string
	// Via is the SSH host that Command runs on. Empty means this machine. For a WSL name it is the destination of the
	// part after the @, if that is an alias.
	Via string
	// Paired, if set, is the host, whose name is then only a label. It holds a secret.
	Paired pairing.Host `json:"-"`
}

// Question is something that only a person can answer. Text is safe to draw.
type Question struct {
	Text   string
	Secret bool
}

// Dialog is how connecting talks to the person who asked for it.
type Dialog struct {
	// Ask gets a yes or no for a host key, a passphrase, a password or a
	// one-time code. It must return once ctx ends. It is nil when nobody can answer.
	Ask func(ctx context.Context, q Question) (string, error)
	// Progress is called for each step, such as "uploading agent 40%". It may be nil, and may be called from any
	// goroutine.
	Progress func(step string)
	// Banner, if set, gets what the SSH server has said so far during the login, such as an
	// address at which to approve it. The text is safe to draw. It may be called from any goroutine.
	Banner func(text string)
	// Heard, if set, is called when the host's SSH server has sent its greeting.
	Heard func()
	// Unasked says that no command is waiting for this link. A WSL distro that has stopped is then not started.
	Unasked bool
}

// begin starts an attempt that talks through the dialog.
func (d Dialog) begin(ctx context.Context) *attempt.Attempt {
	inner := attempt.Dialog{Progress: d.Progress, Banner: d.Banner, Heard: d.Heard, Unasked: d.Unasked}
	if d.Ask != nil {
		inner.Ask = func(ctx context.Context, text string, secret bool) (string, error) {
			return d.Ask(ctx, Question{Text: text, Secret: secret})
		}
	}
	return attempt.New(ctx, inner)
}

// Host is a resolved destination. It is safe for concurrent use.
type Host struct {
	name     string
	kind     kind
	deployer *deploy.Deployer
	// server is the SSH host that is, or leads to, this host. It is nil if there is none.
	server *sshdial.Server
}

// kind is one way to reach a host. Only Resolve chooses among them.
type kind interface {
	Key() string
	Connect(a *attempt.Attempt) (io.ReadWriteCloser, error)
}

// Resolve finds what name means, without reaching the host. It takes [Local], [WSL] names,
// and names as ssh does: HOST, USER@HOST or ssh://USER@HOST:PORT. With
// [Settings.Command] it takes any name.
func Resolve(ctx context.Context, name string, origin Origin, settings Settings) (*Host, error) {
	h := &Host{name: name, deployer: &deploy.Deployer{Agents: agents.Own(origin.shell(), origin.Cache)}}
	if strings.ContainsFunc(settings.StateDir, unicode.IsControl) {
		return nil, wire.Errorf(wire.CodeBadConfig, "the state folder of %q has a control character in its name; name another", name)
	}
	if settings.StateDir != "" {
		h.deployer.StateDir = path.Clean(strings.TrimPrefix(settings.StateDir+"/", "~/"))
	}
	var err error
	switch command := strings.TrimSpace(settings.Command); {
	case settings.Paired != pairing.Host{}:
		h.kind, err = resolvePaired(ctx, origin, name, settings.Paired)
	case command != "":
		if settings.Via != "" && settings.Via != Local {
			err = h.resolveServer(ctx, settings.Via, origin, settings)
		}
		if err == nil {
			h.kind, err = remote.NewCommandHost(name, command, remote.Route{Shell: origin.shell(), Server: h.server}, h.deployer)
		}
	case strings.HasPrefix(name, WSL):
		h.kind, err = h.resolveWSL(ctx, origin, settings)
	case settings.Via != "":
		err = wire.Errorf(wire.CodeBadConfig, "%q is to be reached via %q, but has no command to run there; give one, or use ProxyJump in your SSH config", name, settings.Via)
	case name == Local:
		h.kind, err = local.New(origin.shell(), h.deployer, origin.Local)
	default:
		if err = h.resolveServer(ctx, name, origin, settings); err == nil {
			h.kind = remote.NewSSHHost(h.server, h.deployer)
		}
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (h *Host) resolveServer(ctx context.Context, name string, origin Origin, settings Settings) (err error) {
	h.server, err = sshdial.Resolve(ctx, name, origin.SSHConfig, origin.shell(), settings.SystemSSH)
	return err
}

// Key is equal for two names with the same user, address, route, command and
// state folder. It is stable across runs and versions, so it may be stored.
func (h *Host) Key() string { return h.kind.Key() }

// Connect starts a gateway, deploying the agent if the host lacks it, and
// returns its input and output, positioned just after [wire.Marker]. ctx bounds
// connecting only. Close ends everything at once, even on a silent link: it
// unblocks Read and Write, and discards what has not been sent.
func (h *Host) Connect(ctx context.Context, d Dialog) (io.ReadWriteCloser, error) {
	a := d.begin(ctx)
	defer a.End()
	link, err := h.kind.Connect(a)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", h.name, a.Explain(err))
	}
	return link, nil
}

// Configured lists the concrete aliases in the user's SSH config, sorted.
func Configured(origin Origin) []string {
	return sshconfig.Open(origin.SSHConfig, origin.shell()).Aliases()
}

// Askpass must be the first call in the main function of a program that uses
// this package. If the system ssh started the program to ask a question, it
// passes that to the [Dialog] of the Connect in progress and returns true, and
// main must then return. With no answer to give, it exits with status 1.
func Askpass() (handled bool) { return sshdial.Askpass() }
