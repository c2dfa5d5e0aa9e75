package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("a[1:3]:22 x='y z' # c\n[g:children]\nh\n[h]\n[::1]:22\n[h:vars]\nx = 1\n")
	f.Add("all: &a\n  hosts:\n    w[a:c]: {<<: *a, x: !vault y}\n  children:\n    g: *a\n")
	f.Fuzz(func(t *testing.T, content string) {
		inv, err := parse("file", content)
		if err != nil && !strings.HasPrefix(err.Error(), "file") {
			t.Fatalf("the error names no file: %v", err)
		} else if err == nil && len(inv.hosts) > maxHosts {
			t.Fatalf("%d hosts", len(inv.hosts))
		}
	})
}

func TestLargeInventoriesTakeMemoryInProportion(t *testing.T) {
	numbered := func(count int, line string) string {
		var lines strings.Builder
		for n := range count {
			fmt.Fprintf(&lines, line, n)
		}
		return lines.String()
	}
	for _, c := range []struct{ name, content, refusal string }{
		{"most.yml", "all:\n  hosts:\n" + numbered(maxHosts, "    h%d:\n") + "  vars:\n" + numbered(100, "    v%d: x\n"), ""},
		{"nested.yml", "all: " + strings.Repeat("[", 20_000), "depth"},
		{"large.ini", strings.Repeat("#", maxFile+1), "8 MiB"},
	} {
		path := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(path)
		runtime.ReadMemStats(&after)
		if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 100 || (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s took %d MiB, and gave %v", c.name, used, err)
		}
	}
}
