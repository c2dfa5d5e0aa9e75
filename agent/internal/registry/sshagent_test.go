package registry

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
)

func TestSSHAgentLinkOutlastsAMacsHostname(t *testing.T) {
	links := Registry("state").sshAgentLinks
	home, office := links(proc.Machine{Hardware: "uuid", Hostname: "home"}), links(proc.Machine{Hardware: "uuid", Hostname: "office"})
	if home[0] != office[0] {
		t.Errorf("the link has moved from %s to %s", home[0], office[0])
	}
	if byName := links(proc.Machine{Hostname: "home"}); len(byName) != 1 || home[1] != byName[0] {
		t.Errorf("the sessions of older agents use %s, and the links are %s", byName, home)
	}
}
