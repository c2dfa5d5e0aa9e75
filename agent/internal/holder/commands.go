package holder

import (
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (h *holder) interrupt(call Call) error {
	if err := h.checkConnected(); err != nil {
		return err
	}
	if err := h.recordCommand(call, func(*journal.Command) {}); err != nil {
		return err
	}
	if h.run.adapter == nil {
		return h.terminal.Type([]byte{'\x03'})
	}
	if h.state.Ready {
		h.run.snapshots.noteInterrupt()
		h.run.adapter.Interrupt()
	}
	return nil
}

func (h *holder) typeKeys(call Call) error {
	if err := h.checkConnected(); err != nil {
		return err
	}
	if h.run.adapter != nil {
		return notTerminal(h.record.Session.Name)
	}
	if err := h.recordCommand(call, func(*journal.Command) {}); err != nil {
		return err
	}
	return h.terminal.Type(call.Keys)
}

func (h *holder) set(call Call) (answered chan struct{}, err error) {
	if err := h.checkConnected(); err != nil {
		return nil, err
	}
	session, options := h.record.Session, *call.Options
	if h.run.adapter == nil {
		return nil, wire.Errorf(wire.CodeUnsupported, "%s is a terminal session; attach to it and change its options there", session.Name)
	}
	if session.Role != "" && options.Permissions != "" {
		return nil, wire.Errorf(wire.CodeForbidden, "%s is the %s, which runs without leave to edit code; give a ticket Go instead", session.Name, session.Role)
	}
	if !h.state.Ready {
		return nil, wire.Errorf(wire.CodeFailed, "%s is still starting; try again when it is idle", session.Name)
	}
	checked := options
	if checked.Model == "" && checked.Effort != "" {
		checked.Model = h.state.Options.Model
	}
	if err := provider.CheckOptions(session.Provider, h.run.catalog, checked); err != nil {
		return nil, err
	}
	h.warnings = nil
	return h.askProvider(call, func(done func(error)) {
		h.run.adapter.Set(options, func(refusal error) {
			if refusal == nil {
				h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateOptions, Options: options})
				h.warn(provider.ModelWarning(session.Provider, h.run.catalog, options.Model))
			}
			done(refusal)
		})
	})
}

// askProvider admits a command that the provider may refuse. The channel closes once it has answered.
func (h *holder) askProvider(call Call, ask func(done func(error))) (answered chan struct{}, err error) {
	var command journal.Command
	if err := h.recordCommand(call, func(entered *journal.Command) { command = *entered }); err != nil {
		return nil, err
	}
	answered = make(chan struct{})
	ask(func(refusal error) {
		defer close(answered)
		if refusal == nil {
			return
		}
		command.Error = wire.ErrorOf(refusal)
		h.batch.PutCommand(call.ID, command)
	})
	return answered, nil
}

// warn journals a warning, unless it is empty, and keeps it for the reply to the start, resume or set under way.
func (h *holder) warn(text string) {
	if text != "" {
		h.warnings = append(h.warnings, plain.Head(text, maxLabel))
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateWarning, Text: text})
	}
}

func (h *holder) editTab(call Call) error {
	return h.recordCommand(call, func(*journal.Command) {
		tab, change := &h.state.Tab, call.Tab
		if change.Title != nil {
			tab.Title, h.state.Titled = *change.Title, true
		}
		if change.Order != nil {
			tab.Order = *change.Order
		}
		if change.Closed != nil {
			tab.Closed = *change.Closed
		}
		if news := h.state.markSeen(change.Seen); news != nil {
			h.markNewsViewed(news)
		}
		h.markViewed(change.Viewed)
		h.state.dirty = true
	})
}

func (h *holder) remove(call Call) (err error) {
	switch {
	case h.removed:
		return nil
	case h.rewinding != nil:
		return errRewinding
	case call.Discard && h.run == nil && h.record.Session.Move != nil && !h.record.Session.Leaving():
		err = h.folder.Discard()
	case call.Discard && h.record.Run != nil:
		return nil
	case call.Discard:
		err = h.folder.Discard()
	case h.run != nil:
		return wire.Remedy{Action: wire.ActionStop, Session: h.record.Session.Name}.Errorf(wire.CodeSessionLive, "%s is live", h.record.Session.Name)
	case h.record.Session.Move != nil && !call.Force:
		return h.record.Session.MovedError()
	default:
		if err = h.folder.Remove(call.ID); wire.CodeOf(err) == wire.CodeDiskFull && h.journal != nil {
			h.journal.Close() // A deleted file keeps its room for as long as it is open.
			err = h.folder.NoteRemoval(call.ID)
		}
	}
	if err == nil {
		h.removed, h.writeErr = true, nil
	}
	return err
}

// report takes what a provider's own interface says of itself. It returns the notes that go to the model with a prompt.
func (h *holder) report(report provider.HookReport) (notes []string) {
	if h.checkConnected() != nil || h.run.adapter != nil {
		return nil
	}
	if report.Conversation != "" && report.Conversation != h.state.Conversation {
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateConversation, Conversation: report.Conversation})
	}
	if s := &h.state; h.run.hooks.current(report, time.Now()) && report.Activity != "" && report.Activity != s.Reported {
		switch s.clearNews(); {
		case report.Activity == wire.NeedsInput:
			h.announce(wire.ItemInput, "It waits for an answer in its terminal.")
		case report.Activity == wire.Idle && s.Reported == wire.Working:
			h.announce(wire.ItemFinished, "The turn is complete.")
		}
		h.followActivity(report.Activity)
		s.Reported, s.Prompted, s.dirty = report.Activity, s.Prompted || report.Activity == wire.Working, true
	}
	if report.Prompt == "" {
		return nil
	}
	h.nameTurn(h.run.redact.Replace(report.Prompt))
	return h.takeUntold(report.Prompt)
}
