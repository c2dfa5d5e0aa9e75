package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/inventory"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// InventoryHost is a host of an Ansible inventory.
type InventoryHost struct {
	Name string
	// Destination is for [Resolve]. It is Name unless the inventory gives an address, user or port.
	Destination string
	// Groups are sorted, and include the parents of the host's own, but not "all" or "ungrouped".
	Groups []string
	// Notes name the settings that could not be carried over.
	Notes []string
}

// Inventory reads the SSH hosts of a static Ansible inventory, in INI or YAML,
// with the group_vars and host_vars beside it. A mistake is a
// [wire.CodeBadConfig] that names the file and line.
func Inventory(path string) ([]InventoryHost, error) {
	all, err := inventory.Read(path)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s; name an inventory file in INI or YAML", plain.Line(err.Error()))
	} else if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s", plain.Brief(err.Error(), 2*attempt.MaxQuoted))
	}
	if len(all) == 0 {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s lists no hosts; check that it is the inventory", plain.Line(path))
	}
	var found []InventoryHost
	for _, host := range all {
		connection := host.Vars["ansible_connection"]
		plugin := strings.ToLower(strings.TrimSpace(connection.Text[strings.LastIndexByte(connection.Text, '.')+1:]))
		if !connection.Opaque && !slices.Contains([]string{"", "ssh", "smart", "paramiko", "paramiko_ssh"}, plugin) {
			continue
		}
		destination, err := destinationOf(host)
		if err != nil {
			return nil, wire.Errorf(wire.CodeBadConfig, "%s", plain.Brief(err.Error(), 2*attempt.MaxQuoted))
		}
		found = append(found, InventoryHost{Name: host.Name, Destination: destination, Groups: host.Groups, Notes: notesOf(host)})
	}
	return found, nil
}

func destinationOf(host *inventory.Host) (string, error) {
	name := sshconfig.Name{Host: host.Name}
	if err := name.Check(); err != nil {
		return "", host.Errorf("%q cannot be a host: %v", host.Name, err)
	}
	for _, part := range []struct {
		variable string
		field    *string
	}{{"ansible_host", &name.Host}, {"ansible_user", &name.User}, {"ansible_port", &name.Port}} {
		if value := host.Vars[part.variable]; !value.Opaque {
			*part.field = cmp.Or(strings.TrimSpace(value.Text), *part.field)
			if err := name.Check(); err != nil {
				return "", value.Errorf("%s of %s cannot be %q: %v", part.variable, host.Name, value.Text, err)
			}
		}
	}
	switch {
	case name.Port != "":
		address := url.URL{Scheme: "ssh", Host: net.JoinHostPort(name.Host, name.Port)}
		if name.User != "" {
			address.User = url.User(name.User)
		}
		return address.String(), nil
	case name.User != "":
		return name.User + "@" + name.Host, nil
	case name.Host == Local:
		return "ssh://" + Local, nil
	}
	return name.Host, nil
}

// notesOf lists the settings that were not carried over. It never includes a value, which may be a password.
func notesOf(host *inventory.Host) (notes []string) {
	note := func(value inventory.Value, text string) {
		notes = append(notes, plain.Line(fmt.Sprintf("%s (%s:%d)", text, value.File, value.Line)))
	}
	for name, value := range host.Vars {
		switch name {
		case "ansible_host", "ansible_user", "ansible_port", "ansible_connection":
			if value.Opaque {
				note(value, name+" is a template or encrypted, and was passed over; put its value in your SSH config")
			}
		case "ansible_private_key_file", "ansible_ssh_private_key_file", "ansible_private_key", "ansible_ssh_private_key":
			note(value, name+" is not carried over; set IdentityFile in your SSH config")
		case "ansible_password", "ansible_ssh_pass", "ansible_ssh_password":
			note(value, name+" is not carried over; you will be asked for it")
		case "ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args", "ansible_ssh_executable",
			"ansible_host_key_checking", "ansible_ssh_host_key_checking":
			note(value, name+" is not carried over; put what it does in your SSH config")
		case inventory.Vault:
			note(value, "an encrypted file of variables was passed over")
		default:
			if lower := strings.ToLower(name); lower != name && strings.HasPrefix(lower, "ansible_") {
				note(value, name+" was passed over, as Ansible does; write it in lower case")
			}
		}
	}
	slices.Sort(notes)
	return notes
}
