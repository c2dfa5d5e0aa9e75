//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("x", len(p))), nil }

func TestPastALimitTheRefusalNeedsNoMemory(t *testing.T) {
	u := cappedUser(t)
	controller := u.controller()
	send := u.Command("send", "good", "-")
	send.Stdin = endless{}
	said, _ := send.CombinedOutput()
	wantText(t, "an endless prompt", string(said), "limit of 1 MiB")

	for name, size := range map[string]int64{"huge.png": 8 << 30, "large.png": wire.MaxImage, "small.png": 1000} {
		path := filepath.Join(u.Home, name)
		check(t, os.WriteFile(path, smallPNG(t), 0o600))
		check(t, os.Truncate(path, size))
	}
	images := func(name string, count int) []string {
		return append([]string{"send", "good", "look"}, slices.Repeat([]string{"--image", name}, count)...)
	}
	u.refused(1, wire.CodeTooLarge, images("huge.png", 1), "10 MiB")
	u.refused(1, wire.CodeTooLarge, images("large.png", 200), "24 MiB")
	u.refused(1, wire.CodeTooLarge, images("small.png", 101), "at most 100")
	u.refused(1, wire.CodeTooLarge, []string{"set", "good", "--model", strings.Repeat("m", 257)}, "256 bytes")
	u.refused(1, wire.CodeTooLarge, append([]string{"answer", "good"}, slices.Repeat([]string{strings.Repeat("a", 110_000)}, 10)...), "1 MiB")

	u.ok("run", "local", "--structured", "--name", "busy", "--prompt", "mute")
	for range wire.MaxQueue - 1 {
		u.ok("send", "busy", "wait")
	}
	u.refused(1, wire.CodeTooLarge, []string{"send", "busy", "one more"}, "100 prompts", "queue rm")
	u.wantUnaffected("limits", controller)
}

func TestTrimmedJournalKeepsItsIdsAndAllThatWaits(t *testing.T) {
	u := localUser(t)
	u.configure("journal_mb = 1\n" + standInConfig)
	session := u.ok("run", "local", "--structured", "--name", "s").Session
	u.talk("s", "first", "--id", "first")
	old := u.events("s", "--tail", "1")[0]

	// The turn asks, and says much more than the journal holds, and only then waits.
	script := `{"type":"control_request","request_id":"q","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"make"}}}` + "\n"
	for i := range 600 {
		script += assistantLine(fmt.Sprint(strings.Repeat("x", 10_000), i))
	}
	check(t, os.WriteFile(filepath.Join(u.Home, "flood"), []byte(script), 0o600))
	u.ok("run", "local", "--name", "pipe", "--wait", "--", "mkfifo", "play")
	u.ok("send", "s", "play")
	u.ok("send", "s", "behind", "--id", "behind")
	u.ok("run", "local", "--name", "flood", "--", "sh", "-c", "cat flood - > play")
	u.follow("s").untilSaid("x599")

	var kinds []wire.Kind
	events, last := u.events("s", "--after", string(old.Cursor)), old.Seq
	for _, event := range events {
		want(t, fmt.Sprint("event ", event.Seq, " follows the last, or is a gap"), event.Seq == last+1 || event.Kind == wire.KindGap && event.Seq > last, true)
		if last = event.Seq; event.Kind != wire.KindText {
			kinds = append(kinds, event.Kind)
		}
	}
	for _, kind := range []wire.Kind{wire.KindGap, wire.KindPrompt, wire.KindDelivery, wire.KindRequest} {
		want(t, fmt.Sprint(kind, " is among ", kinds), slices.Contains(kinds, kind), true)
	}
	want(t, "the newest words are kept", len(laptop.Said(events)) > 800_000, true)
	journal := must(os.Stat(filepath.Join(u.State, "local", "sessions", session.ID, "journal.db")))(t)
	want(t, fmt.Sprint("a journal of ", journal.Size(), " bytes has levelled off"), journal.Size() <= 4<<20, true)

	u.ok("approve", "s")
	u.ok("stop", "flood")
	u.talk("s", "behind", "--id", "behind")
	u.wait("s", "idle")
	want(t, "the first id is still used", u.ok("send", "s", "first", "--id", "first").Replayed, true)
	u.fails(3, wire.CodeOutcomeUnknown, "send", "s", "first", "--id", "first", "--wait")
	want(t, "what arrived", string(must(os.ReadFile(filepath.Join(u.Home, "heard")))(t)), "first\nplay\nbehind\n")
}
