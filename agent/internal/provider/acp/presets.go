package acp

import (
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Custom is an agent of the user's own, whose arguments are all in Spec.Args.
func Custom(name, program string) provider.Provider {
	return preset{modes: commonModes}.complete(provider.Provider{Name: name, Program: program})
}

// commonModes holds the ids that agents commonly give their modes. ACP sets none.
var commonModes = map[wire.Permissions][]string{
	wire.PermitAsk:   {"default"},
	wire.PermitEdits: {"acceptEdits", "autoEdit", "auto_edit"},
	wire.PermitPlan:  {"plan"},
	wire.PermitFull:  {"bypassPermissions", "yolo", "full-access"},
}

type preset struct {
	name  string
	args  []string
	modes map[wire.Permissions][]string
	// rules holds the variable that a mode needs at launch.
	rules map[wire.Permissions]string
	// password names the variable, if there is one, that locks the agent's own server.
	password string
	// adapt fits a copy of the preset to the user's settings, if the agent would let a mode loosen them.
	adapt func(*preset, provider.Spec) error
}

func (p preset) complete(known provider.Provider) provider.Provider {
	p.name = known.Name
	known.Open = p.open
	return known
}
