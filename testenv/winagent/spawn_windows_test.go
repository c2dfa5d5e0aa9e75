package winagent

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// words returns the same awkward arguments each time. One process takes them all, since starting one is slow.
func words(alphabet string) []string {
	word := rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 8, -1)
	return append(rapid.SliceOfN(word, 150, 150).Example(1), "", `a b\`, "&calc")
}

func arrive(t *testing.T, program string, args []string, lead ...string) {
	t.Helper()
	cmd := spawn.Command(t.Context(), program, append(lead, args...)...)
	cmd.Env = []string{"path=" + filepath.Dir(node)}
	output, err := cmd.CombinedOutput()
	var got []string
	if err != nil || json.Unmarshal(output, &got) != nil || !slices.Equal(got, args) {
		t.Errorf("%s was given\n%q\nand got (%v)\n%s", program, args, err, output)
	}
}

func TestAnyArgumentPassesAnNpmShim(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(folder(), "100% & more")
	args := append(words("a é日\t\n\"\\%&|<>^!()'"), "%PATH%", strings.Repeat("long", 2500))
	arrive(t, node, args, "args")
	arrive(t, install(dir, "args"), args)

	put(filepath.Join(dir, "node.exe"), string(must(os.ReadFile(node))))
	put(filepath.Join(dir, "native.CMD"), crlf("@ECHO off\nGOTO start\n:find_dp0\nSET dp0=%~dp0\nEXIT /b\n:start\nSETLOCAL\nCALL :find_dp0\n\"%dp0%\\x\\..\\node.exe\"   %*\n"))
	arrive(t, filepath.Join(dir, "native.CMD"), args, "args")
}

func TestBatchFileGetsWhatCmdCanCarryAndTheRestIsRefusedByName(t *testing.T) {
	t.Parallel()
	batch := filepath.Join(folder(), "my tool.bat")
	put(batch, crlf("@echo off\nset MORE=1\nnode args %*\n"))
	arrive(t, batch, words(`a é\&|<>^!()',;=`))
	for arg, name := range map[string]string{
		"a\nb": "a line break (in argument 1)", "%PATH%": "a percent sign", `"&calc`: "a quotation mark", strings.Repeat("x", 8191): "more than 8191 characters",
	} {
		if err := spawn.Command(t.Context(), batch, arg).Run(); err == nil || !strings.Contains(err.Error(), "cannot carry "+name) {
			t.Errorf("%.20q: %v", arg, err)
		}
	}
}

func TestLookupFollowsTheGivenEnvironmentInAnyCase(t *testing.T) {
	t.Parallel()
	dir := folder()
	shim := install(dir, "tool")
	put(filepath.Join(dir, "tool.exe"), "")
	env := environ.Set([]string{`PATH=C:\nowhere`}, `Path=.;"`+dir+`"`)
	if len(env) != 1 {
		t.Errorf("PATH is there twice: %q", env)
	}
	for pathext, want := range map[string]string{"": filepath.Join(dir, "tool.exe"), ".JS;.CMD;.EXE": shim, ".COM": ""} {
		if got, _ := spawn.Look("tool", append(env, "pathext="+pathext)); got != want {
			t.Errorf("with PATHEXT=%s the tool is %q, not %q", pathext, got, want)
		}
	}
}

func TestCancellingKillsOrphanedDescendants(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := spawn.Shell(ctx, `"`+node+`" tree`)
	output := must(cmd.StdoutPipe())
	check(cmd.Start())
	orphan := hold(t, pid(must(bufio.NewReader(output).ReadString('\n'))))
	cancel()
	if err := cmd.Wait(); err == nil || !orphan.ended(testTimeout) {
		t.Errorf("the command gave %v, or its descendant runs on", err)
	}
}

func TestChildThatWasNeverReleasedEndsWithItsParent(t *testing.T) {
	t.Parallel()
	cmd := spawn.Command(t.Context(), node, "hold")
	output, input := must(cmd.StdoutPipe()), must(cmd.StdinPipe())
	check(cmd.Start())
	child := hold(t, pid(must(bufio.NewReader(output).ReadString('\n'))))
	input.Close()
	if err := cmd.Wait(); err != nil || !child.ended(testTimeout) {
		t.Errorf("the parent gave %v, or its child is left", err)
	}
}
