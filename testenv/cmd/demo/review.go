//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	fixPrompt, badPrompt = "Mend it.", "Now make it shorter."
	// The project has one file, which the agent mends and then spoils.
	projectFile         = "login.py"
	broken, mended, bad = "now = datetime.now()\n", "now = datetime.now(UTC)\n", "now = 0\n"

	gitConfig = "[user]\nname = dev\nemail = dev@localhost\n"
)

// makeProject gives the user a repository, in which their commands run from now on.
func makeProject(s *stage, h *sshhost.Host) error {
	s.folder = filepath.Join(s.user.Home, "app")
	return errors.Join(
		os.Mkdir(s.folder, 0o700),
		os.WriteFile(filepath.Join(s.folder, projectFile), []byte(broken), 0o600),
		os.WriteFile(filepath.Join(s.user.Home, ".gitconfig"), []byte(gitConfig), 0o600),
		os.WriteFile(filepath.Join(h.HomeOnDisk, ".gitconfig"), []byte(gitConfig), 0o600),
		s.shell("git init -q -b main && git add . && git commit -qm 'Add the login'").Run())
}

func (s *stage) shell(script string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, "/bin/sh", "-c", script)
	cmd.Env, cmd.Dir = s.user.Env, s.folder
	return cmd
}

func worktreeFile(h *sshhost.Host) string {
	return filepath.Join(h.Home, "app.worktrees", name, projectFile)
}

func scriptEdits(api *modelapi.Server, h *sshhost.Host) {
	read := modelapi.Tool("Read", fmt.Sprintf(`{"file_path":%q}`, worktreeFile(h)))
	write := func(content string) modelapi.Step {
		return modelapi.Tool("Write", fmt.Sprintf(`{"file_path":%q,"content":%q}`, worktreeFile(h), content))
	}
	api.On(fixPrompt, read, write(mended), modelapi.Text("It compares in UTC now."))
	api.On(badPrompt, write(bad), modelapi.Text("It is much shorter now."))
}

func playReview(s *stage, cast *agent) {
	holds := func(content string) bool {
		text, _ := os.ReadFile(worktreeFile(cast.host))
		return string(text) == content
	}
	s.scene("Have it change the code twice. The second change is a mistake.")
	s.show("send", session, fixPrompt, "--wait")
	s.show("send", session, badPrompt, "--wait")
	s.show("turns", session)
	s.show("diff", session, "--turn", "3")
	s.claim(holds(bad), "the file is spoiled")

	s.scene("Take the files and the conversation back by one turn.")
	s.show("rewind", session, "--to", "2")
	s.claim(holds(mended), "the file is as turn 2 left it")

	s.scene("Commit the work, and bring it into the clone on this machine.")
	s.show("land", session, "--here", "--message", "Compare times in UTC")
	landed, _ := s.shell("git show " + name + ":" + projectFile).Output()
	s.claim(string(landed) == mended, "the clone has the branch %s, with the mended file", name)
}
