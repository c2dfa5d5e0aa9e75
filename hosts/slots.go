package hosts

import (
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
)

// startups are the logins that one server has in progress.
func startups(server string) slots.Pool {
	return slots.Pool{Name: server, Size: maxStartups, Patience: startupPatience}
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

// held are the slots of one dial.
type held []*slots.Slot

// enter takes a slot of each pool, with the clock stopped. Every caller lists
// them from the far end of its route to the near one, so none waits in a circle.
func (a *attempt) enter(pools ...slots.Pool) (held, error) {
	defer a.pause()()
	var all held
	for _, pool := range pools {
		slot, err := pool.Take(a.ctx)
		if err != nil {
			all.free()
			return nil, err
		}
		slot.Keep() // Its time starts once the dial does.
		all = append(all, slot)
	}
	for _, slot := range all {
		slot.Renew()
	}
	return all, nil
}

func (h held) free() {
	for _, slot := range h {
		slot.Free()
	}
}
