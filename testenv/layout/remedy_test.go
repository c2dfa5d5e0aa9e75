package layout

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The agent does not know which front end shows its errors, nor what its host is called there.
func TestAgentsErrorsSpellOutNoCommandLine(t *testing.T) {
	commandLine := regexp.MustCompile("Errorf\\([^\"]*\".*`orca-ctl .*")
	err := filepath.WalkDir(filepath.Join("..", "..", "agent"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, found := range commandLine.FindAll(source, -1) {
			t.Errorf("%s: give this error a wire.Remedy instead: %s", path, found)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
