// Package role holds the prompts and the tools of the Intake and Orchestrator roles. Nothing here starts a session, or
// approves a ticket with Go.
package role

import (
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// FirstPrompt returns the prompt that a start journals and sends. For an Intake
// it is the user's request with the handoff below it: there is no hidden context.
func FirstPrompt(start *wire.Start) *wire.Prompt {
	if start == nil {
		return nil
	}
	if start.Handoff == nil || start.Prompt == nil {
		return start.Prompt
	}
	handoff := start.Handoff
	report := fmt.Sprintf("The Orchestrator is the session `%s`. Once the ticket is ready for routing, report it there with the `%s` tool.", handoff.Orchestrator, toolReport)
	if handoff.Orchestrator == "" {
		report = fmt.Sprintf("No Orchestrator could be reached. Once the ticket is ready for routing, mark it so with the `%s` tool, and tell the user.", toolReport)
	}
	prompt := *start.Prompt
	prompt.Text = fmt.Sprintf(`## Request

%s

## Handoff

- You are Intake for the workspace `+"`%s`"+`. Clarify the request with the user, then write the ticket with the `+"`%s`"+` tool.
- %s
- Implementation must not start by itself, and you do not edit code: the Orchestrator's routing and a person's Go still apply.
`, prompt.Text, handoff.Workspace, toolWrite, report)
	return &prompt
}

// reportText is what an Orchestrator is sent when a ticket is ready.
func reportText(from wire.Peer, ticket wire.Ticket, summary string) string {
	if summary = strings.TrimSpace(summary); summary != "" {
		summary = "\n\n" + summary
	}
	return fmt.Sprintf(`Intake `+"`%s`"+` reports that ticket %s is ready for routing: %s%s

You are the Orchestrator of this workspace. Read the ticket with the `+"`%s`"+` tool, and record with `+"`%s`"+` how it should be routed: who should build it, its risks, and what it conflicts with. Do not implement it: only a person's Go starts that.
`, from.Name, ticket.ID, ticket.Title, summary, toolRead, toolAdvise)
}
