package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// lostReplyTimeout is how long a command whose reply was lost waits for a new link, before it reports that its outcome
// is unknown.
const lostReplyTimeout = 5 * time.Second

// NewID makes a command id.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Do makes a call that has one reply. A command without an id gets a new one.
// It fails with wire.CodeOutcomeUnknown if the command may have taken effect;
// repeating it with the same id is then safe.
func (c *Client) Do(ctx context.Context, target api.Target, call wire.Call) (wire.Reply, error) {
	return c.Call(ctx, api.Request{Target: target, Call: &call})
}

// Call is Do for a request that also carries the user's routing preference.
func (c *Client) Call(ctx context.Context, request api.Request) (wire.Reply, error) {
	call := request.Call
	if call.ID == "" && call.Op.Changes() {
		call.ID = NewID()
	}
	if err := call.Check(); err != nil {
		return wire.Reply{}, err
	}
	request.Op = api.OpCall
	reply, bound, err := c.attempt(ctx, request)
	if ctx.Err() != nil && err != nil && bound != nil && call.Op.Changes() {
		return reply, unknown(call, "it was given up")
	}
	if wire.CodeOf(err) == wire.CodeSessionMoved && call.Op == wire.OpPrompt && bound != nil {
		// Command ids move with their session, so the prompt cannot be doubled.
		if next, found := c.redirect(ctx, request.Target, *bound); found {
			request.Target = next
			reply, bound, err = c.attempt(ctx, request)
		}
	}
	if !errors.Is(err, errBroken) {
		return reply, err
	}
	// The id makes a retry safe, and the host's answer tells whether the first attempt took effect.
	if bound != nil {
		request.Target = *bound
	}
	request.RetryFor = lostReplyTimeout
	reply, again, err := c.attempt(ctx, request)
	switch {
	case err == nil || !call.Op.Changes() || bound == nil && again == nil:
		return reply, err
	case again == nil || errors.Is(err, errBroken):
		return reply, unknown(call, "the connection was lost")
	case bound == nil && wire.CodeOf(err) != wire.CodeUnverifiable || Conclusive(err):
		return reply, err
	}
	return reply, fmt.Errorf("%w (asking again failed: %s)", unknown(call, "the connection was lost"), err.Error())
}

// Conclusive reports whether an error is the final outcome of a command, including earlier attempts with the same id.
func Conclusive(err error) bool { return slices.Contains(conclusive, wire.CodeOf(err)) }

// conclusive are the refusals that a host gives only after it has looked for the
// command's id. Any other, such as a disk too full to start a holder on, says
// nothing of an earlier attempt.
var conclusive = []wire.Code{
	wire.CodeConflict, wire.CodeOutcomeUnknown, wire.CodeUsage, wire.CodeTooLarge, wire.CodeForbidden, wire.CodeAmbiguous,
	wire.CodeSessionNotFound, wire.CodeSessionExited, wire.CodeSessionLive, wire.CodeSessionMoved, wire.CodeSessionBusy, wire.CodeHolderLost,
	wire.CodeNameInUse, wire.CodeFolderNotFound, wire.CodeStartFailed, wire.CodeEnvMissing, wire.CodeConversationInUse,
	wire.CodeBadOption, wire.CodeBadImage, wire.CodeRequestNotFound, wire.CodeAlreadyAnswered, wire.CodePromptNotFound,
	wire.CodeCommentNotFound, wire.CodeFileChanged, wire.CodeTurnNotFound, wire.CodeNoCheckpoint,
}

func unknown(call *wire.Call, why string) error {
	return wire.Errorf(wire.CodeOutcomeUnknown,
		"%s before the host answered, so the %s may or may not have taken effect; repeating it with --id %s is safe", why, call.Op, call.ID)
}

// attempt makes the call once. It also returns the target, if the call was sent to a host.
func (c *Client) attempt(ctx context.Context, request api.Request) (wire.Reply, *api.Target, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reply wire.Reply
	x, err := c.request(ctx, request)
	if err != nil {
		return reply, nil, err
	}
	err = x.receive(ctx, wire.TypeReply, &reply)
	if c.Warn != nil {
		for _, warning := range reply.Warnings {
			c.Warn(warning)
		}
	}
	return reply, x.bound, err
}

// Find resolves what the user wrote to a session, as last seen.
func (c *Client) Find(ctx context.Context, session string) (wire.Session, error) {
	found, err := c.lookup(ctx, api.OpFind, session)
	if err != nil {
		return wire.Session{}, err
	}
	return *found, nil
}

// Identify is Find for a word that may name a host instead; then it returns nil.
func (c *Client) Identify(ctx context.Context, word string) (*wire.Session, error) {
	return c.lookup(ctx, api.OpIdentify, word)
}

func (c *Client) lookup(ctx context.Context, op api.Op, word string) (*wire.Session, error) {
	var reply wire.Reply
	request := api.Request{Op: op, Target: api.Target{Session: word}}
	err := c.ask(ctx, request, wire.TypeReply, &reply)
	if errors.Is(err, errBroken) { // A newer program has just replaced the controller.
		err = c.ask(ctx, request, wire.TypeReply, &reply)
	}
	return reply.Session, err
}
