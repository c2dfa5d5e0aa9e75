//go:build unix

package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/wire"
)

func scripted(t *testing.T, script func(clienttest.Exchange)) *Client {
	return &Client{Client: clienttest.New(t, script)}
}

func event(kind wire.Kind, id string, state wire.State, text string) wire.Event {
	return wire.Event{Kind: kind, ID: id, State: state, Text: text}
}

func TestWaitIsForThePromptsOwnTurn(t *testing.T) {
	turn := func(id, text string, end wire.State) []wire.Event {
		return []wire.Event{
			event(wire.KindDelivery, id, wire.StateAccepted, ""), event(wire.KindTurn, id, wire.StateStarted, ""),
			event(wire.KindText, "", "", text), event(wire.KindTurn, id, end, ""),
		}
	}
	joined := slices.Insert(turn("other", "before ", wire.StateCompleted), 3, event(wire.KindDelivery, "ours", wire.StateAccepted, ""), event(wire.KindText, "", "", "after"))
	for name, row := range map[string]struct {
		events []wire.Event
		steer  bool
		text   string
		code   wire.Code
	}{
		"behind one that failed": {events: slices.Concat(turn("other", "no", wire.StateFailed), turn("ours", "yes", wire.StateCompleted)), text: "yes"},
		"before one that failed": {events: slices.Concat(turn("ours", "yes", wire.StateCompleted), turn("other", "no", wire.StateFailed)), text: "yes"},
		"failed":                 {events: turn("ours", "half", wire.StateFailed), text: "half", code: wire.CodeTurnFailed},
		"interrupted":            {events: turn("ours", "half", wire.StateInterrupted), text: "half", code: wire.CodeTurnFailed},
		"steered into another":   {events: joined, steer: true, text: "after"},
		"rejected":               {events: []wire.Event{event(wire.KindDelivery, "ours", wire.StateRejected, "")}, code: wire.CodePromptRejected},
		"of unknown delivery":    {events: []wire.Event{event(wire.KindDelivery, "ours", wire.StateUnknown, "")}, code: wire.CodeOutcomeUnknown},
		"never begun":            {events: turn("other", "no", wire.StateCompleted), code: wire.CodeSessionExited},
	} {
		t.Run(name, func(t *testing.T) {
			c := scripted(t, func(x clienttest.Exchange) {
				x.Reply(wire.Reply{Session: &wire.Session{Host: "gpu1", ID: "0123"}, Delivery: &wire.Delivery{ID: "ours", State: wire.StateQueued}})
				if x.Call.Op == wire.OpRead {
					x.Events(row.events...)
					x.Reply(wire.Reply{})
				}
			})
			result, err := c.Send(t.Context(), Send{Prompt: wire.Prompt{Text: "go", Steer: row.steer}, Wait: new(Wait)})
			if wire.CodeOf(err) != row.code || result.Text != row.text {
				t.Errorf("got %q, %v", result.Text, err)
			}
		})
	}
}

func TestLiveSessionIsStoppedOnlyForARouteChangeThatCanWork(t *testing.T) {
	idle := wire.Session{Host: "gpu1", ID: "0123", Provider: "claude", Route: wire.Terminal, Verdict: wire.Live, HolderPID: 1, Activity: wire.Idle}
	busy, needsKey := idle, idle
	busy.InTurn, needsKey.Env = true, []string{"KEY"}
	for name, row := range map[string]struct {
		session wire.Session
		want    wire.Route
		proof   wire.Proof
		calls   string
		code    wire.Code
	}{
		"idle":           {session: idle, want: wire.Structured, calls: "show probe stop resume"},
		"the same route": {session: idle, want: wire.Terminal, calls: "show resume"},
		"no route asked": {session: idle, calls: "show resume"},
		"in a turn":      {session: busy, want: wire.Structured, calls: "show", code: wire.CodeSessionLive},
		"a key missing":  {session: needsKey, want: wire.Structured, calls: "show", code: wire.CodeEnvMissing},
		"no provider":    {session: idle, want: wire.Structured, proof: wire.Proof{Error: &wire.Error{Code: wire.CodeProviderNotFound}}, calls: "show probe", code: wire.CodeProviderNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			var calls clienttest.Log
			c := scripted(t, func(x clienttest.Exchange) {
				calls.Add(string(x.Call.Op))
				x.Reply(wire.Reply{Session: &row.session, Proof: &row.proof})
			})
			_, err := c.Resume(t.Context(), Resume{Launch: Launch{Want: row.want}})
			if got := strings.Join(calls.Entries(), " "); got != row.calls || wire.CodeOf(err) != row.code {
				t.Errorf("called %q, and got %v", got, err)
			}
		})
	}
}

