package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/logind"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl/keeper"
	"orca-ctl.invalid/orca-ctl/internal/build"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// Below lowDisk a long session may fill the disk; below noDisk the next one will.
	lowDisk = 500 << 20
	noDisk  = 5 << 20
)

func check(name string, health wire.Health, format string, args ...any) wire.Check {
	return wire.Check{Name: name, Health: health, Detail: fmt.Sprintf(format, args...)}
}

// Checks checks everything that sessions need from this host.
func Checks(ctx context.Context, planner *launch.Planner, reg registry.Registry, from *wire.Launch) []wire.Check {
	checks := []wire.Check{stateFolder(reg), agent(planner.Agent), survival()}
	checks = append(checks, providers(ctx, planner, from)...)
	return append(checks, git(ctx, planner, from), disk(reg))
}

func stateFolder(reg registry.Registry) wire.Check {
	const name = "state folder"
	switch open, err := isShared(reg.Sessions()); {
	case err != nil:
		return check(name, wire.Failed, "%s cannot be written (%v); fix that, or set state_dir for this host in config.toml", reg, err)
	case open:
		return check(name, wire.Warning, "other users can look into %s; %s", reg.Sessions(), privacyRemedy)
	}
	return check(name, wire.Good, "%s", reg)
}

func agent(path string) wire.Check {
	if _, err := proc.Here(); err != nil {
		return check("agent", wire.Failed, "it cannot read the process table (%v), %s", err, tableRemedy)
	}
	return check("agent", wire.Good, "%s for %s/%s at %s", build.Version, runtime.GOOS, runtime.GOARCH, path)
}

func survival() wire.Check {
	const name = "survives logout"
	if warning := cmp.Or(logind.Warning(), keeper.Warning); warning != "" {
		return check(name, wire.Failed, "%s", warning)
	}
	if caution := logind.Caution(); caution != "" {
		return check(name, wire.Warning, "%s", caution)
	}
	return check(name, wire.Good, "nothing here is set to end sessions at logout")
}

// providers probes each provider. A missing one is a warning only if the host has none at all.
func providers(ctx context.Context, planner *launch.Planner, from *wire.Launch) []wire.Check {
	names := known.Names()
	for name, program := range from.Programs {
		if program.ACP {
			names = append(names, name)
		}
	}
	checks := make([]wire.Check, len(names))
	var proving sync.WaitGroup
	for i, name := range names {
		proving.Go(func() { checks[i] = provider(ctx, planner, name, from) })
	}
	proving.Wait()
	for _, c := range checks {
		if c.Health != wire.Skipped {
			return checks
		}
	}
	checks[0].Health = wire.Warning
	return checks
}

func provider(ctx context.Context, planner *launch.Planner, name string, from *wire.Launch) wire.Check {
	proof, err := planner.Prove(ctx, name, from)
	switch {
	case err != nil:
		return check(name, wire.Failed, "%v", err)
	case proof.Error != nil && proof.Error.Code == wire.CodeProviderNotFound:
		return check(name, wire.Skipped, "%v", proof.Error)
	case proof.Error != nil && proof.Error.Code == wire.CodeProviderTooOld:
		return check(name, wire.Warning, "%v. Until then it runs in a terminal", proof.Error)
	case proof.Error != nil:
		return check(name, wire.Failed, "%v", proof.Error)
	case proof.Catalog.LoggedOut:
		remedy := loginRemedy(name, runtime.GOOS, os.Getenv("SSH_CONNECTION") != "")
		return check(name, wire.Warning, "%s at %s is logged out; %s", proof.Catalog.Version, proof.Path, remedy)
	}
	return check(name, wire.Good, "%s at %s", proof.Catalog.Version, proof.Path)
}

// loginRemedy says how to log a provider in. On a Mac, Claude Code keeps its login in the Keychain, which an SSH login leaves locked.
func loginRemedy(provider, system string, overSSH bool) string {
	login := "run `orca-ctl login HOST " + provider + "`"
	if provider != "claude" || system != "darwin" || !overSSH {
		return login
	}
	return "over SSH the Keychain is locked, so a login can be neither read nor stored: export CLAUDE_CODE_OAUTH_TOKEN (from `claude setup-token`) in your shell's profile on the host, " +
		"or run `orca-ctl run HOST -- security unlock-keychain`, attach to give the password, and if need be " + login
}

func git(ctx context.Context, planner *launch.Planner, from *wire.Launch) wire.Check {
	if program, found := planner.Find(ctx, "git", from); found {
		return check("git", wire.Good, "%s", program.Path)
	}
	return check("git", wire.Warning, "not found; install it for worktrees and diffs")
}

func disk(reg registry.Registry) wire.Check {
	free, err := FreeSpace(string(reg))
	if err != nil {
		return check("disk", wire.Warning, "its free space is not known: %v", err)
	}
	health, remedy := wire.Good, ""
	if free < lowDisk {
		health, remedy = wire.Warning, "; free some, or set state_dir for this host in config.toml"
	}
	if free < noDisk {
		health = wire.Failed
	}
	return check("disk", health, "%d MiB free%s", free>>20, remedy)
}
