package spawn

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

type platform struct {
	// Inherit lists handles that the child gets besides its standard three. Start calls HandleEnv with their values in
	// the child, and adds the variables that it returns.
	Inherit   []windows.Handle
	HandleEnv func([]windows.Handle) []string
	// DetachErr is set by Start if a Detached child could not leave this process's job.
	DetachErr error

	// shell, if set, is a command line for cmd.exe.
	shell string

	mu  sync.Mutex
	job Job // zero if there is none, or none any more
}

// Shell prepares a user's command line to run in cmd.exe, in the mode Isolated.
func Shell(ctx context.Context, text string) *Cmd {
	c := Command(ctx, Interpreter())
	c.shell, c.Mode = text, Isolated
	return c
}

// Start starts the child.
func (c *Cmd) Start() error {
	if c.Err != nil {
		return c.Cmd.Start() // It closes the pipes, and returns Err.
	}
	if c.SysProcAttr == nil {
		c.SysProcAttr = new(syscall.SysProcAttr)
	}
	if c.shell != "" {
		c.SysProcAttr.CmdLine, c.Err = interpreterLine(c.shell)
	} else if c.SysProcAttr.CmdLine == "" {
		c.Path, c.SysProcAttr.CmdLine, c.Err = commandLine(c.Path, c.Args, c.Environ(), c.Dir)
	}
	switch {
	case c.Err != nil, c.Mode == Foreground:
		return c.Cmd.Start()
	case c.Mode == Detached:
		return c.startDetached()
	}
	return c.startInJob()
}

func (c *Cmd) startInJob() error {
	// A console without a window, which the child's own children share in place of opening theirs.
	c.SysProcAttr.CreationFlags |= windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED
	c.mu.Lock()
	err := c.Cmd.Start()
	if err != nil {
		c.mu.Unlock()
		return err
	}
	var limits uint32
	if c.Mode == Helper {
		limits = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	}
	err = c.withHandle(func(process windows.Handle) (err error) {
		if c.job, err = putInJob(process, "", limits); err != nil {
			return err
		}
		return resume(process)
	})
	c.mu.Unlock()
	if err != nil {
		_ = c.Process.Kill()
		_ = c.Wait()
		return &os.PathError{Op: "start", Path: c.Path, Err: err}
	}
	return nil
}

func (c *Cmd) withHandle(use func(windows.Handle) error) (err error) {
	gone := c.Process.WithHandle(func(process uintptr) { err = use(windows.Handle(process)) })
	return errors.Join(gone, err)
}

// Wait waits for the child. What it left running is then out of Kill's reach.
func (c *Cmd) Wait() error {
	err := c.Cmd.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job != 0 {
		c.job.Close()
		c.job = 0
	}
	return err
}

// Kill ends a started child at once, and its descendants if its mode says so.
func (c *Cmd) Kill() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.job != 0 {
		return c.job.Kill()
	}
	return c.Process.Kill()
}

// runnable are the extensions that need no file association.
var runnable = []string{".com", ".exe", ".bat", ".cmd"}

// Executable returns the program that path names, with or without an extension from the PATHEXT of env.
func Executable(path string, env []string) (string, bool) {
	exts := strings.Split(cmp.Or(environ.Get(env, "PATHEXT"), strings.Join(runnable, ";")), ";")
	for _, ext := range slices.Concat([]string{""}, exts) {
		// npm leaves a script for sh, with no extension, beside each shim.
		if candidate := path + strings.ToLower(strings.TrimSpace(ext)); slices.Contains(runnable, extensionOf(candidate)) && isFile(candidate) {
			return candidate, true
		}
	}
	return path, false
}

// extensionOf ignores the dots and spaces that Windows drops from the end of a name.
func extensionOf(path string) string {
	return strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
}

// isFile also accepts an app execution alias, which is not a regular file.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// Interpreter is the system's cmd.exe, whatever ComSpec and PATH say.
func Interpreter() string { return inSystem("cmd.exe") }

func inSystem(name string) string {
	system, _ := windows.GetSystemDirectory()
	return filepath.Join(system, name)
}
