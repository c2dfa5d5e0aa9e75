// Package controller is all that runs on the user's machine: the commands and
// views, and the background controller that they share.
package controller

import (
	"fmt"
	"os"

	"orca-ctl.invalid/orca-ctl/controller/internal/cli"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/daemon"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/limits"
)

// Main runs orca-ctl with its arguments, and returns the exit code.
func Main(args []string) int {
	if hosts.Askpass() {
		return 0
	}
	limits.KeepOwnerAccess()
	if len(args) != 2 || args[0] != "controller" {
		return cli.Main(args)
	}
	if err := daemon.Main(config.Paths{State: args[1]}); err != nil {
		fmt.Fprintln(os.Stderr, "orca-ctl:", err)
		return 1
	}
	return 0
}
