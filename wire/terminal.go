package wire

// Size is a terminal's size in cells.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// TerminalSetup describes the PTY that a terminal run gets.
type TerminalSetup struct {
	// Term is the caller's TERM.
	Term string `json:"term,omitempty"`
	Size Size   `json:"size,omitzero"`
	// History caps the output kept on disk, in bytes. Zero means the default.
	History int64 `json:"history,omitempty"`
}

// Attach opens a view of a terminal session. The holder sends a Control with Opened, then TypeOutput frames and
// Controls; the viewer sends TypeInput frames and Controls. An output frame's offset is the position in the history
// just after that frame.
type Attach struct {
	Size     Size `json:"size,omitzero"`
	ReadOnly bool `json:"readOnly,omitempty"`
	// Viewer is a random name that a viewer keeps across its streams. A new
	// stream ends the old one, whose keys can then no longer arrive.
	Viewer string `json:"viewer,omitempty"`
	// Resume asks for the output from this offset on, in place of a Paint.
	Resume *uint64 `json:"resume,omitempty"`
}

// Control is a message on a terminal's stream other than its input and output.
type Control struct {
	// Resize and Ack come from the viewer.
	Resize *Size `json:"resize,omitempty"`
	Ack    *Ack  `json:"ack,omitempty"`

	// Opened comes first, and is acknowledged at once, which measures the round trip.
	Opened *Opened `json:"opened,omitempty"`
	// Paint says that the next output frame draws everything anew, on a terminal in its default modes.
	Paint *Paint `json:"paint,omitempty"`
	// Typed counts the bytes of the viewer's input, over all its streams, that have reached the PTY.
	Typed uint64 `json:"typed,omitempty"`
}

// Ack says how much output a viewer has written to its terminal. The holder limits what it sends beyond that.
type Ack struct {
	// Bytes counts this stream's output, without the offsets.
	Bytes uint64 `json:"bytes"`
	// Offset is that of the last output frame.
	Offset uint64 `json:"offset"`
}

// Opened starts a viewer's stream.
type Opened struct {
	// Received counts the bytes of input that arrived on the viewer's earlier streams. No more can arrive on those.
	Received uint64 `json:"received"`
	// ReadOnly says that the stream takes no input, whatever was asked for.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Paint announces a fresh screen.
type Paint struct {
	// Skipped counts the bytes of output that the viewer will not get.
	Skipped uint64 `json:"skipped,omitempty"`
	// Size is the terminal's own, for a read-only viewer that gave none. Such a viewer gets a new Paint after each
	// resize. Older holders leave it out.
	Size Size `json:"size,omitzero"`
}
