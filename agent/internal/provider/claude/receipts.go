package claude

import (
	"encoding/json"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Newer versions report each prompt's life cycle. The only receipt of older
// ones is the prompt's replay, which comes after the model's first block, and
// not at all for a slash command. There a prompt's turn opens before its delivery.

// sent is a prompt that was written and has no receipt yet.
type sent struct {
	provider.Prompt
	// slash says that it may be a slash command.
	slash bool
	// opened says that its turn has begun.
	opened bool
}

func (a *adapter) Prompt(prompt provider.Prompt) {
	message := userMessage{Type: "user", UUID: prompt.Key}
	message.Message.Role = "user"
	for _, image := range prompt.Images {
		message.Message.Content = append(message.Message.Content, part{Type: "image", Source: &source{"base64", image.MediaType, image.Data}})
	}
	if strings.TrimSpace(prompt.Text) != "" {
		message.Message.Content = append(message.Message.Content, part{Type: "text", Text: prompt.Text})
	}
	slash := strings.HasPrefix(prompt.Text, "/")
	prompt.Text, prompt.Images = "", nil
	a.waiting = append(a.waiting, sent{Prompt: prompt, slash: slash})
	a.Write(relay.Encode(message))
}

func (a *adapter) Interrupt() {
	a.stopping = a.Running() || len(a.waiting) > 0
	for _, prompt := range a.waiting {
		// An old version ignores CancelQueued, and would go on with the steer.
		if a.old && prompt.Steer && !prompt.opened {
			a.call(control{Subtype: "cancel_async_message", Message: prompt.Key}, func(data json.RawMessage, _ error) {
				var result struct{ Cancelled bool }
				if relay.Decode(data, &result); result.Cancelled {
					a.lifecycle(prompt.Key, "cancelled")
				}
			})
		}
	}
	a.call(control{Subtype: "interrupt", CancelQueued: true}, func(_ json.RawMessage, err error) {
		if err != nil {
			a.Notice("claude refused the interrupt: " + err.Error())
		}
	})
}

// lifecycle takes "started" as the receipt: a prompt that is only queued is
// dropped by an interrupt, and never reaches the model.
func (a *adapter) lifecycle(key, state string) {
	i := slices.IndexFunc(a.waiting, func(p sent) bool { return p.Key == key })
	if i < 0 || !slices.Contains([]string{"started", "completed", "cancelled", "discarded", "refused"}, state) {
		return
	}
	prompt := a.waiting[i]
	a.waiting = slices.Delete(a.waiting, i, i+1)
	switch {
	case prompt.opened:
		a.outcome = nil
		a.Emit(wire.Event{Kind: wire.KindDelivery, ID: prompt.ID, State: wire.StateAccepted})
	case state == "started":
		a.outcome = nil
		a.Accept(prompt.Prompt)
	case state == "completed":
		a.Accept(prompt.Prompt)
		if !prompt.Steer {
			a.outcome = &relay.Completed
		}
	default:
		a.stopping = a.stopping && a.Running()
		a.Reject(prompt.Prompt, "claude dropped the prompt before it began on it ("+state+"); send it again")
		a.endTurnIfDone()
		return
	}
	a.Mark(key)
	a.endTurnIfDone()
}

// replayed takes a prompt's replay as its receipt. A prompt whose id Claude has
// seen before gets this and nothing else, so outside a turn it is complete.
func (a *adapter) replayed(key string) {
	if a.hasLifecycle || a.busy {
		a.lifecycle(key, "started")
		return
	}
	a.lifecycle(key, "completed")
}

// turnBegan opens the turn of the prompt that waits, where no life cycle has done so.
func (a *adapter) turnBegan() {
	first := !a.busy
	a.busy = true
	i := slices.IndexFunc(a.waiting, func(p sent) bool { return !p.Steer || !a.Running() })
	if a.hasLifecycle || !first || len(a.waiting) == 0 {
		return
	}
	a.answering = false
	if i >= 0 && !a.waiting[i].opened {
		a.waiting[i].opened, a.outcome = true, nil
		a.Open(a.waiting[i].Prompt)
		a.Mark(a.waiting[i].Key)
	} else if a.outcome != nil {
		// Claude goes on with the oldest prompt that the last turn has left.
		a.waiting[0].opened = true
	}
	if a.stopping {
		// The interrupt came before there was a turn to end.
		a.Interrupt()
	}
}

// turnEnded gives the receipt of a prompt that Claude has dealt with and not
// replayed: a slash command, or one that a hook kept from the model. Any other
// is still queued behind a turn that Claude began itself.
func (a *adapter) turnEnded() {
	a.busy = false
	if i := slices.IndexFunc(a.waiting, func(p sent) bool { return p.opened && (p.slash || !a.answering) }); i >= 0 {
		a.lifecycle(a.waiting[i].Key, "started")
	}
}

// endTurnIfDone ends our turn once Claude has ended its own and no prompt of that turn is waiting.
func (a *adapter) endTurnIfDone() {
	if a.outcome == nil || slices.ContainsFunc(a.waiting, func(p sent) bool { return p.Steer || p.opened }) {
		return
	}
	outcome := *a.outcome
	a.outcome, a.stopping, a.streaming = nil, false, ""
	a.End(outcome)
}

// idle ends a turn that got no result, when Claude reports that it is idle.
func (a *adapter) idle() {
	a.busy = false
	if !a.Running() {
		return
	}
	for _, prompt := range slices.Clone(a.waiting) {
		if prompt.opened || prompt.Steer && a.stopping && !a.hasLifecycle {
			a.waiting = slices.DeleteFunc(a.waiting, func(p sent) bool { return p.Key == prompt.Key })
			a.Emit(wire.Event{Kind: wire.KindDelivery, ID: prompt.ID, State: wire.StateUnknown, Reason: "claude ended the turn without a receipt for the prompt"})
		}
	}
	if a.outcome == nil {
		a.outcome = &relay.Completed
	}
	if a.stopping {
		a.outcome = &relay.Interrupted
	}
	a.endTurnIfDone()
}
