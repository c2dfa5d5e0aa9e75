package codex

import "orca-ctl.invalid/orca-ctl/wire"

// confine sets a read-only sandbox that nothing asks to leave. Plan mode would not do,
// since approving a plan ends it. JSON strings and arrays are TOML too.
func confine(server []string) ([]string, wire.Permissions) {
	command, _ := wire.Marshal(server[0])
	args, _ := wire.Marshal(server[1:])
	return []string{
		"-c", "mcp_servers.orca.command=" + string(command),
		"-c", "mcp_servers.orca.args=" + string(args),
		"-c", `mcp_servers.orca.default_tools_approval_mode="approve"`,
		"--sandbox=read-only", "--ask-for-approval=never",
	}, ""
}
