package proc

import "testing"

func TestMachineIsKnownByItsHardwareWhereBothSidesHaveThat(t *testing.T) {
	mac := Machine{Hardware: "uuid", Hostname: "home.local"}
	for name, c := range map[string]struct {
		recorded, here Machine
		same           bool
	}{
		"a Mac on another network":        {mac, Machine{Hardware: "uuid", Hostname: "dhcp-7.office"}, true},
		"another Mac of the same name":    {mac, Machine{Hardware: "other", Hostname: "home.local"}, false},
		"an older record":                 {Machine{Hostname: "home.local"}, mac, true},
		"an older record of another name": {Machine{Hostname: "studio.local"}, mac, false},
		"a clone of a Linux machine":      {Machine{ID: "m", Hostname: "gpu1"}, Machine{ID: "m", Hostname: "gpu2"}, false},
	} {
		if got := c.recorded.Same(c.here); got != c.same {
			t.Errorf("%s: same is %v", name, got)
		}
	}
}
