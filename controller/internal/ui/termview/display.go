package termview

import (
	"fmt"
	"io"
	"slices"

	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	pushTitle = "\x1b[22;0t"
	popTitle  = "\x1b[23;0t"
	clearLine = "\r\x1b[K"
	// cancel makes a terminal forget a sequence that it has the start of.
	cancel = "\x18"
)

// display is the output side of the user's terminal. It follows what it writes
// in a screen of its own, so it can show a note and leave without asking the host.
type display struct {
	out  io.Writer
	size wire.Size
	// shown is nil before the first paint.
	shown  *screen.Screen
	offset uint64
	closed bool

	// note is on the terminal while hide, which takes it away, is not nil.
	note string
	hide []byte
}

func (d *display) write(parts ...[]byte) error {
	all := parts[0]
	if len(parts) > 1 {
		all = slices.Concat(parts...)
	}
	if len(all) == 0 {
		return nil
	}
	_, err := d.out.Write(all)
	return err
}

// paint starts afresh with a whole screen.
func (d *display) paint(offset uint64, output []byte, message string) error {
	before := []byte(pushTitle)
	if d.shown != nil {
		before = d.shown.Leave()
	}
	d.shown = screen.NewShallow(d.size)
	if err := d.write(d.uncover(), before, line(message)); err != nil {
		return err
	}
	return d.pass(offset, output)
}

// pass writes output as it is.
func (d *display) pass(offset uint64, output []byte) error {
	if d.shown == nil {
		return wire.Errorf(wire.CodeBadFrame, "the host sent output before a screen; attach again")
	}
	d.offset = offset
	if d.note == "" {
		defer d.shown.Write(output, nil)
		return d.write(output)
	}
	hide := d.uncover()
	d.shown.Write(output, nil)
	return d.write(hide, output, d.cover())
}

func (d *display) setNote(note string) {
	if note != d.note || (note != "" && d.hide == nil) {
		hide := d.uncover()
		d.note = note
		_ = d.write(hide, d.cover())
	}
}

func (d *display) cover() (show []byte) {
	switch {
	case d.note == "" || d.closed:
	case d.shown == nil:
		show, d.hide = fmt.Appendf(nil, "%s%.*s", clearLine, int(screen.Fit(d.size).Cols)-1, d.note), []byte(clearLine)
	case d.shown.Unfinished() == 0:
		show, d.hide = d.shown.Cover(d.note)
	}
	return show
}

func (d *display) uncover() (hide []byte) {
	hide, d.hide = d.hide, nil
	return hide
}

func (d *display) resize(size wire.Size) {
	_ = d.write(d.uncover())
	if d.size = size; d.shown != nil {
		d.shown.Resize(size)
	}
}

// abandon steps back before a sequence that a broken stream has left unfinished.
func (d *display) abandon() {
	if d.shown == nil {
		return
	}
	if n := uint64(d.shown.Unfinished()); n > 0 {
		_ = d.pass(d.offset-min(n, d.offset), []byte(cancel))
	}
}

// resume gives the offset to go on from, or nil if a whole screen is needed.
func (d *display) resume() *uint64 {
	if d.shown == nil {
		return nil
	}
	return new(d.offset)
}

// close leaves the terminal in its default modes.
func (d *display) close(message string) {
	d.closed = true
	_ = d.write(d.uncover())
	if d.shown != nil {
		_ = d.write(d.shown.Leave(), []byte(popTitle))
	}
	_ = d.write(line(message))
}

func line(message string) []byte {
	if message == "" {
		return nil
	}
	return []byte("[orca-ctl: " + message + "]\r\n")
}
