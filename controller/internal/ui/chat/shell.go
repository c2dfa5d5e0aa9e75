package chat

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// shellBytes and shellLines bound the end of a command's output that is shown. More would push the conversation out of the scrollback.
	shellBytes = 256 << 10
	shellLines = 500
	// shellRows is how much is shown while it runs.
	shellRows = 8

	mayHaveRun = "The link was lost, so this may or may not have run. Entering it again unchanged runs it only once."
)

// shellCommand is a command that the user has entered behind a !.
type shellCommand struct {
	ops.Attempt
	draft, text string
	// output is the end of what it has written, and dropped counts the lines before that.
	output  []byte
	dropped int
	// stop is closed to end it, and then stopping is set.
	stop     chan struct{}
	stopping bool
}

// runShell reports whether the draft was a command for the host's shell.
func (m *model) runShell() bool {
	text, is := m.composer.Command()
	switch {
	case !is, m.refuse(permit.Control):
	case text == "":
		m.warn(`Write a command after the !. To send a prompt that starts with one, write \!.`)
	case m.shell != nil:
		m.warn("Not run: another command is still running. Esc stops that.")
	case !m.refuseOffline():
		m.startShell(&shellCommand{draft: m.composer.Take(), text: text, stop: make(chan struct{})})
	}
	return is
}

func (m *model) startShell(command *shellCommand) {
	command.Attempt, m.shell = m.unconfirmedShell[command.text], command
	l, c := m.loop, m.client
	run := ops.ShellCommand{
		Beside: m.session, Text: command.text, ID: command.Begin(), Stop: command.stop,
		Size:   wire.Size{Cols: uint16(m.width - 2), Rows: uint16(m.height)},
		Output: func(text string) { l.Tell(func() { command.write(text) }) },
	}
	if m.pane != nil {
		m.pane.ScrollToEnd()
	}
	// A worker, since closing the loop must wait for the command to be stopped and removed.
	l.Go(func() {
		ended, err := c.RunShellCommand(l.Context(), run)
		l.Tell(func() { m.shellEnded(ended, err) })
	})
}

func (m *model) shellEnded(ended *wire.Session, err error) {
	command := m.shell
	m.shell = nil
	delete(m.unconfirmedShell, command.text)
	if ended != nil {
		outcome := shellOutcome(ended)
		draw := func(width int) []string { return command.block(outcome, width) }
		if m.report(err); m.pane != nil {
			m.pane.addNote(draw)
		} else {
			m.print(draw(m.width))
		}
		return
	}
	if command.End(err); command.Unknown {
		m.unconfirmedShell[command.text] = command.Attempt
		m.warn(mayHaveRun)
	} else {
		m.warn("Not run: " + err.Error())
	}
	if m.composer.Empty() {
		m.markTyping()
		m.composer.SetDraft(command.draft)
	}
}

func shellOutcome(ended *wire.Session) string {
	switch {
	case ended.Verdict != wire.Exited:
		return look.Alert("It may still be running, as " + plain.Line(ops.Label(ended)))
	case ended.Stopped:
		return look.Warn.On("■ Stopped")
	case ended.ExitCode == nil:
		return look.Bad.On("✗ " + plain.Line(ended.Evidence))
	case *ended.ExitCode != 0:
		return look.Bad.On(fmt.Sprint("✗ Exit code ", *ended.ExitCode))
	}
	return look.Good.On("✓") + look.Faint.On(" Exit code 0")
}

func (s *shellCommand) interrupt() {
	if !s.stopping {
		s.stopping = true
		close(s.stop)
	}
}

func (s *shellCommand) write(text string) {
	s.output = append(s.output, text...)
	if over := len(s.output) - shellBytes; over > 0 {
		// Whole lines are dropped, unless the last one is that long itself.
		over += bytes.IndexByte(s.output[over:len(s.output)-1], '\n') + 1
		s.dropped += max(bytes.Count(s.output[:over], []byte("\n")), 1)
		s.output = s.output[over:]
	}
}

func (s *shellCommand) title(width int) []string {
	return look.Hang(look.Ask.On("$ "), look.Bold.Each(look.Fold(plain.Text(s.text), width-2)))
}

// block draws the command once it has ended.
func (s *shellCommand) block(outcome string, width int) []string {
	var body []string
	lines := strings.Split(strings.TrimRight(plain.Text(string(s.output)), "\n"), "\n")
	if earlier := s.dropped + max(len(lines)-shellLines, 0); earlier > 0 {
		body = append(body, look.Faint.On("… "+plain.Count(earlier, "earlier line")))
	}
	if output := strings.Join(look.Last(lines, shellLines), "\n"); output != "" {
		body = append(body, look.Fold(output, width-2)...)
	}
	return slices.Concat([]string{""}, s.title(width), look.Indent("  ", append(body, look.Wrap(outcome, width-2)...)))
}

// shellProgress draws the running command, with the last lines of its output.
func (m *model) shellProgress() []string {
	s := m.shell
	if s == nil {
		return nil
	}
	var body []string
	end := s.output[max(len(s.output)-4*shellRows*m.width, 0):]
	if output := strings.TrimRight(plain.Text(string(end)), "\n"); output != "" {
		body = look.Last(look.Fold(output, m.width-2), min(shellRows, m.height/3))
	}
	state := []string{look.Faint.On("Running"), m.key("Esc", "stops it")}
	if s.stopping {
		state = []string{look.Faint.On("Stopping…")}
	}
	return append(s.title(m.width)[:1], look.Indent("  ", append(body, look.Flow(m.width-2, state...)...))...)
}

// shellHint says what Enter will do, while the draft is a command.
func (m *model) shellHint() []string {
	if _, is := m.composer.Command(); !is {
		return nil
	}
	where := plain.Line(m.session.Host + ":" + cmp.Or(m.session.Cwd, "~"))
	return look.Indent("  ", look.Flow(m.width-2, look.Key("Enter", "runs it in "+where), look.Key(`\!`, "starts a prompt with !")))
}
