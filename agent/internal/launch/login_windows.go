package launch

import (
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// shellOf returns SHELL, where Windows' sshd names its DefaultShell, or else the command interpreter.
func shellOf(env []string) string {
	for _, name := range []string{"SHELL", "ComSpec"} {
		if path, found := spawn.Executable(environ.Get(env, name), env); found && filepath.IsAbs(path) {
			return path
		}
	}
	return spawn.Interpreter()
}

// captureLogin asks no shell: a login's environment comes whole from the registry.
func captureLogin(_ string, bare []string, _ string) login { return login{env: bare} }

// captureFolder runs no prompt hooks.
func captureFolder(_ string, inherited []string, _ string) login { return login{env: inherited} }
