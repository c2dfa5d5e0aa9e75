package daemon

import (
	"cmp"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts"
)

// inheritWindowsSettings makes a distro on an SSH host use that host's connection settings. The fleet's mutex must be
// held.
func (f *fleet) inheritWindowsSettings(c *caller, destination string, settings *hosts.Settings) {
	if windows := hosts.WindowsOf(destination); windows != "" && settings.Command == "" {
		settings.Via = f.known[windows].Destination
		settings.SystemSSH = settings.SystemSSH || c.Settings[strings.ToLower(windows)].SystemSSH
	}
}

// pinDefaultDistro binds a name for WSL's default distro to the distro that is the default at its first use, as if the
// host had been added that way. The name then keeps its sessions when the default changes.
func (f *fleet) pinDefaultDistro(c *caller, name string) error {
	f.mu.Lock()
	entry := f.known[name]
	f.mu.Unlock()
	open := cmp.Or(entry.Destination, name)
	if entry.Command != "" || !hosts.NamesDefault(open) {
		return nil
	}
	origin := c.Origin
	origin.SSHConfig = cmp.Or(origin.SSHConfig, entry.SSHConfig)
	var dialog hosts.Dialog
	if c.CanAsk {
		dialog.Ask = c.ask
	}
	distro, err := hosts.Default(c.ctx, open, origin, f.settings(c, name, entry.Way), dialog)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if entry = f.known[name]; cmp.Or(entry.Destination, name) == open {
		entry.Destination, entry.SSHConfig = distro, origin.SSHConfig
		f.known[name] = entry
		f.nameChanged(name)
	}
	return nil
}
