// Package spawn starts every child process of the product.
//
// On Windows it also handles what os/exec does not: arguments reach a .cmd or .bat file as they were given or are
// refused, npm's shims are bypassed, no console window appears, and a child is in a job object before it runs.
package spawn

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// Mode is how closely a child is tied to this process.
type Mode int

const (
	// Helper is a child that needs no terminal. On Windows, Kill ends its descendants too.
	Helper Mode = iota
	// Foreground is a child that takes over our terminal, as an editor does.
	Foreground
	// Isolated is a child with no terminal to prompt on. Kill also ends everything that it started.
	Isolated
	// Detached is a child that outlives this process and its login. Kill ends it alone.
	Detached
)

// Cmd is an exec.Cmd with a mode. The end of its context calls Kill.
type Cmd struct {
	*exec.Cmd
	Mode Mode
	// Console gives a Detached child on Windows a console without a window, which its children share in place of opening theirs.
	Console  bool
	platform //nolint:unused // Only Windows has fields there.
}

// ExitError is a program's failure.
type ExitError = exec.ExitError

// ErrWaitDelay says that a program succeeded, but left its output open past WaitDelay.
var ErrWaitDelay = exec.ErrWaitDelay

// Command prepares a Helper. A bare name is sought on this process's PATH; Look searches another.
func Command(ctx context.Context, name string, args ...string) *Cmd {
	c := &Cmd{Cmd: exec.CommandContext(ctx, name, args...)}
	c.Cancel = c.Kill
	return c
}

// Run starts the child and waits for it.
func (c *Cmd) Run() error {
	if err := c.Start(); err != nil {
		return err
	}
	return c.Wait()
}

// Output runs the child and gives its standard output.
func (c *Cmd) Output() ([]byte, error) {
	var output bytes.Buffer
	c.Stdout = &output
	err := c.Run()
	return output.Bytes(), err
}

// CombinedOutput runs the child and gives its standard output and error.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	var output bytes.Buffer
	c.Stdout, c.Stderr = &output, &output
	err := c.Run()
	return output.Bytes(), err
}

// LookPath finds a program on this process's PATH.
func LookPath(name string) (string, error) { return exec.LookPath(name) }

// Look finds a program on the PATH of env, but not through a relative entry.
func Look(name string, env []string) (string, bool) {
	for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, found := Executable(filepath.Join(dir, name), env); found {
			return path, true
		}
	}
	return "", false
}
