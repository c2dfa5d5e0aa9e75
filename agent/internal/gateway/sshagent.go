package gateway

import (
	"os"
	"runtime"
)

const agentVariable = "SSH_AUTH_SOCK"

// sshAgent is a forwarded ssh-agent. Each connection has a new socket, so sessions get a symlink, which the latest
// gateway points at its own socket.
type sshAgent struct {
	socket string
	links  []string
}

// offerSSHAgent sets SSH_AUTH_SOCK to the symlink, for everything that this gateway starts.
func (g *gateway) offerSSHAgent() {
	socket := os.Getenv(agentVariable)
	if socket == "" || os.Getenv("SSH_CONNECTION") == "" || runtime.GOOS == "windows" { // A symlink cannot point to a named pipe.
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

// repairLinks points dangling symlinks, whose connection has gone, at this gateway's socket.
func (a sshAgent) repairLinks() {
	for _, link := range a.links {
		if _, err := os.Stat(link); err != nil {
			_ = a.point(link)
		}
	}
}
