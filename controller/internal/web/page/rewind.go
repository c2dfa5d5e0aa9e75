package page

import (
	"slices"
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type rewindForm struct {
	Session sessionPage
	// Turns has the newest first.
	Turns  []wire.Turn
	Chosen int
	// FilesOnly says that the provider cannot take its conversation back.
	FilesOnly bool
	// Neighbours warns of the other sessions in the same folder.
	Neighbours string
}

func rewindScreen(v *view) error {
	return v.followWork(workPage{Screen: "Rewind"}, wire.OpRewind, func(s sessionPage) error {
		turns, err := v.client.Turns(v.ctx, v.target())
		if err != nil {
			return err
		}
		turns = ops.CurrentTurns(turns)
		slices.Reverse(turns)
		form := rewindForm{Session: s, Turns: turns}
		if form.Chosen, err = strconv.Atoi(v.field("to")); err != nil && len(turns) > 1 {
			form.Chosen = turns[1].Number
		}
		if names := v.client.Neighbours(v.ctx, *s.Session); len(names) > 0 {
			form.Neighbours = ops.NeighboursWarning(names)
		}
		providers, _ := v.client.Site(s.On.Name, s.Cwd).Providers(v.ctx) // Without them, the rewind itself refuses.
		form.FilesOnly = slices.ContainsFunc(providers, func(p wire.ProviderInfo) bool { return p.Name == s.Provider && !p.Rewinds })
		v.set("work", "rewind", form)
		return nil
	})
}

type rewindOutcome struct {
	*ops.Rewound
	Path string
}

func rewindSession(v *view) error {
	to, err := strconv.Atoi(v.field("to"))
	if err != nil {
		return wire.Errorf(wire.CodeUsage, "the form does not say how far to go back; choose a turn")
	}
	return v.rewind(wire.Rewind{To: to, FilesOnly: v.field("part") == "files", ConversationOnly: v.field("part") == "conversation"})
}

func undoRewind(v *view) error { return v.rewind(wire.Rewind{Undo: true}) }

func (v *view) rewind(rewind wire.Rewind) error {
	ctx, cancel := v.beginWork("Rewinding")
	defer cancel()
	result, err := v.client.Rewind(ctx, v.command(), rewind)
	if err != nil {
		return v.failWork("rewind", err)
	}
	v.set("outcome", "rewound", rewindOutcome{result, v.sessionPath()})
	return nil
}
