//go:build unix

package changes

import (
	"fmt"
	"os"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

func TestChangesAreDatedByTheTurnThatMadeThem(t *testing.T) {
	dir := t.TempDir()
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	path, _ := spawn.Look("git", env)
	in := git.Git{Program: proc.Program{Path: path, Args: []string{"git"}, Env: env}, Dir: dir}
	record, snapshot := new(registry.Record), new(Snapshot)
	record.Session.Created = time.Now().Add(-time.Minute)
	// turn runs a script as a turn, and gives the files and commits that are new since the turn before.
	turn := func(script string) string {
		t.Helper()
		cmd := spawn.Command(t.Context(), "/bin/sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, env
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		before := record.Session.Created
		if snapshot.Turn.Seq > 0 {
			before = snapshot.Turn.Time
		}
		var err error
		if snapshot, err = snapshot.Next(t.Context(), in, record, Turn{Seq: snapshot.Turn.Seq + 1, Time: time.Now()}); err != nil {
			t.Fatal(err)
		}
		files, commits := snapshot.After(before)
		return fmt.Sprint(files, commits, snapshot.Failure != "")
	}
	for _, step := range []struct{ script, want string }{
		// The repository has no commit yet, and a file from before the session.
		{"git init -q; git config user.name a; git config user.email a@example.com; touch -t 202001010000 old; echo 1 >'a b'; echo 1 >c", "2 0 false"},
		{"git add 'a b' c; git commit -qm x; git commit -qm x --allow-empty", "0 2 false"},
		{"echo 22 >c", "1 0 false"},
		{"true", "0 0 false"},
		{"echo 1 >unpacked; touch -t 202001010000 unpacked", "1 0 false"},
		{"mv .git/HEAD head; echo 333 >c", "0 0 true"},
		{"mv head .git/HEAD", "1 0 false"},
	} {
		if got := turn(step.script); got != step.want {
			t.Errorf("after %q the new files, commits and failure are %q, want %q (%s)", step.script, got, step.want, snapshot.Failure)
		}
	}
	if total := *snapshot.Total; total.Files != 4 || total.Added != 3 {
		t.Errorf("the total is %+v", total)
	}
}
