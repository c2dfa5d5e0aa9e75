//go:build linux

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
)

const module = "orca-ctl.invalid/orca-ctl"

// versions are those of the builds that an upgrade moves between: this checkout's, and the released commit's.
var versions = []string{"chaos", "chaos-released"}

// Programs are the builds that a round runs.
type Programs struct {
	// Controllers has an orca-ctl for each of versions, or for the first alone.
	Controllers []string
	StandIn     string
}

// Build makes both versions, with crash points, from the checkout that the
// caller runs in. dir must be on the file system of os.TempDir.
func Build(dir string) (Programs, error) {
	released, err := laptop.ReleasedSource()
	if err != nil {
		return Programs{}, err
	}
	return build(dir, nil, "", released)
}

// build makes one version from each folder of source.
func build(dir string, env []string, sources ...string) (Programs, error) {
	programs := Programs{StandIn: filepath.Join(dir, "standin")}
	if _, err := goTool("", []string{"CGO_ENABLED=0"}, "build", "-trimpath", "-buildvcs=false", "-o", programs.StandIn, module+"/testenv/cmd/standin"); err != nil {
		return programs, err
	}
	for i, source := range sources {
		version := versions[i]
		path := filepath.Join(dir, version)
		args := []string{"run", "-trimpath", module + "/hosts/internal/cmd/release", "-o", path, "-version", version, "-agents", "linux/" + runtime.GOARCH, "-crash"}
		if _, err := goTool(source, env, args...); err != nil {
			return programs, err
		}
		// A controller replaces itself only with a program file that is newer than its own.
		if err := os.Chtimes(path, time.Now(), time.Now()); err != nil {
			return programs, err
		}
		programs.Controllers = append(programs.Controllers, path)
	}
	return programs, os.Chmod(programs.StandIn, 0o755)
}

func goTool(dir string, env []string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
