package chat

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// phase is how much of the journal has come.
type phase int

const (
	loading phase = iota
	tailOnly
	following
)

const (
	noLink         = "Not sent: there is no link to the host. Try again when it is back."
	mayHaveArrived = "The link was lost, so this may or may not have arrived. Sending it again unchanged is safe."
	didArrive      = "✓ The prompt did arrive."
)

type model struct {
	ctx  context.Context
	loop *loop.Loop
	// client never asks; asker may, while the chat has let go of the terminal.
	client, asker *ops.Client
	out           io.Writer
	// release puts the terminal back in the mode in which the chat found it.
	release func()
	// review opens the review of the session.
	review func()
	// width leaves the last column free, where terminals disagree about wrapping.
	width, height int
	shown         look.Frame
	detachKey     termview.Key

	session wire.Session
	host    api.Host
	catalog catalog

	phase  phase
	feed   *transcript.Feed
	marks  transcript.Marks
	viewed viewedState
	// exitShown says that the journal ends by saying how the session did.
	exitShown bool
	// provisional stands in the frame until the history replaces it.
	provisional []string
	// unprinted waits while printing is set, which keeps the scrollback in order.
	unprinted []string
	printing  bool

	// questions are what a move waits for. They come after the menu and, unlike it, stay until they are answered.
	questions []look.Dialog

	composer *composer.Composer
	// interrupted says that the user has interrupted a turn, and that no other has been sent or begun since.
	interrupted bool
	// recipient takes what is sent in place of the session, if it is set.
	recipient *Recipient
	// cleared is the draft that Ctrl-C last took.
	cleared string
	// reply takes a reason or a free answer.
	reply       *composer.Composer
	request     *request
	menu        *menu
	outbox      []*outgoing
	unconfirmed []*outgoing
	// shell is the user's command that is running, and unconfirmedShell holds those of unknown outcome, by their text.
	shell            *shellCommand
	unconfirmedShell map[string]ops.Attempt
	// resends holds the attempts to send prompts again, by the prompt's id.
	resends map[string]*ops.Attempt

	// notice lasts until the next key, and readError until events come again.
	notice, readError string
	typed, answered   time.Time
	// lastKey is the latest key, and answerKey the one that last answered a request.
	lastKey, answerKey string

	// paths are what the word before the cursor could become, until the next key.
	paths []string
	// pane is set if the chat is part of a larger screen, and passive says that it gets no keys there.
	pane    *Pane
	passive bool

	// calls counts the commands on their way.
	calls   int
	ticking bool
	// leaving waits for calls; gone draws nothing more.
	leaving, gone bool
	err           error
}

func newModel(l *loop.Loop, c *ops.Client, session wire.Session, out io.Writer) *model {
	session.Verdict = wire.Unverifiable
	m := &model{
		ctx: l.Context(), loop: l, client: c.Quiet(), asker: c, out: out, release: func() {},
		session: session, host: api.Host{Name: session.Host, Contact: api.Connecting},
		feed: &transcript.Feed{}, composer: composer.New(), reply: composer.New(), resends: map[string]*ops.Attempt{},
	}
	m.composer.Commands, m.unconfirmedShell = true, map[string]ops.Attempt{}
	m.startNewAfter(session.Viewed)
	m.unprinted = []string{look.Bold.On(m.name()) + look.Faint.On(plain.Text(" · "+session.Provider+" in ")+plain.Line(session.Cwd))}
	return m
}

func (m *model) Init() tea.Cmd { return m.proceed() }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	m.handle(msg)
	return m, m.proceed()
}

func (m *model) handle(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		m.press(msg)
	case tea.PasteMsg:
		if !m.inputDialog(msg) {
			m.paste(msg.Content)
		}
	case tea.WindowSizeMsg:
		m.undoReflow(msg.Width)
		m.resize(msg.Width, msg.Height)
	case tea.FocusMsg:
		m.viewed.away = false
	case tea.BlurMsg:
		m.markViewed()
		m.viewed.away = true
	case loop.Outcome:
		msg()
	case ops.Status:
		m.setStatus(msg)
	case journalTail:
		m.phase = tailOnly
		m.endNewAt(msg)
		m.fold(msg)
		m.feed = m.newFeed()
		m.add(msg)
	case history:
		m.begin(msg)
	case newEvents:
		m.add(msg)
	case readFailed:
		m.readError = "Cannot read the conversation: " + plain.Line(msg.err.Error())
	case watchFailed:
		m.err = msg.err
	}
}

// proceed starts whatever the model's new state calls for.
func (m *model) proceed() tea.Cmd {
	if m.gone {
		return nil
	}
	m.collect()
	m.present()
	m.dispatch()
	m.markViewedAtRest()
	m.tick()
	switch {
	case m.printing:
	case m.err != nil, m.leaving && m.calls == 0:
		m.gone = true
		return tea.Quit
	case len(m.unprinted) > 0:
		// The space keeps a lone empty line from being taken for nothing to print.
		text := cmp.Or(strings.Join(m.unprinted, "\n"), " ")
		m.unprinted, m.printing = nil, true
		m.loop.Add(tea.Sequence(tea.Println(text), func() tea.Msg { return loop.Outcome(func() { m.printing = false }) }))
	}
	return m.loop.Take()
}

// collect moves the feed's finished lines towards the scrollback.
func (m *model) collect() {
	if m.phase == tailOnly {
		m.provisional = append(m.provisional, m.feed.Take()...)
	} else {
		m.unprinted = append(m.unprinted, m.feed.Take()...)
	}
}

