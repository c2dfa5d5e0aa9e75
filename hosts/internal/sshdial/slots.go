package sshdial

import (
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
)

// startups are the logins that one server has in progress.
func startups(server string) slots.Pool {
	return slots.Pool{Name: server, Size: maxStartups, Timeout: startupSlotTimeout}
}

func serverOf(c *sshconfig.Config) slots.Pool { return startups(c.Address() + "\n" + c.Route()) }

// proxyPools are the slots for running a ProxyCommand. An ssh there logs in to a jump host that we cannot see.
func proxyPools(c *sshconfig.Config) []slots.Pool {
	command := c.Get("proxycommand")
	if program, _, _ := strings.Cut(strings.TrimPrefix(command, "exec "), " "); strings.TrimSuffix(filepath.Base(program), ".exe") == "ssh" {
		return []slots.Pool{startups(command), slots.Processors()}
	}
	return []slots.Pool{slots.Processors()}
}

// systemPools are the slots for running the system ssh, which logs in to each jump host anew.
func systemPools(c *sshconfig.Config) []slots.Pool {
	if c.Jump != nil {
		return append([]slots.Pool{serverOf(c)}, systemPools(c.Jump)...)
	}
	return append([]slots.Pool{serverOf(c)}, proxyPools(c)...)
}
