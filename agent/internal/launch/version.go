package launch

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// versionTimeout bounds `--version`, which runs after the handshake has loaded the program.
const versionTimeout = 5 * time.Second

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)\.(\d+)`)

// askVersion runs the provider with --version. It returns "" if that names none.
func askVersion(ctx context.Context, at located) string {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	program := at.withRoot()
	var output lines.Tail
	cmd := spawn.Command(ctx, program.Path)
	cmd.Args, cmd.Env, cmd.Dir = slices.Concat(program.Args, at.settings.Args, []string{"--version"}), program.Env, environ.Home(program.Env)
	cmd.Mode, cmd.Stdout, cmd.WaitDelay = spawn.Isolated, &output, probeExitTimeout
	_ = cmd.Run()
	for line := range strings.Lines(output.String()) {
		// A wrapper script or version manager may print a version of its own.
		if strings.Contains(line, at.VersionLabel) {
			return versionNumber.FindString(line)
		}
	}
	return ""
}

// checkVersion refuses a version below the provider's oldest. One that is
// unknown, or 0.0.0 as in a build from source, is left to the handshake.
func checkVersion(at located, version string) error {
	if !Older(version, at.Oldest) {
		return nil
	}
	return wire.Errorf(wire.CodeProviderTooOld, "%s is version %s, and a chat needs %s or later; update %s on the host", at.program.Path, version, at.Oldest, at.Name)
}

// Older reports whether a version is known to be below another.
func Older(version, other string) bool {
	a, b := parseVersion(version), parseVersion(other)
	return a != [3]int{} && slices.Compare(a[:], b[:]) < 0
}

func parseVersion(version string) (numbers [3]int) {
	if match := versionNumber.FindStringSubmatch(version); match != nil {
		for i := range numbers {
			numbers[i], _ = strconv.Atoi(match[i+1])
		}
	}
	return numbers
}
