package screen

import (
	"bytes"

	"orca-ctl.invalid/orca-ctl/internal/escape"
)

// cancel (CAN) makes a terminal abandon a sequence that it has begun to receive.
const cancel = 0x18

// Filter takes Effects out of a stream of output, and leaves all else as it is.
// The zero value is ready to use.
type Filter struct {
	scanner escape.Scanner
	// withheld is set while the unfinished sequence is being dropped.
	withheld bool
}

// Apply filters p in place. In a replay no Effect passes; otherwise those that
// keep accepts.
func (f *Filter) Apply(p []byte, replay bool, keep func(Effect) bool) []byte {
	out, from := p[:0], 0
	// drop removes the sequence of this size that reaches up to end.
	drop := func(end, size int) {
		out = append(out, p[from:max(end-size, from)]...)
		if from = end; size > end && !f.withheld {
			out = append(out, cancel)
		}
	}
	for at := 0; at < len(p); {
		before := f.scanner.Pending()
		token, n := f.scanner.Next(p[at:])
		at += n
		if role := roleOf(token); role == roleQuery || role == roleClipboard {
			if replay || f.withheld || !keep(Effect{Token: token, End: at, Query: role == roleQuery}) {
				drop(at, token.Size)
			}
		}
		f.withheld = f.withheld && f.scanner.Pending() == before+n
	}
	// Some terminals would set the clipboard from the start of a long sequence alone.
	if f.withheld || (replay && bytes.HasPrefix(f.scanner.Held(), []byte("\x1b]52;"))) {
		drop(len(p), f.scanner.Pending())
		f.withheld = true
	}
	if from == 0 {
		return p
	}
	return append(out, p[from:]...)
}

// Withheld counts the last bytes given that belong to a sequence which is being dropped. The stream can only be resumed
// from before them.
func (f *Filter) Withheld() int {
	if f.withheld {
		return f.scanner.Pending()
	}
	return 0
}
