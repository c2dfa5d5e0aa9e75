package gateway

import (
	"os"
	"runtime"
)

const agentVariable = "SSH_AUTH_SOCK"

// sshAgent is a forwarded ssh-agent. Its socket is a new one for each
// connection, so sessions get a link that the latest gateway points at its own.
type sshAgent struct {
	socket string
	links  []string
}

// offerSSHAgent puts the link in place of the socket, for all that this gateway starts.
func (g *gateway) offerSSHAgent() {
	socket := os.Getenv(agentVariable)
	if socket == "" || os.Getenv("SSH_CONNECTION") == "" || runtime.GOOS == "windows" { // No link leads to a named pipe.
		return
	}
	links := g.registry.SSHAgentLinks()
	g.sshAgent = sshAgent{socket: socket, links: links[:1]}
	if g.sshAgent.point(links[0]) == nil {
		_ = os.Setenv(agentVariable, links[0])
	}
	for _, older := range links[1:] {
		if _, err := os.Lstat(older); err == nil && g.sshAgent.point(older) == nil {
			g.sshAgent.links = append(g.sshAgent.links, older)
		}
	}
}

func (a sshAgent) point(link string) error {
	scratch := link + ".new"
	_ = os.Remove(scratch)
	if err := os.Symlink(a.socket, scratch); err != nil {
		return err
	}
	return os.Rename(scratch, link)
}

// mend takes the links back once the connection that had them has gone.
func (a sshAgent) mend() {
	for _, link := range a.links {
		if _, err := os.Stat(link); err != nil {
			_ = a.point(link)
		}
	}
}
