package registry

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestAProcessThatIsBeingReplacedIsLiveOnlyWhileItsHolderIs(t *testing.T) {
	here := proc.Place{Boot: proc.Boot{ID: "b", Init: 1, Namespace: "n"}}
	record := &Record{Place: here, Run: &Run{Process: proc.Identity{PID: 10}, Holder: proc.Identity{PID: 9}, Replacing: true}}
	for holder, wanted := range map[proc.Presence]wire.Verdict{proc.Present: wire.Live, proc.Absent: wire.Exited, proc.Reused: wire.Exited} {
		table := map[int]proc.Presence{10: proc.Absent, 9: holder}
		observer := Observer{
			Here:  func() (proc.Place, error) { return here, nil },
			Check: func(id proc.Identity) (proc.Presence, error) { return table[id.PID], nil },
		}
		if got := observer.Judge(record).Verdict; got != wanted {
			t.Errorf("with the holder %v, the verdict is %s", holder, got)
		}
	}
}
