//go:build unix

package share

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestADeviceHasLimitedStreamsAndAGuestSmallFrames(t *testing.T) {
	m := newMachine(t)
	busy := m.device(Grant{Device: "busy", Scope: Watch})
	for range MaxStreams {
		conn, err := busy.Open()
		check(t, err)
		defer conn.Close()
	}
	conn, err := busy.Open()
	check(t, err)
	defer conn.Close()
	if err := conn.Receive(wire.TypeReply, new(wire.Reply)); wire.CodeOf(err) != wire.CodeTooLarge {
		t.Errorf("one more stream gave %v", err)
	}

	conn, err = m.device(Grant{Device: "guest", Scope: Answer}).Open()
	check(t, err)
	defer conn.Close()
	// The host refuses at the frame's header, so the rest may never be taken.
	go func() { _ = conn.Write(wire.TypeCall, []byte("{}"+strings.Repeat(" ", MaxGuestFrame-1))) }()
	if err := conn.Receive(wire.TypeReply, new(wire.Reply)); wire.CodeOf(err) != wire.CodeTooLarge {
		t.Errorf("a frame past the limit gave %v", err)
	}
}
