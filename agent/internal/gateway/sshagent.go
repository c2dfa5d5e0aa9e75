package gateway

import (
	"os"
	"runtime"
)

const agentVariable = "SSH_AUTH_SOCK"

// sshAgent is a forwarded ssh-agent. Its socket is a new one for each
// connection, so sessions get a link that the latest gateway points at its own.
type sshAgent struct{ socket, link string }

// offerSSHAgent puts the link in place of the socket, for all that this gateway starts.
func (g *gateway) offerSSHAgent() {
	socket := os.Getenv(agentVariable)
	if socket == "" || os.Getenv("SSH_CONNECTION") == "" || runtime.GOOS == "windows" { // No link leads to a named pipe.
		return
	}
	g.sshAgent = sshAgent{socket: socket, link: g.registry.SSHAgentLink()}
	if g.sshAgent.point() == nil {
		_ = os.Setenv(agentVariable, g.sshAgent.link)
	}
}

func (a sshAgent) point() error {
	scratch := a.link + ".new"
	_ = os.Remove(scratch)
	if err := os.Symlink(a.socket, scratch); err != nil {
		return err
	}
	return os.Rename(scratch, a.link)
}

// mend takes the link back once the connection that had it has gone.
func (a sshAgent) mend() {
	if _, err := os.Stat(a.link); a.socket != "" && err != nil {
		_ = a.point()
	}
}