func (m *model) resize(width, height int) {
	m.width, m.height = max(cmp.Or(width, 80)-1, 10), max(cmp.Or(height, 24), 4)
	m.feed.Width = m.width
	m.composer.Resize(m.width-2, m.height/3)
	m.reply.Resize(m.width-4, m.height/6)
}

func (m *model) setStatus(status ops.Status) {
	wasOffline := m.offline()
	if m.session, m.host = status.Session, status.Host; m.host.Contact != api.Connected {
		return
	}
	if m.session.Route == wire.Terminal {
		m.err = ErrTerminal
	}
	if wasOffline {
		m.readError = ""
		m.notice = strings.Replace(m.notice, noLink, "Not sent, but the link is back now.", 1)
	}
}

func (m *model) newFeed() *transcript.Feed {
	return &transcript.Feed{Width: m.width, Marks: m.marks, Indexed: m.pane != nil}
}

// begin replaces the tail by the history.
func (m *model) begin(events []wire.Event) {
	if m.phase == following && m.pane == nil {
		// A terminal's scrollback cannot be changed, so the conversation follows again.
		m.feed.Append([]string{look.Rule(look.Accent, look.Bold.On("The conversation from here on"), m.width)})
		m.collect()
	}
	m.endNewAt(events)
	m.fold(events)
	m.phase, m.provisional, m.feed = following, nil, m.newFeed()
	if m.pane == nil && len(events) >= backlogEvents && events[0].Seq > 1 {
		older := fmt.Sprintf("The %s before these are in: orca-ctl logs %s", plain.Count(int(events[0].Seq-1), "event"), m.address())
		m.feed.Append(look.Faint.Each(look.Item("… ", older, m.width)))
	}
	var prompts []string
	for _, e := range events {
		if e.Kind == wire.KindPrompt && e.Text != "" {
			prompts = append(prompts, e.Text)
		}
	}
	m.composer.SetPast(prompts)
	m.add(events)
}

func (m *model) add(events []wire.Event) {
	m.readError = ""
	m.feed.AddAll(events, highlightBytes)
	for _, e := range events {
		m.interrupted = m.interrupted && (e.Kind != wire.KindTurn || e.State != wire.StateStarted)
		m.viewed.note(e)
		m.exitShown = e.Kind == wire.KindExit
		if e.Kind == wire.KindPrompt {
			if m.notice == look.Good.On(didArrive) {
				m.notice = ""
			}
			m.confirm(e.ID)
		}
	}
}

// tick keeps a timer going only while something on screen moves.
func (m *model) tick() {
	period := spinInterval
	switch {
	case m.ticking:
		return
	case m.offline() && m.host.RetryAt.After(time.Now()):
		period = time.Second
	case len(m.questions) > 0 && !m.passive: // Its keys appear after a while.
	case !m.working():
		return
	}
	m.ticking = true
	m.loop.After(period, func() { m.ticking = false })
}

// call sends a command to the session.
func (m *model) call(change ops.Change, done func(error)) {
	ctx, c, on := m.ctx, m.client, ops.On(m.session)
	m.calls++
	m.loop.Start(func() loop.Outcome {
		_, err := change(c, ctx, on)
		return func() {
			m.calls = max(m.calls-1, 0)
			done(err)
		}
	})
}

// command is call for a key or a slash command, whose effect the journal will show.
func (m *model) command(doing string, change ops.Change) {
	if !m.refuse(permit.Control) && !m.refuseOffline() {
		m.call(change, m.announce(doing))
	}
}

// announce shows a notice until the function that it returns is given the result.
func (m *model) announce(doing string) func(error) {
	shown := look.Faint.On(doing + "…")
	m.notice = shown
	return func(err error) {
		if m.notice == shown {
			m.notice = ""
		}
		m.report(err)
	}
}

func (m *model) report(err error) {
	switch {
	case wire.CodeOf(err) == wire.CodeOutcomeUnknown:
		m.warn("The link was lost before the host answered, so that may or may not have taken effect.")
	case err != nil:
		m.warn(err.Error())
	}
}

func (m *model) warn(text string) { m.notice = look.Alert(plain.Line(text)) }

// print puts lines of the chat's own into the scrollback.
func (m *model) print(lines []string) {
	if m.phase == following {
		m.feed.Insert(lines)
		lines = nil
	}
	m.collect()
	m.unprinted = append(m.unprinted, lines...)
}

func (m *model) offline() bool { return look.Outage(m.host, time.Time{}) != "" }

// refuseOffline keeps a command from waiting for a link, and taking effect when nobody expects it.
func (m *model) refuseOffline() bool {
	if m.offline() {
		m.warn(noLink)
	}
	return m.offline()
}

// may reports whether the scope of this device, if it is a paired one, covers a need.
func (m *model) may(need permit.Need) bool { return permit.Has(&m.session, need) }

// refuse says why not, if the scope does not.
func (m *model) refuse(need permit.Need) bool {
	if !m.may(need) {
		m.warn(permit.Refusal(&m.session, need))
	}
	return !m.may(need)
}

func (m *model) working() bool {
	return m.session.Verdict == wire.Live && (m.session.Activity == wire.Working || m.session.Activity == wire.Starting)
}

func (m *model) name() string { return plain.Line(m.session.Host + "/" + m.session.Name) }

// address names the session in a form that is safe to paste into a shell.
func (m *model) address() string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-@:", r)
	}
	if name := plain.Text(m.session.Host + "/" + m.session.Name); strings.ContainsFunc(name, special) {
		return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	return m.name()
}
