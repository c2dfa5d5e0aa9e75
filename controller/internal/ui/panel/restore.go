package panel

import (
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxNamed bounds the sessions and hosts that a question or a banner names.
const maxNamed = 6

// restorable lists the sessions that ended unseen, as in a reboot, and that this device can resume now.
func restorable(sessions []api.Placed) (lost []api.Placed) {
	for _, s := range sessions {
		if s.Verdict == wire.Exited && s.Lost && s.On.Contact == api.Connected && permit.Has(s.Session, permit.Control) {
			lost = append(lost, s)
		}
	}
	return lost
}

func hostsOf(sessions []api.Placed) (names []string) {
	for _, s := range sessions {
		names = append(names, s.On.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func nameSome(names []string) string {
	if len(names) > maxNamed {
		return plain.Line(strings.Join(names[:maxNamed], ", ")) + " and " + plain.Count(len(names)-maxNamed, "other")
	}
	return plain.Line(strings.Join(names, ", "))
}

// drawRestore offers to restore the lost sessions, until each is resumed, removed or closed.
func (m *model) drawRestore(a area) []string {
	open := slices.DeleteFunc(slices.Clone(m.lost), func(s api.Placed) bool { return s.Tab.Closed })
	if len(open) == 0 || m.restoring {
		return nil
	}
	text := plain.Count(len(m.lost), "session") + " on " + nameSome(hostsOf(m.lost)) + " ended in a reboot or crash."
	if key := m.keys.name("restore"); key != "" {
		text += " " + look.Key(key, "restores.")
	}
	lines := look.Item(look.Alert(""), text, a.width)
	lines = lines[:min(len(lines), a.height/3)]
	m.onClick(a.rows(0, len(lines)), func() { m.do("restore") })
	return lines
}

// restore asks first, since a command runs again from its start.
func (m *model) restore() {
	if len(m.lost) == 0 || m.restoring {
		m.Warn("There is nothing to restore.")
		return
	}
	var names []string
	again := ""
	for _, s := range m.lost {
		if names = append(names, label(s.Session)); len(s.Command) > 0 {
			again = " Commands run again from their start."
		}
	}
	request := ops.Restore{Hosts: hostsOf(m.lost), Launch: ops.Launch{Size: m.Size}}
	m.Confirm("Restore "+nameSome(names)+"?"+again, func() {
		var result *ops.Restored
		m.restoring = true
		m.Launch("Restoring", func(ctx context.Context, c *ops.Client) (err error) {
			result, err = c.Restore(ctx, request)
			return err
		}, func(warnings []string, err error) []string {
			if m.restoring = false; err == nil {
				m.Notice = look.Good.On("✓ ") + "Restored " + plain.Count(len(result.Sessions), "session") + "."
			}
			return warnings
		})
	})
}
