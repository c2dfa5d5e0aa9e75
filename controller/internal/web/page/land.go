package page

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// landWays lacks wire.LandHere, since a browser has no clone.
var landWays = []wire.LandWay{wire.LandMerge, wire.LandOrigin, wire.LandPR}

type landForm struct {
	Session sessionPage
	*ops.LandPlan
	Ways []wire.LandWay
	// Chosen is the first way that is open.
	Chosen wire.LandWay
}

func landScreen(v *view) error {
	return v.followWork(workPage{Screen: "Land"}, wire.OpLand, func(s sessionPage) error {
		plan, err := v.client.PlanLanding(v.ctx, v.target(), "")
		if err != nil {
			return err
		}
		open := slices.IndexFunc(landWays, func(way wire.LandWay) bool { return plan.Obstacles[way] == nil })
		if open < 0 {
			v.set("work", "problem", nil)
			return plan.Obstacles[wire.LandMerge]
		}
		v.set("work", "land", landForm{s, plan, landWays, landWays[open]})
		return nil
	})
}

type landOutcome struct {
	*ops.Landed
	Path string
	// Problem is why the worktree stays.
	Problem string
}

func landWork(v *view) error {
	request := ops.Land{
		Command: v.command(), Way: wire.LandWay(v.field("way")), Message: strings.TrimSpace(v.field("message")),
		Squash: v.field("squash") != "", Remove: v.field("remove") != "",
	}
	if !slices.Contains(landWays, request.Way) {
		return wire.Errorf(wire.CodeUsage, "the form does not say where to land; choose a way")
	}
	ctx, cancel := v.beginWork("Landing")
	defer cancel()
	landed, err := v.client.Land(ctx, request)
	if landed == nil {
		return v.failWork("landing", err)
	}
	outcome := landOutcome{Landed: landed, Path: v.sessionPath()}
	if err != nil {
		outcome.Problem = sentence(err.Error())
	}
	v.set("outcome", "landed", outcome)
	return nil
}

func handToAgent(v *view) error {
	if err := deliveryError(v.client.HandToAgent(v.ctx, v.command(), v.field("prompt"))); err != nil {
		return err
	}
	v.toast("Land again when its turn has ended.")
	v.navigate(v.sessionPath())
	return nil
}
