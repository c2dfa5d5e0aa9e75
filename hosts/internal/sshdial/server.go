package sshdial

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const nameForms = "use an alias from your SSH config, USER@HOST or ssh://USER@HOST:PORT"

// Server is an SSH host whose config has been read.
type Server struct {
	shell          shell.Shell
	source         *sshconfig.Source
	config         *sshconfig.Config
	forceSystemSSH bool
	// Keychain says that the system ssh may know passphrases that we would have to ask for. Its config does not show whether it does.
	Keychain bool
}

// Resolve reads the config of an SSH host. configFile is that of ssh's -F, or empty.
func Resolve(ctx context.Context, name, configFile string, sh shell.Shell, forceSystemSSH bool) (*Server, error) {
	parsed, err := sshconfig.ParseName(name)
	if err != nil {
		return nil, wire.Errorf(wire.CodeHostUnknown, "%q cannot be a host: %v; %s", plain.Head(name, 100), err, nameForms)
	}
	s := &Server{shell: sh, source: sshconfig.Open(configFile, sh), forceSystemSSH: forceSystemSSH, Keychain: runtime.GOOS == "darwin"}
	if s.config, err = s.source.Resolve(ctx, parsed); ctx.Err() != nil {
		return nil, fmt.Errorf("read the SSH config for %s: %w", name, ctx.Err())
	} else if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "read the SSH config for %s: %s; correct the config", name, plain.Line(err.Error()))
	}
	return s, nil
}

// Key is equal for two servers with the same user, address and route.
func (s *Server) Key() string {
	if route := s.config.Route(); route != "" {
		return "ssh:" + s.config.Login() + " via " + shell.Digest(route)
	}
	return "ssh:" + s.config.Login()
}

// URL names the server for someone who lacks this machine's SSH config.
func (s *Server) URL() string {
	return (&url.URL{Scheme: "ssh", User: url.User(s.config.Get("user")), Host: s.config.Address()}).String()
}

// Open returns a carrier to the SSH host. Call loggedIn once it has no more commands to start.
func (s *Server) Open(a *attempt.Attempt) (_ pipe.Carrier, loggedIn func(), _ error) {
	reason := s.NeedsSystemSSH()
	if reason == "" {
		conn, err := s.dial(a, s.config)
		if err == nil {
			conn.forwardAgent(s.config.ForwardedAgent())
			return conn, func() {}, nil
		}
		needed, ok := errors.AsType[*systemSSHNeeded](err)
		if !ok {
			return nil, nil, err
		}
		reason = needed.what
	}
	conn, err := s.openSystemSSH(a, reason)
	if err != nil {
		return nil, nil, err
	}
	return conn, conn.stopAsking, nil
}

// CheckRelay refuses a server that only the system ssh can reach, since that gives no connection to forward over.
func (s *Server) CheckRelay() error {
	// These two are no obstacle: an ssh-agent may hold the hardware key, and a ControlMaster is only an optimization.
	if reason := s.NeedsSystemSSH(); reason != "" && reason != "a hardware key" && reason != "a ControlMaster" {
		return relayNeedsSystemSSH(reason)
	}
	return nil
}

// DialRelay logs in without ever turning to the system ssh.
func (s *Server) DialRelay(a *attempt.Attempt) (*Client, error) {
	relay := *s
	relay.Keychain = false
	conn, err := relay.dial(a, relay.config)
	if needed, ok := errors.AsType[*systemSSHNeeded](err); ok {
		err = relayNeedsSystemSSH(needed.what)
	}
	return conn, err
}

func relayNeedsSystemSSH(what string) error {
	return wire.Errorf(wire.CodeBadConfig, "%s needs the system ssh, which is not used for a relay; give the relay a Host entry with an ordinary key", what)
}
