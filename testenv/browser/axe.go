//go:build unix

package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

const axeVersion = "4.14.1"

// FetchAxe returns the script of axe-core, which it gets from npm once.
func FetchAxe(ctx context.Context) (string, error) {
	dir, err := need.Cached("axe-core/"+axeVersion, func(dir string) error {
		for _, words := range [][]string{
			{"npm", "pack", "--loglevel=error", "--ignore-scripts", "axe-core@" + axeVersion},
			{"tar", "-xzf", "axe-core-" + axeVersion + ".tgz", "--strip-components=1", "package/axe.min.js"},
		} {
			cmd := exec.CommandContext(ctx, words[0], words[1:]...)
			cmd.Dir = dir
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("fetch axe-core: %w: %s", err, output)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	script, err := os.ReadFile(filepath.Join(dir, "axe.min.js"))
	return string(script), err
}

// Violations runs all of axe-core's default rules on the page as it is now.
func (b *Browser) Violations(axe string) (found []string, err error) {
	var loaded bool
	if err = b.Eval(&loaded, "return !!window.axe"); err == nil && !loaded {
		err = b.Eval(nil, axe)
	}
	if err != nil {
		return nil, err
	}
	err = b.Eval(&found, `return axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) =>
		violations.flatMap((v) => v.nodes.map((node) => v.id + ": " + node.html.slice(0, 200) + "\n" + node.failureSummary)))`)
	return found, err
}
