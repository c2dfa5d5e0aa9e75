package cli

import (
	"context"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type outcomesResult struct {
	Results []ops.Outcome `json:"results"`
}

// printOutcomes prints outcomes. The exit code is that of the worst one: a failure, then an unknown outcome, then a
// timeout.
func printOutcomes(out *console, outcomes []ops.Outcome, describe func(ops.Outcome) string) error {
	result := outcomesResult{Results: outcomes}
	var worst *wire.Error
	var failed []string
	var rows [][]cell
	for _, o := range outcomes {
		name, state := strings.Trim(o.Host+"/"+o.Name, "/"), cell{"ok", green}
		if o.Session != nil {
			name = ops.Label(o.Session)
		}
		if o.OK {
			rows = append(rows, []cell{{text: name}, state, {text: describe(o)}})
			continue
		}
		rows, failed = append(rows, []cell{{text: name}, {string(o.Error.Code), red}, {text: o.Error.Message}}), append(failed, name)
		if worst == nil || exitCode(o.Error) < exitCode(worst) {
			worst = o.Error
		}
	}
	if out.clearProgress(); !out.json {
		out.table([]string{"SESSION", "RESULT", "DETAIL"}, rows)
	}
	if worst != nil {
		return partial{wire.Errorf(worst.Code, "%d of %d did not succeed: %s", len(failed), len(outcomes), strings.Join(failed, ", ")), result}
	}
	return out.done(result, "")
}

// startMany is start for every host that a word stands for.
func startMany(ctx context.Context, a *app, word string, f *startFlags) error {
	start, err := startRequest(a, word, f)
	if err != nil {
		return err
	}
	if f.attach {
		return wire.Errorf(wire.CodeUsage, "--attach takes one host, and %s may be several", word)
	}
	start.Wait = f.waitFor(nil)
	outcomes, err := a.client.StartAll(ctx, start)
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		if o.Error != nil {
			outcomes[i].Error = wire.ErrorOf(f.advise(o.Error))
		}
	}
	if a.clearProgress(); !a.json {
		for _, o := range outcomes {
			for line := range strings.Lines(o.Text) {
				say("%s: %s", o.Host, strings.TrimSuffix(line, "\n"))
			}
		}
	}
	return printOutcomes(a.console, outcomes, func(o ops.Outcome) string { return fmt.Sprintf("%s: %s", o.Session.Verdict, o.Session.Evidence) })
}
