package chat

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// tasks stops the background task with this id, or else lists them all to choose one from.
func (m *model) tasks(id string) {
	stop := func(id string) {
		m.command("Stopping the task", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
			return c.StopTask(ctx, on, id)
		})
	}
	switch {
	case id != "":
		stop(id)
	case len(m.session.Background) == 0:
		m.warn("Nothing runs in the background.")
	default:
		m.menu = &menu{title: "Stop a background task?", options: []option{{"Keep them running", "", func() {}}}}
		for _, task := range m.session.Background {
			m.menu.options = append(m.menu.options, option{plain.Brief(task.Summary, 80), plain.Line(task.Kind + " " + task.ID), func() { stop(task.ID) }})
		}
	}
}
