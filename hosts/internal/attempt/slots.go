package attempt

import (
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
)

// heldSlots are the slots of one dial.
type heldSlots []*slots.Slot

// Enter takes a slot of each pool, with the clock stopped. Every caller lists
// them from the far end of its route to the near one, so none waits in a circle.
func (a *Attempt) Enter(pools ...slots.Pool) (heldSlots, error) {
	defer a.pause()()
	var all heldSlots
	for _, pool := range pools {
		slot, err := pool.Take(a.Ctx)
		if err != nil {
			all.Free()
			return nil, err
		}
		slot.Keep() // Its time starts once the dial does.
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
