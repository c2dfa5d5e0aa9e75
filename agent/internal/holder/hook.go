package holder

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hookTimeout bounds a hook, since the provider's interface waits for it.
const hookTimeout = 2 * time.Second

// maxHookPrompt keeps a report within a frame, with more of its prompt than a turn shows.
const maxHookPrompt = 64 << 10

// Hook is the `hook` command, which a provider's own interface runs to say
// what it is doing. A hook's output and failures reach the model, so it prints only the notes that this is owed.
func Hook(folder registry.Folder, providerName string, args []string) {
	time.AfterFunc(hookTimeout, func() { os.Exit(0) })
	p, err := known.Lookup(providerName, wire.Program{})
	if err != nil || p.Hook == nil {
		return
	}
	stdin, _ := io.ReadAll(io.LimitReader(os.Stdin, lines.Max))
	if report := p.Hook(args, stdin); report.Activity != "" || report.Conversation != "" {
		report.Prompt = plain.Head(report.Prompt, maxHookPrompt)
		if notes := tell(context.Background(), folder, Call{Call: wire.Call{Op: OpReport}, Report: &report}).Lines; len(notes) > 0 {
			var output promptHookOutput
			output.Specific.Event, output.Specific.Context = "UserPromptSubmit", strings.Join(notes, "\n")
			_ = json.NewEncoder(os.Stdout).Encode(output)
		}
	}
}

// promptHookOutput is how a hook has Claude Code or Codex add text to a prompt.
type promptHookOutput struct {
	Specific struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	} `json:"hookSpecificOutput"`
}

// hookOrder drops a report that arrives too late: one of work that has ended, which would make an idle session look busy,
// and one from before the latest prompt, which would end that prompt's turn.
type hookOrder struct{ idleSince, prompted time.Time }

// current reports whether a report that arrives now still holds.
func (o *hookOrder) current(report provider.HookReport, now time.Time) bool {
	switch late := !report.Since.IsZero(); {
	case report.Prompt != "":
		*o = hookOrder{prompted: now}
	case late && report.Since.Before(o.prompted):
		return false
	case report.Activity == wire.Idle:
		o.idleSince = cmp.Or(report.Since, now)
	case late && report.Since.Before(o.idleSince):
		return false
	case report.Activity != "":
		o.idleSince = time.Time{}
	}
	return true
}
