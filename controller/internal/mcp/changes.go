package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxIDBytes leaves room within wire.MaxID for what a Delegate adds.
const maxIDBytes = 160

// command is the part that all changing calls share.
type command struct {
	ID string `json:"id,omitempty" jsonschema:"an id of your choice; a call that is repeated with it has one effect, so use a new one for each new call"`
}

type changeOutput struct {
	session
	ID       string   `json:"id"`
	PromptID string   `json:"prompt_id,omitempty" jsonschema:"names the prompt for wait"`
	Replayed bool     `json:"replayed" jsonschema:"this id had already taken effect, and nothing was done again"`
	Warnings []string `json:"warnings,omitempty"`
	Next     *call    `json:"next,omitempty" jsonschema:"the call that waits for the prompt's turn"`
}

// run makes a change under the call's id, or under a new one that it reports.
func (c command) run(ctx context.Context, d *ops.Delegate, change func(id string) (*ops.Result, error)) (changeOutput, error) {
	out := changeOutput{ID: cmp.Or(c.ID, strings.ToLower(rand.Text()[:12]))}
	if len(out.ID) > maxIDBytes {
		return out, wire.Errorf(wire.CodeTooLarge, "the id has %d bytes; use at most %d", len(out.ID), maxIDBytes)
	}
	result, err := change(out.ID)
	switch code := wire.CodeOf(err); {
	case err == nil:
	case result == nil && code == wire.CodeOutcomeUnknown, ctx.Err() != nil:
		return out, wire.Errorf(wire.CodeOutcomeUnknown, "this has not finished, and may or may not have taken effect; repeat the call with the id %q", out.ID)
	case code == wire.CodeHostUnreachable:
		return out, fmt.Errorf("%w; repeat the call later with the id %q", err, out.ID)
	default:
		return out, err
	}
	out.session, out.Replayed = sessionOf(d, result.Session), result.Replayed
	if result.Delivery != nil {
		out.PromptID = out.ID
		out.Next = waitCall(waitInput{Prompts: []promptRef{{Session: out.Session, PromptID: out.ID}}})
	}
	return out, nil
}

const startDescription = `Start a coding agent on a host, with a first prompt. It returns at once; call wait for the result.
The agent sees nothing of your conversation or your files, so put all that it needs into the prompt.
What its permission mode does not allow waits for the user.`

type startInput struct {
	command
	Host        string `json:"host" jsonschema:"one of the hosts that list_sessions names"`
	Name        string `json:"name,omitempty" jsonschema:"a short name that is new on the host, such as fix-login"`
	Prompt      string `json:"prompt,omitempty"`
	Provider    string `json:"provider,omitempty" jsonschema:"such as claude or codex; by default the user's"`
	Model       string `json:"model,omitempty"`
	Permissions string `json:"permissions,omitempty" jsonschema:"what it may do unasked: plan, ask, edits or full, up to the user's limit"`
	Cwd         string `json:"cwd,omitempty" jsonschema:"its folder on the host; a relative one starts at the home folder there"`
	Worktree    string `json:"worktree,omitempty" jsonschema:"a git branch; the agent gets a checkout of its own, made from the repository at cwd"`
}

func startSession(ctx context.Context, d *ops.Delegate, in startInput) (changeOutput, error) {
	var warnings []string
	out, err := in.run(ctx, d, func(id string) (*ops.Result, error) {
		return d.Start(ctx, ops.DelegatedStart{
			ID: id, Host: in.Host, Name: in.Name, Prompt: in.Prompt, Provider: in.Provider, Model: in.Model,
			Permissions: wire.Permissions(strings.ToLower(in.Permissions)), Cwd: in.Cwd, Worktree: in.Worktree,
		}, func(warning string) { warnings = append(warnings, plain.Brief(forAgent(warning), errorBytes)) })
	})
	out.Warnings = warnings
	return out, err
}

type sessionInput struct {
	command
	Session string `json:"session" jsonschema:"HOST/NAME of a session that you started"`
}

const sendDescription = `Give one of your sessions another prompt. It is queued behind any running turn; call wait for the result.`

type sendInput struct {
	sessionInput
	Prompt string `json:"prompt"`
}

func send(ctx context.Context, d *ops.Delegate, in sendInput) (changeOutput, error) {
	return in.run(ctx, d, func(id string) (*ops.Result, error) { return d.Send(ctx, in.Session, id, in.Prompt) })
}

const stopDescription = `End one of your sessions and all that it runs. Its files and history stay, and it no longer counts against your limit.`

func stop(ctx context.Context, d *ops.Delegate, in sessionInput) (changeOutput, error) {
	return in.run(ctx, d, func(id string) (*ops.Result, error) { return d.Stop(ctx, in.Session, id) })
}

type requestInput struct {
	sessionInput
	Request string `json:"request" jsonschema:"the request's id, as wait gave it"`
}

func (in requestInput) decide(ctx context.Context, d *ops.Delegate, answer wire.Answer) (changeOutput, error) {
	answer.Request = in.Request
	return in.run(ctx, d, func(id string) (*ops.Result, error) { return d.Answer(ctx, in.Session, id, answer) })
}

const approveDescription = `Approve one request of one of your sessions, on the user's behalf. Read its whole detail first, and leave anything risky to the user.`

func approve(ctx context.Context, d *ops.Delegate, in requestInput) (changeOutput, error) {
	return in.decide(ctx, d, wire.Answer{State: wire.StateApproved})
}

const denyDescription = `Deny one request of one of your sessions. Its turn goes on.`

type denyInput struct {
	requestInput
	Reason string `json:"reason,omitempty" jsonschema:"what the session's agent is told"`
}

func deny(ctx context.Context, d *ops.Delegate, in denyInput) (changeOutput, error) {
	return in.decide(ctx, d, wire.Answer{State: wire.StateDenied, Reason: in.Reason})
}

const answerDescription = `Answer the questions that one of your sessions has asked.`

type answerInput struct {
	requestInput
	Answers [][]string `json:"answers" jsonschema:"for each question in order, the labels that you choose, or your own words"`
}

func answer(ctx context.Context, d *ops.Delegate, in answerInput) (changeOutput, error) {
	return in.decide(ctx, d, wire.Answer{State: wire.StateAnswered, Answers: in.Answers})
}
