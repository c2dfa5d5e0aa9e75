package client

import (
	"bytes"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sanitizeEvents returns a frame's events as lines that are safe to print. It decodes none, so that a replay stays
// fast.
func sanitizeEvents(frame wire.Frame) ([]byte, error) {
	if err := frame.Check(); err != nil {
		return nil, err
	}
	lines, safe := plain.JSON(frame.Payload)
	for line := range bytes.Lines(lines) {
		safe = safe && line[0] == '{' && bytes.HasSuffix(line, []byte("}\n"))
	}
	if !safe {
		return nil, wire.Errorf(wire.CodeBadFrame, "the host sent garbled events; read on with --after")
	}
	return lines, nil
}
