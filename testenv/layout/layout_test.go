package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePrefix = "orca-ctl.invalid/orca-ctl/"

func goTool(t *testing.T, env []string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}

func TestImportsPointOneWay(t *testing.T) {
	sshAndUI := []string{
		"golang.org/x/crypto/ssh", "github.com/gliderlabs/", "github.com/pkg/sftp", "github.com/kevinburke/ssh_config",
		"charm.land/", "github.com/charmbracelet/", "github.com/yuin/goldmark", "github.com/spf13/",
	}
	for part, banned := range map[string][]string{
		"wire":           {modulePrefix},
		"agent":          append([]string{modulePrefix + "hosts", modulePrefix + "controller", modulePrefix + "testenv"}, sshAndUI...),
		"cmd/orca-agent": append([]string{modulePrefix + "hosts", modulePrefix + "controller", modulePrefix + "testenv"}, sshAndUI...),
		"hosts":          {modulePrefix + "agent", modulePrefix + "controller", modulePrefix + "testenv"},
		"controller":     {modulePrefix + "agent", modulePrefix + "testenv"},
	} {
		for _, system := range []string{"linux", "darwin", "windows"} {
			t.Run(part+"/"+system, func(t *testing.T) {
				// With -deps, what is reached through another package counts too.
				listed := goTool(t, []string{"GOOS=" + system}, "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, modulePrefix+part+"/...")
				if !strings.Contains(listed, modulePrefix+part+" ") {
					t.Fatalf("go list does not know %s", part)
				}
				for line := range strings.Lines(listed) {
					packages := strings.Fields(line)
					for _, imported := range packages[1:] {
						within := func(prefix string) bool { return strings.HasPrefix(imported, prefix) }
						if !within(modulePrefix+part) && slices.ContainsFunc(banned, within) {
							t.Errorf("%s must not depend on %s, which %s imports", part, imported, packages[0])
						}
					}
				}
			})
		}
	}
}
