// Package hosts reaches a host and puts the agent there.
//
// Host keys are always checked, and no step of connecting waits without a
// deadline. Every error carries a [wire.Code] and names the host, the step and
// the remedy; only [wire.CodeHostUnreachable] is worth retrying unattended.
// Unlocked keys and passwords are kept in this process's memory and nowhere else.
package hosts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Local names the machine that the controller runs on.
const Local = "local"

// Origin is what the user's shell knows and the background controller does not.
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
	// Via is the SSH host that Command runs on. Empty means this machine.
	// For a WSL name it is what the part after the @ stands for, if not for itself.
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
	// Progress hears of each step, such as "uploading agent 40%". It may be nil,
	// and may be called from any goroutine.
	Progress func(step string)
	// Banner, if set, gets what the SSH server has said so far during the login, such as an
	// address at which to approve it. The text is safe to draw. It may be called from any goroutine.
	Banner func(text string)
	// Heard, if set, is called when the host's SSH server has greeted.
	Heard func()
	// Unasked says that no command waits for this link. A WSL distro that has stopped is then left so.
	Unasked bool
}

// Host is a resolved destination. It is safe for concurrent use.
type Host struct {
	kind      kind
	name      string
	shell     shell.Shell
	stateDir  string
	systemSSH bool
	// keychain says that the system ssh may know passphrases that we would have to ask for. Its config does not show whether it does.
	keychain bool
	command  string
	agents   agents.Set
	source   *sshconfig.Source // nil without SSH, as is config
	config   *sshconfig.Config
}

// kind is one way to reach a host. Only Resolve chooses among them.
type kind interface {
	key() string
	connect(a *attempt) (io.ReadWriteCloser, error)
}

// Resolve finds what name means, without reaching the host. It takes [Local], [WSL] names,
// and names as ssh does: HOST, USER@HOST or ssh://USER@HOST:PORT. With
// [Settings.Command] it takes any name.
func Resolve(ctx context.Context, name string, origin Origin, settings Settings) (*Host, error) {
	h := &Host{name: name, shell: origin.shell(), systemSSH: settings.SystemSSH, keychain: runtime.GOOS == "darwin", agents: agents.Own(origin.shell(), origin.Cache)}
	if strings.ContainsFunc(settings.StateDir, unicode.IsControl) {
		return nil, wire.Errorf(wire.CodeBadConfig, "the state folder of %q has a control character in its name; name another", name)
	}
	if settings.StateDir != "" {
		h.stateDir = path.Clean(strings.TrimPrefix(settings.StateDir+"/", "~/"))
	}
	var err error
	switch h.command = strings.TrimSpace(settings.Command); {
	case settings.Paired != pairing.Host{}:
		h.kind, err = resolvePaired(ctx, origin, name, settings.Paired)
	case h.command != "":
		h.kind, err = h.resolveCommand(ctx, origin, settings.Via)
	case strings.HasPrefix(name, WSL):
		h.kind, err = h.resolveWSL(ctx, origin, settings.Via)
	case settings.Via != "":
		err = wire.Errorf(wire.CodeBadConfig, "%q is to be reached via %q, but has no command to run there; give one, or use ProxyJump in your SSH config", name, settings.Via)
	case name == Local:
		h.kind, err = localKind{h}, h.resolveLocal(origin)
	default:
		h.kind, err = sshKind{h}, h.resolveSSH(ctx, origin, name)
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Key is equal for two names with the same user, address, route, command and
// state folder. It is stable across runs and versions, so it may be stored.
func (h *Host) Key() string { return h.kind.key() }

// Connect starts a gateway, deploying the agent if the host lacks it, and
// returns its input and output, positioned just after [wire.Marker]. ctx bounds
// connecting only. Close ends everything at once, even on a silent link: it
// unblocks Read and Write, and discards what has not been sent.
func (h *Host) Connect(ctx context.Context, d Dialog) (io.ReadWriteCloser, error) {
	a := newAttempt(ctx, d)
	defer a.end()
	link, err := h.kind.connect(a)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", h.name, a.explain(err))
	}
	return link, nil
}

func (h *Host) folderKey() string {
	if h.stateDir == "" {
		return ""
	}
	return " in " + h.stateDir
}

// keyBeyond is the key of a host that is entered from this machine, or from an SSH host.
func (h *Host) keyBeyond(entry string) string {
	if h.config != nil {
		entry += " on " + h.sshKey()
	}
	return entry + h.folderKey()
}

// digest stands for a command in a key, since it may hold a secret.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}
