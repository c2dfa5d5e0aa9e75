package panel

import (
	"strings"
	"testing"
)

func TestNoActionNeedsAlt(t *testing.T) {
	for _, b := range defaultKeys() {
		if first := altLast(b.keys)[0]; strings.Contains(first, "alt+") {
			t.Errorf("on a Mac, %s is offered as %s", b.action, first)
		}
	}
}
