package deploy

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/private"
)

// InstallLocal puts this machine's agent at program.
func (d *Deployer) InstallLocal(a *attempt.Attempt, program string) error {
	agent, err := d.loadAgent(a, LocalPlatform)
	if err != nil {
		return err
	}
	a.Progress("installing agent")
	content, err := agent.Unpack()
	if err != nil {
		return err
	}
	if err := private.MkdirAll(filepath.Dir(program)); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(program), uploadPrefix+rand.Text())
	defer os.Remove(temp)
	if err := shell.WriteProgram(temp, content); err != nil {
		return err
	}
	return replaceProgram(temp, program, os.Rename, os.Remove)
}

// LocalPlatform is that of the agent that runs on this machine.
var LocalPlatform = strings.Replace(runtime.GOOS+"/"+runtime.GOARCH, "windows/arm64", windowsPlatform, 1)
