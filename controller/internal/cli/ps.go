package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	listTimeout = 3 * time.Second
	titleWidth  = 40
)

func psCommand(a *app) *cobra.Command {
	var all bool
	var timeout time.Duration
	command := a.command(&cobra.Command{
		Use:   "ps [HOST...]",
		Short: "List sessions with their verdicts",
		Long: `List the sessions of the named hosts, or of all known ones. Each host is asked now:
one that has not answered in time shows its sessions as unverifiable, with what was last known.`,
		Example:           "  orca-ctl ps\n  orca-ctl ps gpu1 --all --json",
		ValidArgsFunction: completer(a, hostArg|everyArg),
	}, func(ctx context.Context, names []string) error {
		if !a.json {
			return listAsTheyAnswer(ctx, a, names, timeout, all)
		}
		found, err := a.client.List(ctx, ops.List{Hosts: names, Timeout: timeout})
		if err != nil {
			return err
		}
		return printListing(a.console, found, all)
	})
	command.Flags().BoolVarP(&all, "all", "a", false, "include closed tabs")
	command.Flags().DurationVar(&timeout, "timeout", listTimeout, "how long to wait for slow hosts")
	return command
}

func printListing(out *console, found []api.Host, closedToo bool) error {
	result := ops.Flatten(found, closedToo)
	return out.show(result, func() {
		switch {
		case len(result.Sessions) > 0:
		case len(found) == 0:
			say("No host is known yet. Start with `orca-ctl attach HOST`.")
		case slices.ContainsFunc(found, func(host api.Host) bool { return host.Contact == api.Connected }):
			say("No sessions. Start one with `orca-ctl attach HOST` or `orca-ctl run HOST`.")
		}
		printSessions(out, result)
	})
}

func printSessions(out *console, result ops.Listing) {
	var rows [][]cell
	for _, session := range result.Sessions {
		rows = append(rows, sessionRow(session))
	}
	if len(rows) > 0 {
		out.table([]string{"SESSION", "VERDICT", "ACTIVITY", "PROVIDER", "FOLDER", "DETAIL"}, rows)
	}
	for _, host := range result.Hosts {
		printHostProblems(host)
	}
}

func sessionRow(session wire.Session) []cell {
	verdict := cell{string(session.Verdict), map[wire.Verdict]string{wire.Live: green, wire.Unverifiable: yellow, wire.Exited: red}[session.Verdict]}
	activity, detail := cell{text: string(session.Activity)}, cell{session.Evidence, faint}
	provider := session.Provider
	if session.Route == wire.Terminal && provider != wire.ProviderTerminal {
		provider += " (terminal)"
	}
	switch known := session.LastKnown; {
	case known != nil:
		activity.text, detail.text = "?", fmt.Sprintf("last known %s, %s", known.Verdict, ago(known.Time))
		if known.Verdict == wire.Live {
			detail.text = fmt.Sprintf("last known live and %s, %s", known.Activity, ago(known.Time))
		}
	case session.Verdict == wire.Exited:
		activity.text = "-"
	case session.Activity == wire.NeedsInput && len(session.Pending) == 0:
		activity.colour, detail = yellow, cell{text: "it asks in its terminal"}
	case len(session.Pending) > 0:
		activity.colour, detail = yellow, cell{text: session.Pending[0].ID + ": " + session.Pending[0].Summary}
	case session.Hold != nil && session.HolderPID != 0:
		activity.colour, detail = yellow, cell{text: inbox.HoldAdvice(&session)}
	case len(session.Background) > 0:
		var tasks []string
		for _, task := range session.Background {
			tasks = append(tasks, task.ID+": "+plain.Brief(task.Summary, titleWidth))
		}
		activity.text, detail = string(look.Doing(&session)), cell{text: strings.Join(tasks, "; ")}
	}
	if slices.ContainsFunc(session.Queue, func(prompt wire.Queued) bool { return prompt.State == wire.StateUnknown }) {
		detail.text += "; a prompt's delivery is unknown: see `orca-ctl queue ls`"
	}
	if title := session.Tab.Title; title != session.Name && title != "" {
		detail.text += " “" + plain.Brief(title, titleWidth) + "”"
	}
	if session.Tab.Closed {
		detail.text += " (tab closed)"
	}
	return []cell{{text: ops.Label(&session)}, verdict, activity, {text: provider}, {text: session.Cwd}, detail}
}

func printHostProblems(host api.Host) {
	switch {
	case host.Contact == api.Connected:
	case host.Reason != "":
		say("%s is %s: %s", host.Name, host.Contact, host.Reason)
	default:
		say("%s has not answered yet.", host.Name)
	}
	for _, command := range host.Unsettled {
		outcome := "has no known outcome yet"
		if command.Absent {
			outcome = "did not reach the host"
		}
		say("%s: the %s of %s %s; repeating it with --id %s is safe.", host.Name, command.Op, ago(command.Time), outcome, plain.Quote(command.ID))
	}
}
