package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// askTrust decides whether a repository's set-up command may run: by --trust, or else by asking on the terminal.
func (a *app) askTrust(repo, command string) bool {
	if a.trust {
		return true
	}
	// Colours are not dropped here: all that would run must be seen.
	shown := strings.NewReplacer("\x1b", "␛", "\n", "\n    ").Replace(strings.TrimSpace(command))
	return a.confirm(fmt.Sprintf("%s wants to run this in each new worktree:\n\n    %s\n\nTrust it? ", repo, shown))
}

// confirm asks a question on the terminal. Without one, the answer is no.
func (a *app) confirm(question string) bool {
	if a.client.Ask == nil {
		return false
	}
	answer, _ := a.ask(a.ctx, hosts.Question{Text: question + "[y/N]"})
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// printSetup copies a set-up command's output to standard error, until it has exited.
func (a *app) printSetup(ctx context.Context, setup wire.Session) error {
	out := transcript.NewPrinter(os.Stderr, false)
	defer out.Close()
	return a.client.FollowOutput(ctx, setup, func(event wire.Event) {
		a.clearProgress()
		out.Print(event)
	})
}
