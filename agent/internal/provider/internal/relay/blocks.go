package relay

import (
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// textBlock is the latest block of text, or of thinking.
type textBlock struct {
	// key is the provider's name for the block, and id is ours.
	key, id string
	// received is what the provider has sent of the block.
	received []byte
	open     bool
	// shown is what an abandoned attempt left on the screen. While received is a prefix of it, there is nothing new to
	// show.
	shown string
}

func (r *Relay) block(kind wire.Kind) *textBlock {
	if kind == wire.KindThinking {
		return &r.thinking
	}
	return &r.text
}

// StreamText streams a piece of the block of text or thinking that key names.
func (r *Relay) StreamText(kind wire.Kind, key, piece string) {
	if piece == "" {
		return
	}
	s := r.block(kind)
	if !s.open || s.key != key {
		if len(s.received) > 0 || s.shown == "" {
			*s = textBlock{id: r.nextBlock()}
		}
		s.key, s.open = key, true
	}
	before := len(s.received)
	s.received = append(s.received, piece...)
	if s.shown != "" {
		switch rest := s.shown[before:]; {
		case strings.HasPrefix(rest, piece):
			return
		case strings.HasPrefix(piece, rest):
			piece = piece[len(rest):]
		default:
			s.id, piece = r.nextBlock(), string(s.received)
		}
		s.shown = ""
	}
	r.Emit(wire.Event{Kind: kind, ID: s.id, Text: piece})
}

// FinishText ends a block with its whole text, and emits what was not streamed.
func (r *Relay) FinishText(kind wire.Kind, key, whole string) {
	s := r.block(kind)
	if s.open && s.key == key {
		rest, continues := strings.CutPrefix(whole, string(s.received))
		if !continues {
			// The provider has edited what it streamed, which was shown already.
			rest = ""
		}
		whole = rest
	}
	r.StreamText(kind, key, whole)
	s.open = false
}

// Retry says that the model's response begins again. Where the new attempt
// repeats the last block, it continues it; where it differs, it is a new block.
func (r *Relay) Retry() {
	for _, s := range []*textBlock{&r.text, &r.thinking} {
		if s.shown == "" {
			s.shown = string(s.received)
		}
		s.received, s.open = nil, false
	}
}

// CommitText says that the blocks so far are final: no retry will repeat them.
func (r *Relay) CommitText() { r.text, r.thinking = textBlock{}, textBlock{} }

func (r *Relay) nextBlock() string {
	r.blocks++
	return fmt.Sprintf("b%d-%s", r.blocks, r.run)
}
