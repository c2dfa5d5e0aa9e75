package link

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestLongLivedStreamsLeaveRoomForCommands(t *testing.T) {
	var quota Quota
	var releases []func()
	fill := func(op wire.Op) (taken int) {
		for range 1100 {
			if release, err := quota.Take(op); err == nil {
				releases, taken = append(releases, release), taken+1
			}
		}
		return taken
	}
	for range 2 {
		forwards, reads, stops := fill(wire.OpForward), fill(wire.OpRead), fill(wire.OpStop)
		if forwards != 512 || reads != 384 || stops != 1100 {
			t.Errorf("took %d forwards, %d reads and %d stops", forwards, reads, stops)
		}
		for _, release := range releases {
			release()
		}
		releases = nil
	}
}
