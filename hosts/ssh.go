package hosts

import (
	"context"
	"errors"
	"fmt"
	"io"

	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type sshKind struct{ *Host }

const nameForms = "use an alias from your SSH config, USER@HOST or ssh://USER@HOST:PORT"

// resolveSSH reads the config of the SSH host that is, or leads to, this host.
func (h *Host) resolveSSH(ctx context.Context, origin Origin, name string) error {
	parsed, err := sshconfig.ParseName(name)
	if err != nil {
		return wire.Errorf(wire.CodeHostUnknown, "%q cannot be a host: %v; %s", plain.Head(name, 100), err, nameForms)
	}
	h.source = sshconfig.Open(origin.SSHConfig, h.shell)
	if h.config, err = h.source.Resolve(ctx, parsed); ctx.Err() != nil {
		return fmt.Errorf("read the SSH config for %s: %w", name, ctx.Err())
	} else if err != nil {
		return wire.Errorf(wire.CodeBadConfig, "read the SSH config for %s: %s; correct the config", name, plain.Line(err.Error()))
	}
	return nil
}

func (k sshKind) key() string { return k.sshKey() + k.folderKey() }

func (h *Host) sshKey() string {
	if route := h.config.Route(); route != "" {
		return "ssh:" + h.config.Login() + " via " + digest(route)
	}
	return "ssh:" + h.config.Login()
}

func (k sshKind) connect(a *attempt) (io.ReadWriteCloser, error) {
	conn, loggedIn, err := k.openSSH(a)
	if err != nil {
		return nil, err
	}
	defer loggedIn()
	return k.serve(a, conn)
}

// openSSH gives a carrier to the SSH host. Call loggedIn once it has no more commands to start.
func (h *Host) openSSH(a *attempt) (_ carrier, loggedIn func(), _ error) {
	reason := h.needsSystemSSH()
	if reason == "" {
		conn, err := h.dial(a, h.config)
		if err == nil {
			conn.forwardAgent(h.config.ForwardedAgent())
			return conn, func() {}, nil
		}
		beyond, ok := errors.AsType[*beyondLibrary](err)
		if !ok {
			return nil, nil, err
		}
		reason = beyond.what
	}
	conn, err := h.openSystemSSH(a, reason)
	if err != nil {
		return nil, nil, err
	}
	return conn, conn.stopAsking, nil
}

// Configured lists the concrete aliases in the user's SSH config, sorted.
func Configured(origin Origin) []string {
	return sshconfig.Open(origin.SSHConfig, origin.shell()).Aliases()
}
