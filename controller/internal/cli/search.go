package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func searchCommand(a *app) *cobra.Command {
	var request ops.Search
	hostNames := completer(a, hostArg|everyArg)
	command := a.command(&cobra.Command{
		Use:   "search TEXT [HOST...]",
		Short: "Find text in all that sessions have said and done",
		Long: `Find the lines that hold a text, in any letter case, in the sessions of the named hosts or of all known ones:
prompts, replies, tool calls, requests and terminals' output, of ended sessions too.
Matches are printed as they come. A host or session that could not be searched is named.`,
		Example: "  orca-ctl search 'connection refused'\n  orca-ctl search --regexp 'panic|fatal' gpu1 --since yesterday",
		Args:    cobra.MinimumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return hostNames(cmd, args, typed)
		},
	}, func(ctx context.Context, args []string) error {
		request.Text, request.Hosts = args[0], args[1:]
		if a.json {
			return searchAsJSON(ctx, a, request)
		}
		return searchAsText(ctx, a, request)
	})
	flags := command.Flags()
	addSince(command, &request.Since, "leave out what is older than this `time`, such as 8h, yesterday or 2026-03-01")
	flags.BoolVarP(&request.Regexp, "regexp", "E", false, "take the text as a regular expression (RE2)")
	flags.IntVarP(&request.Limit, "limit", "n", 0, "stop after `N` matches")
	flags.DurationVar(&request.Timeout, "timeout", ops.SearchTimeout, "how long to wait for slow hosts to connect")
	return command
}

func searchAsText(ctx context.Context, a *app, request ops.Search) error {
	pattern, err := match.Compile(request.Search)
	if err != nil {
		return err
	}
	count := 0
	request.Found = func(matches []wire.Match) error {
		var lines strings.Builder
		for _, m := range matches {
			lines.WriteString(matchLine(a.console, pattern, m))
		}
		count += len(matches)
		a.clearProgress()
		_, err := io.WriteString(stdout, lines.String())
		return err
	}
	searched, err := a.client.Search(ctx, request)
	if err != nil {
		return err
	}
	for _, line := range searched.Missed() {
		a.warn(line)
	}
	switch {
	case searched.Limited:
		a.warn("stopped at --limit; there may be more")
	case len(searched.Hosts) == 0:
		a.warn("no host is known yet; name one, or start with `orca-ctl attach HOST`")
	case count == 0:
		a.warn("nothing was found")
	}
	return nil
}

func matchLine(out *console, pattern *match.Pattern, m wire.Match) string {
	text := plain.Line(m.Text)
	if start, end, found := pattern.Find(text); found {
		text = text[:start] + out.paint(cell{text[start:end], bold + ";" + yellow}) + text[end:]
	}
	about := m.Time.Local().Format("Jan 02 15:04") + " " + plain.Line(look.MatchKind(m))
	return fmt.Sprintf("%s %s  %s\n", out.paint(cell{plain.Line(m.Host + "/" + m.Name), cyan}), out.paint(cell{about, faint}), text)
}

// searchAsJSON prints the usual envelope without holding the matches: they are written as they come, and `ok` last.
func searchAsJSON(ctx context.Context, a *app, request ops.Search) error {
	const opening = `{"result":{"matches":[`
	began := false
	request.Found = func(matches []wire.Match) error {
		before := ","
		if !began {
			before = opening
		}
		list, err := innerJSON(matches)
		if err != nil {
			return err
		}
		began = true
		a.clearProgress()
		_, err = io.WriteString(stdout, before+list)
		return err
	}
	searched, failure := a.client.Search(ctx, request)
	if failure != nil && !began {
		return failure
	}
	rest, restErr := innerJSON(searched)
	outcome, outcomeErr := innerJSON(envelope{OK: failure == nil, Error: wire.ErrorOf(failure)})
	if err := cmp.Or(restErr, outcomeErr); err != nil {
		return err
	}
	if a.clearProgress(); !began {
		fmt.Fprint(stdout, opening)
	}
	fmt.Fprintf(stdout, "],%s},%s}\n", rest, outcome)
	// The document is complete, so report a failure on standard error instead of in a second document.
	a.json = false
	return failure
}

// innerJSON encodes a list or an object without its brackets.
func innerJSON(value any) (string, error) {
	text, err := wire.Marshal(value)
	if err != nil {
		return "", err
	}
	text, _ = plain.JSON(text)
	return string(text[1 : len(text)-1]), nil
}
