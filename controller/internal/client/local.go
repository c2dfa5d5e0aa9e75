package client

import (
	"cmp"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/limits"
	"orca-ctl.invalid/orca-ctl/wire"
)

// addCallerEnvironment gives a call on this machine the caller's environment, folder and limits, in place of a login
// shell's.
func (c *Client) addCallerEnvironment(request api.Request) {
	call := request.Call
	if call == nil || request.Target.Host != hosts.Local || call.Launch == nil && call.Place == nil {
		return
	}
	call.Launch = cmp.Or(call.Launch, new(wire.Launch))
	call.Launch.Inherit, call.Launch.Dir, call.Launch.DirDeleted = c.Origin.Env, c.Origin.Dir, c.Origin.Dir == ""
	if call.Op == wire.OpStart || call.Op == wire.OpResume {
		call.Launch.Limits = limits.Inherited()
	}
}

// tooRestricted reports whether a controller with these limits would impose restrictions on the request's work that the
// caller does not have. Every process on `local` descends from the controller.
func tooRestricted(controller *wire.ProcessLimits, request api.Request) bool {
	if controller == nil || request.Call == nil || request.Target.Host != hosts.Local {
		return false
	}
	switch request.Call.Op {
	case wire.OpStart, wire.OpResume:
		return len(limits.Unreachable(controller, limits.Inherited())) > 0
	case wire.OpAddWorktree, wire.OpUpload, wire.OpCarryIn, wire.OpInitTickets:
		// The gateway makes these files itself, under the controller's umask.
		own := limits.Inherited()
		return own != nil && own.Umask != controller.Umask
	}
	return false
}
