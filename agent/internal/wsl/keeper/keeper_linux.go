// Package keeper keeps a WSL distro running for as long as it is needed.
//
// WSL stops a distro once no wsl.exe is attached to it. So one wsl.exe, which
// belongs to no link, runs Keep, and Keep ends when the last gateway and the
// last session have. A gateway that finds no keeper asks its controller for one.
package keeper

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// tokenVariable is set for a gateway that came through wsl.exe. It starts each line for the controller.
	tokenVariable = "ORCA_CTL_WSL"
	// startTimeout is how long a keeper may take to start and take its lock.
	startTimeout = 15 * time.Second
	// pollInterval is the pause between checks of a lock.
	pollInterval = 20 * time.Millisecond
)

// Warning says that the distro may stop under its sessions, and what to do. It is empty if that is not so.
var Warning string

// linked is locked by each gateway until it ends.
var linked *os.File

// locks opens the file that gateways share a lock on, and names the one that the keeper locks.
func locks(reg registry.Registry) (links *os.File, kept string, err error) {
	dir := filepath.Join(string(reg), "locks")
	if err = os.MkdirAll(dir, 0o700); err == nil {
		links, err = os.OpenFile(filepath.Join(dir, "links"), os.O_RDWR|os.O_CREATE, 0o600)
	}
	return links, filepath.Join(dir, "keeper"), err
}

// Enter prepares a gateway that came through wsl.exe, before it greets. For any other it does nothing.
func Enter(agent string, reg registry.Registry) {
	token := os.Getenv(tokenVariable)
	if token == "" {
		return
	}
	_ = os.Unsetenv(tokenVariable)
	wsl.DropWindowsPath()
	if why := ensureKeeper(token, agent, reg); why != "" {
		Warning = "sessions here will end soon after the link does, because nothing keeps the distro running (" + why +
			"); keep a terminal open in it, or set instanceIdleTimeout=-1 under [general] in .wslconfig"
	}
}

// ensureKeeper makes sure that a keeper is running, or returns the reason why none is.
func ensureKeeper(token, agent string, reg registry.Registry) (why string) {
	var kept string
	var err error
	if linked, kept, err = locks(reg); err == nil {
		err = syscall.Flock(int(linked.Fd()), syscall.LOCK_SH)
	}
	if err != nil {
		return err.Error()
	}
	// Now that we hold that lock, a running keeper will not exit.
	if lockfile.Held(kept) {
		return ""
	}
	fmt.Printf("\n%s keep %x %x\n", token, agent, string(reg))
	// The answer is one line. Read it byte by byte, because the link's own bytes follow.
	for next := make([]byte, 1); ; why += string(next) {
		if n, _ := os.Stdin.Read(next); n == 0 || next[0] == '\n' {
			break
		}
	}
	for began := time.Now(); why == "" && !lockfile.Held(kept); time.Sleep(pollInterval) {
		if time.Since(began) > startTimeout {
			return "the wsl.exe that was started for it did not arrive"
		}
	}
	return why
}

// Keep is the `keep` command.
func Keep(reg registry.Registry) error {
	links, path, err := locks(reg)
	if err != nil {
		return err
	}
	defer links.Close()
	kept, err := lockfile.Take(path)
	if err != nil {
		return err
	}
	defer kept.Close() // Closed before links, so that the next gateway sees that the keeper has gone.
	for {
		if err := syscall.Flock(int(links.Fd()), syscall.LOCK_EX); err != nil {
			return err
		}
		wait := needed(reg)
		if wait == nil {
			return nil
		}
		_ = syscall.Flock(int(links.Fd()), syscall.LOCK_UN)
		wait()
	}
}

// needed returns a function that waits for one thing that needs the distro, or nil if nothing does.
func needed(reg registry.Registry) (wait func()) {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	folders, _ := reg.Folders()
	for _, folder := range folders {
		// Check the holder first: while it starts a process or records its exit, no process is running.
		held := folder.Holder().AwaitVacant(now) != nil
		if record, err := folder.Read(); err == nil && folder.Judge(record).Verdict == wire.Live {
			return func() { _ = record.Run.Process.Await(context.Background()) }
		}
		if held {
			wait = func() { time.Sleep(10 * pollInterval) }
		}
	}
	return wait
}
