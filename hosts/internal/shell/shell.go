// Package shell runs programs as the user's shell would: with its environment,
// its PATH and its folder, none of which the background controller shares.
package shell

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// outputGrace is how long a program's children may hold its output open after it exits.
const outputGrace = 200 * time.Millisecond

// Shell is the environment and working folder of a user's command.
type Shell struct {
	Env []string
	Dir string
}

// Getenv is the variable's last value, or empty.
func (s Shell) Getenv(name string) string { return environ.Get(s.Env, name) }

// Find is the program's path, or empty. Relative PATH entries are not searched.
func (s Shell) Find(program string) string {
	path, _ := spawn.Look(program, s.Env)
	return path
}

// Abs resolves path against the shell's folder.
func (s Shell) Abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir, path)
}

// Command prepares a program in a session of its own, so that it has no
// terminal to ask on. When ctx ends, it is killed along with all that it started.
func (s Shell) Command(ctx context.Context, path string, args ...string) *spawn.Cmd {
	cmd := spawn.Command(ctx, path, args...)
	cmd.Env = append([]string{}, s.Env...) // Never nil, which would inherit ours.
	cmd.Dir = "/"                          // The user's folder may be gone by the time of a reconnect.
	if info, err := os.Stat(s.Dir); err == nil && info.IsDir() {
		cmd.Dir = s.Dir
	}
	cmd.WaitDelay = outputGrace
	cmd.Mode = spawn.Isolated
	return cmd
}

// Quote makes text one word for sh, bash, zsh, fish and tcsh alike. tcsh
// expands ! and fish reads \ inside single quotes, so both go outside them.
// No quoting carries a newline through tcsh.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`, `\`, `'\\'`).Replace(text) + "'"
}

// Digest stands for a command in a host's key, since the command may hold a secret.
func Digest(command string) string {
	sum := sha256.Sum256([]byte(command))
	return fmt.Sprintf("%x", sum[:8])
}
