package transcript

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// FuzzEvents lays out whatever events a host could send.
func FuzzEvents(f *testing.F) {
	var lines []byte
	for _, event := range everyKind("\x1b[2J") {
		line, _ := json.Marshal(event)
		lines = append(append(lines, line...), '\n')
	}
	f.Add(lines, uint8(40))
	f.Add([]byte(`{"kind":"request","id":"a"}`+"\n"+`{"kind":"tool","state":"\u001b[2J"}`+"\n"+`{"kind":"resolution","id":"a","state":"\u009b"}`), uint8(0))
	styles := regexp.MustCompile("\x1b\\[[0-9;]*m")
	f.Fuzz(func(t *testing.T, lines []byte, width uint8) {
		var events []wire.Event
		for line := range bytes.Lines(lines) {
			if event := new(wire.Event); json.Unmarshal(line, event) == nil {
				events = append(events, *event)
			}
		}
		for _, shown := range []string{fed(20+int(width), events...), printed(events...), exported(events...)} {
			if strings.ContainsAny(styles.ReplaceAllString(shown, ""), "\x1b\u009b\a\r\b") {
				t.Errorf("a control character is in %q", shown)
			}
		}
	})
}
