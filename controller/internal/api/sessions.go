package api

import "orca-ctl.invalid/orca-ctl/wire"

// Placed is a session with the host that it is shown under.
type Placed struct {
	*wire.Session
	On *Host
}

// Sessions lists each session once, though two names may lead to its host. If several machines share a home folder, it
// is listed under the one that can verify its state.
func Sessions(hosts []Host) []Placed {
	var all []Placed
	index := map[string]int{}
	for h := range hosts {
		for s := range hosts[h].Sessions {
			placed := Placed{&hosts[h].Sessions[s], &hosts[h]}
			if i, seen := index[placed.ID]; !seen {
				index[placed.ID], all = len(all), append(all, placed)
			} else if all[i].Verdict == wire.Unverifiable && placed.Verdict != wire.Unverifiable {
				all[i] = placed
			}
		}
	}
	return all
}
