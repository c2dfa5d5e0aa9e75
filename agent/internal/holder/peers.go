package holder

import (
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// messageTimeout bounds a message between two holders, for which a model waits.
	messageTimeout = 10 * time.Second
	// maxPeers is how many an Orchestrator remembers. The oldest Intakes go first.
	maxPeers = 500
)

// registerPeer lets another session, an Intake or an Orchestrator, send this one messages.
func (h *holder) registerPeer(call Call) error {
	if err := h.checkConnected(); err != nil {
		return err
	}
	return h.recordCommand(call, func(*journal.Command) { h.addPeer(call.Peer) })
}

func (h *holder) addPeer(peer *wire.Peer) {
	if s := &h.state; peer != nil && !slices.Contains(s.Peers, *peer) {
		s.Peers = append(slices.Clone(s.Peers[max(0, len(s.Peers)-maxPeers+1):]), *peer)
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateNotice, Text: peer.Name + " is registered as a peer"})
	}
}

// checkSender lets a message through only from a registered peer.
func (h *holder) checkSender(call Call) error {
	if call.Peer != nil && !slices.Contains(h.state.Peers, *call.Peer) {
		return wire.Errorf(wire.CodeForbidden, "%s is not a registered peer of %s", call.Peer.Name, h.record.Session.Name)
	}
	return nil
}

// recordSent journals, on the sender's side, a message that a peer has admitted.
func (h *holder) recordSent(call Call) error {
	text := call.Prompt.Text
	if h.run != nil && h.run.redact != nil {
		text = h.run.redact.Replace(text)
	}
	return h.recordCommand(call, func(*journal.Command) {
		h.emit(wire.Event{Kind: wire.KindMessage, ID: call.ID, Text: text, From: h.record.Session.Name, To: call.Peer.Name})
	})
}

// Post is the role.Post of the session in Folder. It needs no gateway and no controller.
type Post struct {
	// Agent is this program's path.
	Agent  string
	Folder registry.Folder
}

// Session gives the session as its record has it.
func (p Post) Session() (wire.Session, error) {
	record, err := p.Folder.Read()
	if err != nil {
		return wire.Session{}, err
	}
	return record.Session, nil
}

// Send has the peer admit the message as a prompt, and then this session's holder note it.
func (p Post) Send(to wire.Peer, id, text string) (replayed bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), messageTimeout)
	defer cancel()
	self, err := p.Session()
	if err != nil {
		return false, err
	}
	peer, err := p.Folder.Registry().Folder(to.ID)
	if err != nil {
		return false, err
	}
	message := wire.Call{Op: wire.OpPrompt, ID: id, Prompt: &wire.Prompt{Text: text}}
	reply, err := Ask(ctx, p.Agent, peer, Call{Call: message, Peer: &wire.Peer{ID: self.ID, Name: self.Name}})
	switch {
	case wire.CodeOf(err) == wire.CodeConflict:
		return true, nil // The same report, in other words.
	case err != nil:
		return false, err
	case reply.Delivery.State == wire.StateRejected:
		return false, wire.Errorf(wire.CodePromptRejected, "%s", reply.Delivery.Reason)
	}
	message.Op = opSent
	_, _ = Ask(ctx, p.Agent, p.Folder, Call{Call: message, Peer: &to}) // The tool call is in this journal in any case.
	return reply.Replayed, nil
}
