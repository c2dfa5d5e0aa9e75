package laptop

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// ErrNoHistory says that the checkout lacks the released commit, as a shallow clone does.
var ErrNoHistory = errors.New("the checkout lacks the released commit; run git fetch --unshallow")

// ReleasedSource returns a folder with the source of the commit that .ci/released names.
func ReleasedSource() (string, error) {
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	root := strings.TrimSpace(string(output))
	name, err := os.ReadFile(filepath.Join(root, ".ci", "released"))
	if err != nil {
		return "", err
	}
	commit := strings.TrimSpace(string(name))
	return need.Cached("released-"+commit, func(dir string) error {
		if exec.Command("git", "-C", root, "cat-file", "-e", commit).Run() != nil {
			return ErrNoHistory
		}
		if output, err := exec.Command("sh", "-c", `git -C "$0" archive "$1" | tar -xC "$2"`, root, commit, dir).CombinedOutput(); err != nil {
			return fmt.Errorf("export %s: %w: %s", commit, err, output)
		}
		return nil
	})
}
