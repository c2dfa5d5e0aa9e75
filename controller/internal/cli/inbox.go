package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type inboxResult struct {
	Items []inbox.Item `json:"items"`
	Hosts []api.Host   `json:"hosts"`
}

func inboxCommand(a *app) *cobra.Command {
	var follow, line bool
	var timeout time.Duration
	command := a.command(&cobra.Command{
		Use:   "inbox [HOST...]",
		Short: "List all that needs a person, oldest first",
		Long: `List the approvals, questions, finished and failed turns, rate limits, logouts and ready tickets of the named hosts,
or of all known ones. With --follow, print each once as it comes, and notify as config.toml says.`,
		Example:           "  orca-ctl inbox\n  orca-ctl inbox --follow --json\n  orca-ctl inbox --line --timeout 200ms",
		ValidArgsFunction: completer(a, hostArg|everyArg),
	}, func(ctx context.Context, words []string) error {
		if line && a.json {
			return wire.Errorf(wire.CodeUsage, "--line does not go with --json; leave one out")
		}
		if follow {
			return followInbox(ctx, a, words, line)
		}
		if line {
			a.client.Progress = nil
		}
		found, err := a.client.List(ctx, ops.List{Hosts: words, Timeout: timeout})
		if err != nil {
			return err
		}
		items := inbox.Items(inbox.Sessions(found))
		if line {
			say("%s", inbox.Line(items, found))
			return nil
		}
		a.client.ReadTickets(ctx, items, timeout)
		return listInbox(a.console, inboxResult{items, ops.Flatten(found, false).Hosts})
	})
	flags := command.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing; with --json, one item per line")
	flags.BoolVar(&line, "line", false, "print one line of counts, for a prompt or a status bar")
	flags.DurationVar(&timeout, "timeout", listTimeout, "how long to wait for slow hosts")
	return command
}

func printTicket(item inbox.Item) {
	if t := item.Ticket; t != nil {
		say("\n%s:%s", item.Host, t.Path)
		say("    %s", strings.ReplaceAll(strings.TrimSpace(t.Body), "\n", "\n    "))
	}
}

func listInbox(out *console, result inboxResult) error {
	return out.show(result, func() {
		var rows [][]cell
		for _, item := range result.Items {
			kind, id := cell{text: item.Words()}, ""
			if item.Request() || item.Kind == wire.ItemTicket {
				kind.colour, id = yellow, item.ID
			}
			if item.Verdict == wire.Unverifiable {
				kind.text += " (last known)"
			}
			rows = append(rows, []cell{{text: item.Host + "/" + item.Name}, kind, {ago(item.Time), faint}, {text: id}, {text: item.Line()}})
		}
		if len(rows) > 0 {
			out.table([]string{"SESSION", "KIND", "SINCE", "REQUEST", "SUMMARY"}, rows)
		} else {
			say("The inbox is empty.")
		}
		for _, item := range result.Items {
			printTicket(item)
		}
		for _, host := range result.Hosts {
			printHostProblems(host)
		}
	})
}

func followInbox(ctx context.Context, a *app, words []string, line bool) error {
	names, err := a.client.Expand(ctx, words...)
	if err != nil {
		return err
	}
	var signal func(string)
	if a.stderrIsTerminal {
		signal = func(sequences string) { fmt.Fprint(os.Stderr, sequences) }
	}
	notifier := inbox.NewNotifier(a.client.Config, signal, func(err error) { a.warn(err.Error()) })
	var commands sync.WaitGroup
	defer commands.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	commands.Go(func() { notifier.Run(ctx) })

	met, shown, down := inbox.Fresh{}, "\n", map[string]bool{}
	for hosts, err := range a.client.Quiet().Watch(ctx, names...) {
		if err != nil {
			return err
		}
		items := inbox.Items(inbox.Sessions(hosts))
		notifier.Tell(items)
		if line {
			if now := inbox.Line(items, hosts); now != shown {
				shown = now
				say("%s", now)
			}
			continue
		}
		warnOfOutages(a.console, hosts, down)
		fresh := met.Pick(items)
		a.client.ReadTickets(ctx, fresh, listTimeout)
		for _, item := range fresh {
			if !a.json {
				say("%s", plain.Line(fmt.Sprintf("%s %s/%s %s: %s", item.Time.Local().Format(time.TimeOnly), item.Host, item.Name, item.Words(), item.Line())))
				printTicket(item)
			} else if err := printJSON(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// warnOfOutages reports each outage once, so that silence is not mistaken for an empty inbox.
func warnOfOutages(out *console, hosts []api.Host, down map[string]bool) {
	for _, host := range hosts {
		if host.Contact == api.Connected {
			delete(down, host.Name)
		} else if host.Reason != "" && !down[host.Name] {
			down[host.Name] = true
			out.warn(fmt.Sprintf("%s is %s: %s", host.Name, host.Contact, host.Reason))
		}
	}
}
