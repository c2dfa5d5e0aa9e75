package page

import (
	"context"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type moveForm struct {
	Session sessionPage
	Hosts   []string
	// Setup is the repository's set-up, if it has one. Trust is given for each host, so the target may lack it.
	Setup *trustQuestion
}

func moveScreen(v *view) error {
	return v.followWork(workPage{Screen: "Move"}, wire.OpMoveOut, func(s sessionPage) error {
		form := moveForm{Session: s, Hosts: v.client.MoveTargets(v.ctx, *s.Session)}
		// If it cannot be read, the move says that it has not run it.
		if command, _, _ := v.client.Site(s.On.Name, s.Cwd).SetupCommand(v.ctx); command != "" {
			form.Setup = &trustQuestion{command, trustKey(command)}
		}
		v.set("work", "move", form)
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
	v.trustWhatWasShown()
	v.client.SetupOutput = func(_ context.Context, setup wire.Session) error {
		v.set("outcome", "start-setup", sessionPath(move.Host, setup.ID))
		return nil
	}
	v.client.Progress = func(subject, step string) { v.set("outcome", "work-progress", subject+": "+step) }
	moved, err := v.client.Move(ctx, move)
	if err != nil {
		return v.failWork("move", err)
	}
	v.toast(moved.Summary())
	v.moveTo(moved.Session.Host, moved.Session.ID)
	return nil
}
