// Package agent is all that runs on an execution host. orca-ctl puts it there
// and starts it; nobody runs it by hand.
package agent

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"orca-ctl.invalid/orca-ctl/agent/internal/changes"
	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/gateway"
	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/logind"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/racecheck"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/role"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl/keeper"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/internal/limits"
)

const (
	// maxThreads keeps the runtime's memory per processor small on a large host.
	maxThreads = 4
	// gcPercent trades a little time for a heap that stays near what is in use.
	gcPercent = 50
	// snapshotGCPercent spares a snapshot, which a prompt waits for, most collections in its short life.
	snapshotGCPercent = 400
)

// Main runs orca-agent with its arguments, and returns the exit code.
func Main(args []string) int {
	self, err := os.Executable()
	command := ""
	if len(args) > 0 {
		command, args = args[0], args[1:]
	}
	if command != "gate" { // Not in the gate, whose umask the user's program inherits.
		limits.KeepOwnerAccess()
	}
	switch {
	case err != nil:
	case command == "gate":
		return proc.Gate()
	case command == "env":
		err = launch.PrintEnv(os.Stdout)
	case command == "version":
		fmt.Println(build.Version)
	case command == "hook" && len(args) >= 2:
		holder.Hook(registry.Folder(args[0]), args[1], args[2:])
	case command == "changes" && len(args) == 3:
		keepSmall()
		err = changes.Main(registry.Folder(args[0]), args[1], args[2])
	case command == "checkpoint" && len(args) == 2:
		keepSmall()
		debug.SetGCPercent(snapshotGCPercent)
		err = checkpoint.Main(registry.Folder(args[0]), checkpoint.ID(args[1]), os.Stdout)
	case command == "check" && len(args) == 1:
		keepSmall()
		err = racecheck.Main(registry.Folder(args[0]), holder.Mask)
	case command == "restore" && len(args) == 2:
		keepSmall()
		debug.SetGCPercent(snapshotGCPercent)
		err = checkpoint.RestoreMain(registry.Folder(args[0]), args[1], os.Stdout)
	case command == "tools" && len(args) == 1:
		err = role.Serve(holder.Post{Agent: self, Folder: registry.Folder(args[0])}, os.Stdin, os.Stdout)
	case command == "hold" && len(args) == 1:
		keepSmall()
		debug.SetGCPercent(gcPercent)
		err = holder.Main(self, registry.Folder(args[0]))
	case command == "keep" && len(args) == 1:
		keepSmall()
		err = keeper.Keep(registry.Registry(args[0]))
	case command == "serve" && len(args) == 1:
		// No syntax names the home folder in both cmd and PowerShell, so on Windows the path is relative to it.
		if args[0], err = filepath.Abs(args[0]); err != nil {
			break
		}
		logind.Escape(append([]string{self, command}, args...))
		keeper.Enter(self, registry.Registry(args[0]))
		// The gateway only forwards bytes, and switching threads would delay a keystroke more than that work does.
		if runtime.GOOS != "windows" { // On Windows a blocking read of its input would occupy the only processor.
			runtime.GOMAXPROCS(1)
		}
		// Catch SIGPIPE, so that a lost link fails a write instead of killing the gateway between two steps of a start.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		err = gateway.Serve(self, registry.Registry(args[0]), standardStreams())
	default:
		fmt.Fprintln(os.Stderr, "orca-agent is started by orca-ctl; run `orca-ctl attach HOST` on your own machine")
		return 2
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "orca-agent:", err)
		return 1
	}
	return 0
}

func keepSmall() { runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), maxThreads)) }

type stdio struct {
	io.Reader
	io.Writer
	close func()
}

func (s stdio) Close() error {
	s.close()
	return nil
}
