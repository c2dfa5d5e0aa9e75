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
	// minDetail is the least width to which the last column is cut, so that a row fits the terminal.
	minDetail = 20
)

// listView says what a listing shows.
type listView struct{ closedToo, evidence bool }

func psCommand(a *app) *cobra.Command {
	var view listView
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
			return listAsTheyAnswer(ctx, a, names, timeout, view)
		}
		found, err := a.client.List(ctx, ops.List{Hosts: names, Timeout: timeout})
		if err != nil {
			return err
		}
		return printListing(a.console, found, view)
	})
	command.Flags().BoolVarP(&view.closedToo, "all", "a", false, "include closed tabs")
	command.Flags().BoolVar(&view.evidence, "evidence", false, "show the evidence for live sessions too, and each session's whole folder")
	command.Flags().DurationVar(&timeout, "timeout", listTimeout, "how long to wait for slow hosts")
	return command
}

func printListing(out *console, found []api.Host, view listView) error {
	result := ops.Flatten(found, view.closedToo)
	return out.show(result, func() {
		switch {
		case len(result.Sessions) > 0:
		case len(found) == 0:
			say("No host is known yet. Start with `orca-ctl attach HOST`.")
		case slices.ContainsFunc(found, func(host api.Host) bool { return host.Contact == api.Connected }):
			say("No sessions. Start one with `orca-ctl attach HOST` or `orca-ctl run HOST`.")
		}
		printSessions(out, result, view)
	})
}

func printSessions(out *console, result ops.Listing, view listView) {
	heading := []string{"SESSION", "VERDICT", "ACTIVITY", "PROVIDER", "WHERE", "CHANGES", "AGE", "DETAIL"}
	var rows [][]cell
	for _, session := range result.Sessions {
		rows = append(rows, sessionRow(session, view.evidence))
	}
	if at := slices.Index(heading, "CHANGES"); !slices.ContainsFunc(rows, func(row []cell) bool { return row[at].text != "" }) {
		heading = slices.Delete(heading, at, at+1)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], at, at+1)
		}
	}
	if !view.evidence {
		clipDetails(heading, rows, int(out.size().Cols))
	}
	if len(rows) > 0 {
		out.table(heading, rows)
	}
	for _, host := range result.Hosts {
		printHostProblems(host)
	}
}

// clipDetails cuts the last column at the terminal's width, except where it says what waits for a person.
func clipDetails(heading []string, rows [][]cell, width int) {
	last, activityColumn := len(heading)-1, slices.Index(heading, "ACTIVITY")
	for column, title := range heading[:last] {
		widest := len(title)
		for _, row := range rows {
			widest = max(widest, look.Width(row[column].text))
		}
		width -= widest + 2
	}
	for _, row := range rows {
		if width >= minDetail && row[last].colour != yellow && row[activityColumn].colour != yellow {
			row[last].text = look.Clip(row[last].text, width)
		}
	}
}

func sessionRow(session wire.Session, evidence bool) []cell {
	verdict := cell{string(session.Verdict), map[wire.Verdict]string{wire.Live: green, wire.Unverifiable: yellow, wire.Exited: red}[session.Verdict]}
	activity, detail := cell{text: string(session.Activity)}, cell{look.LastLine(&session), faint}
	provider := session.Provider
	if session.Route == wire.Terminal && provider != wire.ProviderTerminal {
		provider += " (terminal)"
	}
	switch known := session.LastKnown; {
	case known != nil:
		activity.text, detail = "?", cell{text: fmt.Sprintf("last known %s, %s", known.Verdict, ago(known.Time))}
		if known.Verdict == wire.Live {
			detail.text = fmt.Sprintf("last known live and %s, %s", known.Activity, ago(known.Time))
		}
	case session.Verdict == wire.Exited:
		activity.text, detail = "-", cell{text: session.Evidence}
	case session.Verdict != wire.Live, session.HolderPID == 0:
		detail = cell{text: session.Evidence}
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
	if news := session.News; news != nil && news.Kind == wire.ItemFailed && session.Hold == nil {
		if detail.colour == faint {
			detail.text = ""
		}
		detail = cell{addDetail(detail.text, "a turn failed: "+look.Summary(*news)), red}
	}
	if inbox.DeliveryUnknown(&session) {
		detail = cell{addDetail(detail.text, "a prompt's delivery is unknown: see `orca-ctl queue ls`"), yellow}
	}
	where := look.Where(&session)
	if evidence {
		where = strings.Replace(where, look.Repository(&session), session.Cwd, 1)
		if !strings.Contains(detail.text, session.Evidence) {
			detail.text = addDetail(session.Evidence, detail.text)
		}
	}
	if title := session.Tab.Title; title != session.Name && title != look.Branch(&session) && title != "" {
		if title = "“" + plain.Brief(title, titleWidth) + "”"; detail.colour == faint {
			detail.text = title + " " + detail.text
		} else {
			detail.text += " " + title
		}
	}
	if agent := ops.StartedBy(&session); agent != "" {
		detail.text = "(started by " + agent + ") " + detail.text
	}
	if session.Tab.Closed {
		detail.text = "(tab closed) " + detail.text
	}
	return []cell{{text: ops.Label(&session)}, verdict, activity, {text: provider}, {text: where}, {text: look.Changes(&session)}, {text: look.Age(session.Updated)}, detail}
}

func addDetail(detail, more string) string {
	if detail == "" || more == "" {
		return detail + more
	}
	return detail + "; " + more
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
