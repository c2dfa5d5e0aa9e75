package remote

import (
	"io"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshdial"
)

// Host is an SSH host, or one that a command enters.
type Host struct {
	id       string
	route    Route
	deployer *deploy.Deployer
}

// NewSSHHost is the server itself.
func NewSSHHost(s *sshdial.Server, d *deploy.Deployer) Host {
	return Host{id: s.Key(), route: Route{Server: s}, deployer: d}
}

// Key identifies the host.
func (k Host) Key() string { return k.id + k.deployer.FolderKey() }

// Connect starts a gateway, deploying the agent if the host lacks it.
func (k Host) Connect(a *attempt.Attempt) (io.ReadWriteCloser, error) {
	conn, loggedIn, err := k.route.Open(a)
	if err != nil {
		return nil, err
	}
	defer loggedIn()
	return k.deployer.Serve(a, conn)
}
