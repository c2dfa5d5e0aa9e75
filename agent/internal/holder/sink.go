package holder

import (
	"fmt"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// handleLines gives a provider's lines to its adapter.
func (h *holder) handleLines(batch []lines.Line) {
	for _, line := range batch {
		if line.Cut > 0 {
			sink{h}.Emit(wire.Event{Kind: wire.KindRaw, Text: string(line.Text[:maxField]), Cut: len(line.Text) - maxField + line.Cut})
			continue
		}
		h.handleLine(line.Text)
	}
}

// handleLine keeps a line that makes an adapter panic from crashing the holder.
func (h *holder) handleLine(line []byte) {
	defer func() {
		if fault := recover(); fault != nil {
			sink{h}.Emit(wire.Event{Kind: wire.KindRaw, Text: string(line), Reason: fmt.Sprint(fault)})
		}
	}()
	h.run.adapter.Handle(line)
}

// sink is the provider.Sink of the holder's current run.
type sink struct{ *holder }

func (s sink) Write(line []byte) { s.run.pipes.write(line) }

func (s sink) Emit(event wire.Event) {
	for _, masked := range s.run.redact.pass(event) {
		s.take(masked, event.Request)
	}
}

// take journals a masked event. For a request, original is what the provider sent.
func (s sink) take(event wire.Event, original *wire.Request) {
	if s.holdTurnEnd(event, func() { s.take(event, original) }) {
		return
	}
	switch event.Kind {
	case wire.KindRequest:
		event.Request.Summary = plain.Brief(event.Request.Summary, maxSummary)
		s.state.Requests++
		event.ID = s.run.requests.add(s.state.Requests, event.ID, appendFitted(nil, event)[0].Request, original)
	case wire.KindResolution:
		var pending bool
		if event.ID, pending = s.run.requests.remove(event.ID); !pending {
			return
		}
	case wire.KindStatus:
		if event.State == wire.StateWarning && !s.state.Ready {
			s.warn(event.Text)
			return
		}
	case wire.KindDelivery:
		if _, queued := s.state.Find(event.ID); !queued {
			return
		}
		if event.State == wire.StateRejected && s.state.PutBack(event.ID) {
			event.State = wire.StateQueued
			s.run.credentials.turnedAway()
		}
		// A receipt can come before the write is known to have ended.
		if event.State == wire.StateAccepted {
			s.markSent(event.ID)
			s.run.credentials.rechecks = 0
		}
	}
	if s.emit(event); event.State == wire.StateAccepted {
		s.noteTold(event.ID)
	}
}

func (s sink) Ready(conversation string, catalog wire.Catalog) {
	s.run.catalog = catalog
	name := s.record.Session.Provider
	s.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateReady, Text: plain.Brief(name+" "+catalog.Version, maxSummary), Conversation: conversation})
	if catalog.LoggedOut {
		s.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateLoggedOut, Text: name + " is not logged in on this host"})
	} else if s.state.CredentialsChanged() { // A new process has read them anew.
		s.state.dirty = true
	}
}

func (s sink) Fail(err error) {
	if s.run.failure == nil {
		s.run.failure = err
		s.run.end(s.holder)
	}
}
