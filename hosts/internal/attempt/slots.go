package attempt

import (
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
)

// heldSlots are the slots of one dial.
type heldSlots []*slots.Slot

// Enter takes a slot from each pool, with the deadline suspended. Every caller lists the pools from the far end of its
// route to the near one, which prevents deadlock.
func (a *Attempt) Enter(pools ...slots.Pool) (heldSlots, error) {
	defer a.pause()()
	var all heldSlots
	for _, pool := range pools {
		slot, err := pool.Take(a.Ctx)
		if err != nil {
			all.Free()
			return nil, err
		}
		slot.Keep() // Its timeout starts only when the dial does.
		all = append(all, slot)
	}
	for _, slot := range all {
		slot.Renew()
	}
	return all, nil
}

func (h heldSlots) Free() {
	for _, slot := range h {
		slot.Free()
	}
}
