package acp

import (
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Gemini is gemini-cli.
var Gemini = preset{args: []string{"--acp"}, modes: usualModes}.complete(provider.Provider{
	Name: "gemini", Program: "gemini", RootVariable: "GEMINI_CLI_HOME",
})

// OpenCode is opencode. It asks nothing unless it is launched with rules. It
// talks to itself through a port on the loopback, where any user could reach it.
var OpenCode = preset{
	args:     []string{"acp"},
	password: "OPENCODE_SERVER_PASSWORD",
	modes: map[wire.Permissions][]string{
		wire.PermitAsk: {"build"}, wire.PermitEdits: {"build"}, wire.PermitPlan: {"plan"}, wire.PermitFull: {"build"},
	},
	rules: map[wire.Permissions]string{
		wire.PermitAsk:   `OPENCODE_PERMISSION={"bash":"ask","edit":"ask"}`,
		wire.PermitPlan:  `OPENCODE_PERMISSION={"bash":"ask","edit":"ask"}`,
		wire.PermitEdits: `OPENCODE_PERMISSION={"bash":"ask"}`,
	},
}.complete(provider.Provider{
	Name: "opencode", Program: "opencode", RootVariable: "OPENCODE_CONFIG_DIR", DefaultRoot: ".config/opencode",
	Login: []string{"auth", "login"},
})

// Custom is an agent of the user's own, whose arguments are all in Spec.Args.
func Custom(name, program string) provider.Provider {
	return preset{modes: usualModes}.complete(provider.Provider{Name: name, Program: program})
}

// usualModes holds the ids that agents commonly give their modes. ACP sets none.
var usualModes = map[wire.Permissions][]string{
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
}

func (p preset) complete(known provider.Provider) provider.Provider {
	p.name = known.Name
	known.Open = p.open
	return known
}
