// Package chat shows a structured session in the terminal's own scrollback.
//
// Finished lines are printed once, above a small frame that is redrawn. No key
// waits on the network, no prompt is lost or sent unasked, and an idle chat
// sets no timer.
package chat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// firstEvents is about a screenful, and costs the same in a journal of any length.
	firstEvents = 100
	// backlogEvents is more than most terminals keep in their scrollback.
	backlogEvents = 20_000
	// highlightBytes is how much of a history's text, from its end, has its code highlighted. More would delay the chat.
	highlightBytes = 32 << 10
	// firstScreenTimeout is how long the first screen waits for its events before it opens without them.
	firstScreenTimeout = 300 * time.Millisecond
	// AnswerDelay is how long a request is on screen, with no typing, before a key can answer it.
	AnswerDelay = 600 * time.Millisecond
	// detachTimeout is how long a detach waits for the commands that are on their way.
	detachTimeout = 2 * time.Second
	// spinInterval is one step of the spinner.
	spinInterval = 125 * time.Millisecond
)

// ErrTerminal says that the session has been resumed as a terminal.
var ErrTerminal = errors.New("the session now runs in a terminal")

var errNoTerminal = wire.Errorf(wire.CodeUsage, "the chat needs a terminal; without one, use logs and send")

// Run shows a structured session until the user detaches, and then returns
// nil. It returns ErrTerminal if the session has been resumed as a terminal.
// review gets the terminal for /review.
func Run(ctx context.Context, c *ops.Client, session wire.Session, review func(wire.Session) error) error {
	detachKey, err := termview.DetachKey(c.Config)
	if err != nil {
		return err
	}
	l := loop.New(ctx)
	defer l.Close()
	source := newSource(c.Quiet(), session, backlogEvents)
	l.Go(func() { source.watch(l.Context()) })
	l.Go(func() { source.read(l.Context()) })

	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return errNoTerminal
	}
	// Keys and pastes must mean the same from the first screen on, which comes before Bubble Tea.
	keyboard := int(os.Stdin.Fd())
	usual, err := term.MakeRaw(keyboard)
	if err != nil {
		return errNoTerminal
	}
	m := newModel(l, c, session, os.Stdout)
	m.detachKey = detachKey
	m.release = func() { _ = term.Restore(keyboard, usual) }
	m.review = func() {
		session := m.session
		m.outside(func() error { return review(session) }, m.report)
	}
	m.resize(width, height)
	if l.Prepare(func() { m.awaitFirstEvents(source.messages); m.frame() }) {
		m.drawFirstScreen()
	}

	l.Go(func() { source.forward(l.Context(), l, m.handle) })
	keeper := &draftKeeper{model: m}
	err = l.Run(keeper)
	m.release()
	lines := keeper.unsent()
	if !l.Stuck() {
		lines, err = m.exitLines(), cmp.Or(err, m.err)
	}
	// Bubble Tea leaves the mode on if it ends before its first frame.
	_, _ = io.WriteString(os.Stdout, ansi.ResetModeBracketedPaste+strings.Join(append(lines, ""), "\n"))
	if !l.Stuck() {
		m.markViewedAtExit()
	}
	return err
}

func (m *model) awaitFirstEvents(messages <-chan tea.Msg) {
	timeout := time.After(firstScreenTimeout)
	for m.phase == loading && m.err == nil && m.readError == "" {
		select {
		case msg := <-messages:
			m.handle(msg)
		case <-timeout:
			return
		}
	}
}

// drawFirstScreen writes what Bubble Tea is about to, without waiting for it
// to start, and leaves the cursor where its frame will begin.
func (m *model) drawFirstScreen() {
	m.collect()
	frame := m.frame().Lines
	screen := ansi.SetModeBracketedPaste + strings.Join(append(m.unprinted, frame...), "\r\n") + "\r" + ansi.CursorUp(len(frame)-1)
	m.unprinted = nil
	_, _ = io.WriteString(m.out, screen)
}

// exitLines gives the lines that are not in the scrollback yet, and says how to attach again.
func (m *model) exitLines() []string {
	m.feed.Flush()
	m.collect()
	lines := append(m.unprinted, m.provisional...)
	if m.shell != nil {
		lines = append(lines, m.shell.block(look.Warn.On("■ Stopping it, since the chat is closed"), m.width)...)
	}
	for _, p := range m.outbox {
		lines = append(lines, m.copyable("Detached before the host answered; this may or may not have arrived:", p.prompt.Text)...)
	}
	if draft := m.composer.Prompt(m.composer.Draft()).Text; m.findUnconfirmed(m.composer.Draft()) >= 0 {
		lines = append(lines, m.copyable("This may or may not have arrived:", draft)...)
	} else if draft != "" {
		lines = append(lines, m.copyable("Not sent:", draft)...)
	}
	if m.err != nil {
		return lines
	}
	state := "Detached, which stops nothing."
	if m.session.Verdict == wire.Exited {
		state = "Detached. The session has exited."
	}
	return append(lines, "", look.Faint.On(state+" To come back:"), "  orca-ctl attach "+m.address())
}
