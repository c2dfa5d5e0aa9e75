package mcp

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// waitTimeout leaves time within callTimeout to read the requests.
	waitTimeout = 45 * time.Second
	// maxWaited bounds the prompts of one wait, which share a page.
	maxWaited = 32
	// maxRequests bounds the requests shown of one session.
	maxRequests = 4
)

const waitDescription = `Wait for the turn of a prompt, and get what the agent said in it. Only that prompt's own turn counts, never an earlier one.
Name one session, or several in prompts. It returns when all turns are over, as soon as one needs a person, or after 45 seconds.
While some are not over, the result has next: make that call to go on waiting. A lost link loses nothing.
If a person is needed, tell the user, who finds the request in their inbox; next then waits for their decision too.`

type promptRef struct {
	Session  string `json:"session,omitempty" jsonschema:"HOST/NAME"`
	PromptID string `json:"prompt_id,omitempty" jsonschema:"as start_session or send gave it; by default the session's latest prompt"`
	Seen     string `json:"seen,omitempty" jsonschema:"set in next, so that the same need for a person does not end the wait again"`
}

type waitInput struct {
	promptRef
	Prompts        []promptRef `json:"prompts,omitempty" jsonschema:"several prompts to wait for, in place of session"`
	Any            bool        `json:"any,omitempty" jsonschema:"return as soon as one turn is over"`
	TimeoutSeconds int         `json:"timeout_seconds,omitempty" jsonschema:"return earlier than after 45 seconds"`
}

// call is a tool call that an agent can make as it is.
type call struct {
	Tool      string    `json:"tool"`
	Arguments waitInput `json:"arguments"`
}

func waitCall(in waitInput) *call { return &call{Tool: "wait", Arguments: in} }

type waitOutput struct {
	Done  bool   `json:"done" jsonschema:"all the turns are over"`
	Turns []turn `json:"turns"`
	Next  *call  `json:"next,omitempty" jsonschema:"the call that goes on waiting for those that are not"`
}

type turn struct {
	Session  string    `json:"session"`
	PromptID string    `json:"prompt_id,omitempty"`
	State    string    `json:"state" jsonschema:"over: completed, failed, interrupted, rejected, unknown, or error if it cannot be waited for; not over: queued, running, needs_person, or unverifiable while the host cannot be asked"`
	Reason   string    `json:"reason,omitempty"`
	Text     string    `json:"text,omitempty" jsonschema:"what the agent said, once the turn is over"`
	TextCut  bool      `json:"text_cut,omitempty" jsonschema:"text is only the end; read from cursor gives it all"`
	Turn     int       `json:"turn,omitempty" jsonschema:"its number, for diff"`
	Files    int       `json:"files_changed,omitempty"`
	Rewound  bool      `json:"rewound,omitempty" jsonschema:"the user has since taken this turn back"`
	Hold     string    `json:"hold,omitempty" jsonschema:"why further prompts to the session would wait"`
	Cursor   string    `json:"cursor,omitempty" jsonschema:"for read: the place just before the prompt"`
	Requests []request `json:"requests,omitempty" jsonschema:"what waits in the user's inbox"`
}

type request struct {
	ID        string `json:"id"`
	Kind      string `json:"kind"`
	Summary   string `json:"summary"`
	Caution   string `json:"caution,omitempty"`
	Detail    string `json:"detail,omitempty" jsonschema:"the command, change, plan or questions"`
	DetailCut bool   `json:"detail_cut,omitempty" jsonschema:"detail is not whole; read gives it all"`
}

