package layout

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// go test passes when -run matches nothing, so a renamed test would leave the core unnoticed.
func TestMakefileNamesTestsThatExist(t *testing.T) {
	files, _ := filepath.Glob("../e2e/*_test.go")
	var source strings.Builder
	for _, file := range files {
		source.WriteString(read(t, "testenv/e2e/"+filepath.Base(file)))
	}
	names := regexp.MustCompile(`\sTest[A-Z]\w+`).FindAllString(read(t, "Makefile"), -1)
	if len(names) == 0 {
		t.Fatal("the Makefile names no test")
	}
	for _, name := range names {
		if name = strings.TrimSpace(name); !strings.Contains(source.String(), "func "+name+"(") {
			t.Errorf("the Makefile names %s, which testenv/e2e does not have", name)
		}
	}
}
