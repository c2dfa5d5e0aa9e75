package client

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
)

func TestHostsThatFailInTurnHaveBothFailed(t *testing.T) {
	var seen []api.Host
	for _, step := range [][2][2]api.Contact{
		{{api.Unreachable, api.Connecting}, {api.Unreachable, api.Connecting}},
		{{api.Connecting, api.Unreachable}, {api.Unreachable, api.Unreachable}},
		{{api.Connected, api.Connecting}, {api.Connected, api.Unreachable}},
		{{api.Connecting, api.Connecting}, {api.Connecting, api.Unreachable}},
	} {
		seen = withFailures([]api.Host{{Name: "a", Contact: step[0][0]}, {Name: "b", Contact: step[0][1]}}, seen)
		if got := [2]api.Contact{seen[0].Contact, seen[1].Contact}; got != step[1] {
			t.Fatalf("%v gave %v", step[0], got)
		}
	}
}
