//go:build unix

package review

import (
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/testenv/fuzzing"
	"orca-ctl.invalid/orca-ctl/wire"
)

func FuzzView(f *testing.F) {
	f.Add("a.go", []byte("@@ -1,2 +1,2 @@ func a\n x := 1\n-y := \"old\"\n+y := `new\t\x1b[2J`\n\\ No newline at end of file\n"), byte(60))
	f.Add("länge.md", []byte("@@ -0,0 +1 @@\n+# 日本語\r\n@@ -9 +10,0 @@\n-\xff\n"), byte(160))
	f.Fuzz(func(t *testing.T, path string, hunks []byte, extra byte) {
		fuzzing.Bound(t, 2*time.Second)
		diff := &wire.Diff{
			Files: []wire.FileDiff{{Path: path, Status: "modified", Added: 1, Removed: 1}},
			Patch: append([]byte("diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n"), hunks...),
		}
		client := clienttest.New(t, func(x clienttest.Exchange) { x.Reply(wire.Reply{Session: new(wire.Session), Diff: diff}) })
		r := open(t, &ops.Client{Client: client}, 20+int(extra), 24)
		for _, step := range []string{"down", "scroll_down", "last"} {
			r.do(step)
			for _, line := range r.frame.Lines {
				if look.Width(line) > r.size[0] || strings.ContainsAny(line, "\a\r\n\t") || strings.Contains(line, "\x1b[2J") {
					t.Fatalf("the line %q in:\n%s", line, r.screen())
				}
			}
		}
	})
}