func wait(ctx context.Context, d *ops.Delegate, in waitInput) (waitOutput, error) {
	prompts := in.Prompts
	if in.Session != "" {
		prompts = append(prompts, in.promptRef)
	}
	if len(prompts) == 0 || len(prompts) > maxWaited {
		return waitOutput{}, wire.Errorf(wire.CodeUsage, "name a session, or up to %d in prompts", maxWaited)
	}
	found, failures := awaitPrompts(ctx, d, prompts, in)
	if !slices.Contains(failures, nil) {
		return waitOutput{}, failures[0]
	}
	var out waitOutput
	in.promptRef, in.Prompts = promptRef{}, nil
	for i, progress := range found {
		if failures[i] != nil { // The others' results are not lost for it.
			reason := plain.Brief(toolError(d, failures[i]).Error(), lineBytes)
			out.Turns = append(out.Turns, turn{Session: prompts[i].Session, PromptID: prompts[i].PromptID, State: "error", Reason: reason})
			continue
		}
		t := turnOf(ctx, d, progress, pageBytes/len(found))
		if out.Turns = append(out.Turns, t); !progress.State.Over() {
			again := promptRef{Session: t.Session, PromptID: t.PromptID}
			if progress.State == ops.PromptNeedsPerson {
				again.Seen = progress.Need
			}
			in.Prompts = append(in.Prompts, again)
		}
	}
	if out.Done = in.Prompts == nil; !out.Done {
		out.Next = waitCall(in)
	}
	return out, nil
}

// awaitPrompts gives each prompt's progress or its failure.
func awaitPrompts(ctx context.Context, d *ops.Delegate, prompts []promptRef, in waitInput) ([]ops.PromptProgress, []error) {
	limit := waitTimeout
	if in.TimeoutSeconds > 0 && in.TimeoutSeconds < int(waitTimeout.Seconds()) {
		limit = time.Duration(in.TimeoutSeconds) * time.Second
	}
	waiting, stop := context.WithTimeout(ctx, limit)
	defer stop()
	found, failures := make([]ops.PromptProgress, len(prompts)), make([]error, len(prompts))
	enough := make(chan struct{})
	end := sync.OnceFunc(func() { close(enough) })
	var group sync.WaitGroup
	for i, prompt := range prompts {
		group.Go(func() {
			session, err := d.Find(ctx, prompt.Session)
			if err == nil {
				found[i], err = d.AwaitPrompt(waiting, ops.PromptWait{Session: session, Prompt: prompt.PromptID, Seen: prompt.Seen, Enough: enough})
			}
			if failures[i] = err; err != nil || in.Any || found[i].State == ops.PromptNeedsPerson {
				end()
			}
		})
	}
	group.Wait()
	return found, failures
}

func turnOf(ctx context.Context, d *ops.Delegate, progress ops.PromptProgress, room int) turn {
	t := turn{
		Session: ops.Label(&progress.Session), PromptID: progress.Prompt,
		State: string(progress.State), Reason: plain.Brief(forAgent(progress.Reason), lineBytes), Cursor: string(progress.Cursor),
		Turn: progress.Turn.Number, Files: progress.Turn.Files, Rewound: progress.Turn.Abandoned, Hold: inbox.HoldText(&progress.Session),
	}
	if progress.State.Over() {
		// The conclusion is at the end.
		t.Text = strings.ToValidUTF8(progress.Text[max(len(progress.Text)-room, 0):], "")
		t.TextCut = len(progress.Text) > room
	}
	if progress.State != ops.PromptNeedsPerson {
		return t
	}
	pending := progress.Session.Pending[:min(len(progress.Session.Pending), maxRequests)]
	for _, p := range pending {
		shown := request{ID: p.ID, Kind: string(p.Kind), Summary: plain.Brief(p.Summary, lineBytes), Caution: plain.Brief(p.Caution, lineBytes), DetailCut: true}
		if whole, err := d.Request(ctx, progress.Session, p); err == nil {
			detail := requestDetail(whole)
			shown.Detail = plain.Head(detail, room/len(pending))
			shown.DetailCut = shown.Detail != detail
		}
		t.Requests = append(t.Requests, shown)
	}
	return t
}

func requestDetail(request *wire.Request) string {
	lines := []string{request.Detail, request.Diff}
	for _, question := range request.Questions {
		lines = append(lines, question.Text)
		for _, choice := range question.Choices {
			lines = append(lines, "- "+strings.TrimSuffix(choice.Label+": "+choice.Description, ": "))
		}
	}
	return cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), request.Summary)
}
