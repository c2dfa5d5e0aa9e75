//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
)

// tutorialStep is a command of the tutorial, and the lines that the page shows below it.
type tutorialStep struct {
	command string
	shown   []string
}

func readTutorial(t *testing.T) (steps []tutorialStep) {
	t.Helper()
	page := string(must(os.ReadFile("../../docs/tutorial.md"))(t))
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllStringSubmatch(page, -1) {
		for _, line := range strings.Split(block[1], "\n") {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				steps = append(steps, tutorialStep{command: command})
			} else {
				steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
			}
		}
	}
	return steps
}

// check fails unless output has the shown lines in order. Spacing is ignored, and … stands for any text.
func (s tutorialStep) check(t *testing.T, output string) {
	t.Helper()
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(strings.Join(s.shown, "…"))), "…", ".*")
	if !regexp.MustCompile(pattern).MatchString(squeeze(output)) {
		t.Errorf("for %s the tutorial shows:\n%s\nbut it printed:\n%s", s.command, strings.Join(s.shown, "\n"), output)
	}
}

func TestTutorialWorksAsWritten(t *testing.T) {
	w := newWorld(t)
	other := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2", API: w.api})
	check(t, os.WriteFile(w.SSHConfig(), []byte(w.host.Stanza()+"\n"+other.Stanza()), 0o600))
	const identity = "git config --global user.name dev && git config --global user.email dev@localhost"
	other.Run(t, identity)
	lid := modelapi.NewGate()
	w.api.On("fix the login test", modelapi.Shell("touch login.fixed"), modelapi.Text("The login test passes now."))
	w.api.On("add a test for logout", lid,
		modelapi.Tool("Write", `{"file_path":"`+w.host.Home+`/app.worktrees/fix/login/logout_test.py","content":"def test_logout(): ...\n"}`),
		modelapi.Text("I added logout_test.py."))
	w.api.On("this tests nothing", modelapi.Tool("Write", `{"file_path":"`+w.host.Home+`/app.worktrees/fix/login/logout_test.py","content":"\n"}`), modelapi.Text("I deleted its body."))

	shell := func(command string) []string {
		return []string{"sh", "-ec", `PATH=$0:$PATH; ` + command, filepath.Dir(w.Program)}
	}
	run := func(command string) string {
		t.Helper()
		argv := shell(command)
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Env, cmd.Dir = w.Env, w.Home
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
		return string(output)
	}
	run(identity + " && git init -q -b main app && cd app && echo hello >README && git add . && git commit -qm first")

	for _, step := range readTutorial(t) {
		switch step.command {
		case "orca-ctl attach login":
			term := tmux.Start(t, tmux.Options{Argv: shell(step.command), Env: w.Env, Dir: w.Home})
			step.check(t, term.Wait("y approve"))
			term.Keys("y")
			term.Wait("The login test passes now.")
			term.Wait(chatIdle)
			term.Keys("C-]")
			want(t, "the exit code of attach", term.WaitExit(), 0)
		case "orca-ctl ps":
			// The lid closes in the middle of the turn, which ends with no controller connected.
			lid.Wait(t)
			w.host.Relay.Cut()
			step.check(t, run(step.command))
			check(t, syscall.Kill(w.controller(), syscall.SIGKILL))
			lid.Release()
			eventually(t, "the file to be written", func() (bool, any) {
				_, err := os.Stat(filepath.Join(w.host.HomeOnDisk, "app.worktrees/fix/login/logout_test.py"))
				return err == nil, err
			})
			w.host.Relay.Heal()
			w.wait("login", "idle")
		default:
			step.check(t, run(step.command))
		}
	}
	wantText(t, "the landed branch", run("git -C app show fix/login"), "Fix login", "login.fixed", "+def test_logout")
	want(t, "the second host's worktrees", other.Run(t, "find . -name logout_test.py"), "")
}
