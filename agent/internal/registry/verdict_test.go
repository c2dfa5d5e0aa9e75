package registry

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestNoVerdictWithoutProof(t *testing.T) {
	here := proc.Place{Machine: proc.Machine{ID: "m", Hostname: "gpu1"}, Boot: proc.Boot{ID: "b", Init: 1, Namespace: "n"}}
	machines := rapid.SampledFrom([]proc.Machine{here.Machine, {ID: "other", Hostname: "gpu1"}, {ID: "m", Hostname: "gpu2"}})
	boots := rapid.SampledFrom([]proc.Boot{here.Boot, here.Boot, {ID: "other", Init: 1, Namespace: "n"}, {ID: "b", Init: 2, Namespace: "n"}, {ID: "b", Init: 1, Namespace: "other"}})
	failures := rapid.SampledFrom([]error{nil, nil, errors.New("hidden")})
	presences := rapid.SampledFrom([]proc.Presence{proc.Present, proc.Absent, proc.Reused, proc.Zombie})
	process, holder := proc.Identity{PID: 10, Start: 5}, proc.Identity{PID: 9, Start: 4}

	rapid.Check(t, func(t *rapid.T) {
		record := &Record{
			Place: proc.Place{Machine: machines.Draw(t, "machine"), Boot: boots.Draw(t, "boot")},
			Run:   rapid.SampledFrom([]*Run{{Process: process, Holder: holder}, {Process: process, Holder: holder, Exit: &Exit{Evidence: "seen"}}, nil}).Draw(t, "run"),
			Session: wire.Session{
				Verdict:  rapid.SampledFrom([]wire.Verdict{wire.Live, wire.Exited}).Draw(t, "stored verdict"),
				Activity: wire.NeedsInput, Pending: []wire.Pending{{ID: "r1"}}, Queue: []wire.Queued{{State: wire.StateSent}},
			},
		}
		table := map[proc.Identity]proc.Presence{process: presences.Draw(t, "process"), holder: presences.Draw(t, "holder")}
		hereErr, checkErr, locked := failures.Draw(t, "here"), failures.Draw(t, "check"), rapid.Bool().Draw(t, "locked")
		session := Observer{
			Here:      func() (proc.Place, error) { return here, hereErr },
			Check:     func(id proc.Identity) (proc.Presence, error) { return table[id], checkErr },
			RunLocked: func() bool { return locked },
		}.Judge(record)

		observable := record.Unended() && hereErr == nil
		lookedUp := observable && record.Place.Boot == here.Boot && checkErr == nil
		rebooted := observable && record.Place.Boot != here.Boot && record.Place.Machine == here.Machine && !locked
		want := wire.Unverifiable
		switch {
		case lookedUp && table[process] == proc.Present:
			want = wire.Live
		case lookedUp, rebooted, record.Run != nil && record.Run.Exit != nil:
			want = wire.Exited
		}
		if session.Verdict != want || session.Evidence == "" {
			t.Fatalf("got %s (%s), want %s", session.Verdict, session.Evidence, want)
		}
		heard := want == wire.Live && table[holder] == proc.Present
		if heard != (session.HolderPID != 0) {
			t.Fatalf("the holder is given as %d", session.HolderPID)
		}
		if !heard && want != wire.Unverifiable && (session.Activity != wire.Idle || len(session.Pending) > 0 || session.Queue[0].State != wire.StateUnknown) {
			t.Fatalf("nobody hears the session, and it shows %s, %+v and %+v", session.Activity, session.Pending, session.Queue)
		}
		if !slices.Equal(record.Session.Queue, []wire.Queued{{State: wire.StateSent}}) {
			t.Fatal("judging changed the record")
		}
	})
}

func TestIDFromTheWireIsNoPath(t *testing.T) {
	for _, id := range []string{"", "..", "0/../../../etc/0", "0123456789ABCDEF", "0123456789abcdef0"} {
		if folder, err := Registry("/state").Folder(id); wire.CodeOf(err) != wire.CodeSessionNotFound {
			t.Errorf("%q gave %q, %v", id, folder, err)
		}
	}
}
