package page

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type moveForm struct {
	Session sessionPage
	Hosts   []string
}

func moveScreen(v *view) error {
	return v.followWork(workPage{Screen: "Move"}, wire.OpMoveOut, func(s sessionPage) error {
		v.set("work", "move", moveForm{s, v.client.MoveTargets(v.ctx, *s.Session)})
		return nil
	})
}

func moveSession(v *view) error {
	move := ops.Move{Command: v.command(), Host: v.field("host"), Cwd: strings.TrimSpace(v.field("folder")), Now: v.field("now") != ""}
	for _, name := range v.request.Form["variable"] {
		move.Env = append(move.Env, name+"="+v.field("value-"+name))
	}
	ctx, cancel := v.beginWork("Moving")
	defer cancel()
	v.client.Progress = func(subject, step string) { v.set("outcome", "work-progress", subject+": "+step) }
	moved, err := v.client.Move(ctx, move)
	if err != nil {
		return v.failWork("move", err)
	}
	v.toast(moved.Summary())
	v.moveTo(moved.Session.Host, moved.Session.ID)
	return nil
}