func TestRestoreResumesOnlyWhatWasLostAndGivesEachItsOwnVariables(t *testing.T) {
	exited := func(id string, change func(*wire.Session)) wire.Session {
		s := wire.Session{Host: "gpu1", ID: id, Name: id, Verdict: wire.Exited, Fence: 3}
		change(&s)
		return s
	}
	var resumed clienttest.Log
	c := scripted(t, func(x clienttest.Exchange) {
		switch {
		case x.Op == api.OpWatch:
			x.Hosts(api.Host{Name: "gpu1", Contact: api.Connected, Sessions: []wire.Session{
				exited("lost", func(s *wire.Session) { s.Lost, s.Tab.Closed, s.Env = true, true, []string{"A"} }),
				exited("broken", func(s *wire.Session) { s.Lost = true }),
				exited("stopped", func(s *wire.Session) { s.Stopped = true }),
				exited("done", func(s *wire.Session) { s.ExitCode = new(0) }),
			}})
		case x.Target.Session == "broken":
			x.Refuse(wire.CodeFolderNotFound)
		default:
			resumed.Add(fmt.Sprint(x.Target.Session, " ", x.Call.ID, " ", x.Call.Launch.Env))
			x.Reply(wire.Reply{Session: &wire.Session{Name: x.Target.Session}})
		}
	})
	result, err := c.Restore(t.Context(), Restore{Launch: Launch{Env: []string{"A=1", "B=2"}}})
	if got := resumed.Entries(); !slices.Equal(got, []string{"lost after-run-3 [A=1]"}) {
		t.Errorf("resumed %q", got)
	}
	if wire.CodeOf(err) != wire.CodeFolderNotFound || len(result.Sessions) != 1 || len(result.Failed) != 1 || result.Failed[0].Session.ID != "broken" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestStartOnSeveralHostsUsesOneIDAndOutlastsAFailure(t *testing.T) {
	var ids clienttest.Log
	c := scripted(t, func(x clienttest.Exchange) {
		switch {
		case x.Op == api.OpHosts:
			x.Reply(wire.Reply{})
		case ids.Add(x.Call.ID) >= 0 && x.Target.Host == "b":
			x.Refuse(wire.CodeHostUnreachable)
		default:
			x.Reply(wire.Reply{Session: &wire.Session{Host: x.Target.Host}})
		}
	})
	outcomes, err := c.StartAll(t.Context(), Start{Host: "a,b,c"})
	if err != nil || len(outcomes) != 3 || !outcomes[0].OK || outcomes[1].OK || outcomes[2].Session.Host != "c" {
		t.Errorf("got %+v, %v", outcomes, err)
	}
	if sent := ids.Entries(); len(sent) != 3 || len(slices.Compact(sent)) != 1 {
		t.Errorf("the ids were %q", ids.Entries())
	}
}

func TestAttemptKeepsItsIDUntilTheHostHasHadTheLastWord(t *testing.T) {
	failure := func(code wire.Code) error { return wire.Errorf(code, "%s", code) }
	unknown := failure(wire.CodeOutcomeUnknown)
	for _, row := range []struct {
		errs []error
		kept bool
	}{
		{[]error{nil}, false},
		{[]error{failure(wire.CodeHostUnreachable)}, false},
		{[]error{unknown}, true},
		{[]error{unknown, failure(wire.CodeHostUnreachable), failure(wire.CodeDiskFull), errors.New("no controller")}, true},
		{[]error{unknown, failure(wire.CodeConflict)}, false},
		{[]error{unknown, nil}, false},
	} {
		var attempt Attempt
		first := attempt.Begin()
		for _, err := range row.errs {
			attempt.End(err)
		}
		if kept := attempt.Begin() == first; kept != row.kept || attempt.Unknown != row.kept {
			t.Errorf("after %v: the id is kept: %v", row.errs, kept)
		}
	}
}

func TestEachWorkspaceWithTicketsIsSeenToOnce(t *testing.T) {
	in := func(id, folder string, role wire.Role, verdict wire.Verdict) wire.Session {
		return wire.Session{ID: id, Provider: "codex", Role: role, Verdict: verdict, Workspace: &wire.Workspace{Tickets: folder}}
	}
	found := []api.Host{{Name: "gpu1", Contact: api.Connected, Sessions: []wire.Session{
		in("1", "/in-use", "", wire.Live), in("2", "/in-use", "", wire.Live), in("3", "/ended", "", wire.Exited), in("4", "", "", wire.Live),
		in("5", "/served", "", wire.Live), in("6", "/served", wire.Orchestrator, wire.Live),
	}}}
	k := &orchestrators{handled: map[ticketFolder]bool{}}
	if due := k.due(found); len(due) != 1 || due[ticketFolder{"gpu1", "/in-use"}] != "codex" {
		t.Errorf("due are %v", due)
	}
	found[0].Sessions[5].Verdict = wire.Exited
	if due := k.due(found); len(due) != 0 {
		t.Errorf("once the user has stopped an Orchestrator, due are %v", due)
	}
}
