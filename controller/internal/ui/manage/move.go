package manage

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/move"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Move asks for a host, and moves a session there.
func (a *Actions) Move(s wire.Session) {
	a.dialog = &dialog{own: move.Open(a.Loop, a.Client, s, "", func(request ops.Move) {
		var moved *ops.Moved
		a.Launch("Moving "+label(s), func(ctx context.Context, c *ops.Client) (err error) {
			moved, err = move.Report(a.Loop, c, func(notice string) { a.Notice = notice }).Move(ctx, request)
			return err
		}, func(warnings []string, err error) []string {
			if err == nil {
				a.Notice = move.Done(moved)
			}
			return warnings
		})
	})}
}
