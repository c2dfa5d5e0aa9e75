package chat

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// request is the one pending request that is on screen. Keys reach it only
// while it is focused, and it never takes the focus while the user is typing.
type request struct {
	*wire.Request
	id  string
	seq uint64

	// detail is all that would run, laid out for width. If it does not fit the frame it is above it.
	detail []string
	width  int
	above  bool

	// since is when the whole of it came on screen.
	since           time.Time
	focused, timing bool
	// writing sends keys to the reply field; sending, nowhere.
	writing, sending bool

	// secret takes the place of the reply field while the question is a secret one.
	secret secretField
	// confirming is the approving key that waits for Enter, where one key must not be enough.
	confirming string

	answers  [][]string
	selected int
	ticked   map[int]bool
}

// question is the one to answer next, or nil if the request has none.
func (r *request) question() *wire.Question {
	if len(r.answers) < len(r.Questions) {
		return &r.Questions[len(r.answers)]
	}
	return nil
}

func (r *request) asksSecret() bool { return r.question() != nil && r.question().Secret }

func (r *request) answerable() bool { return !r.since.IsZero() && time.Since(r.since) >= AnswerDelay }

// present puts the oldest pending request on screen, and focuses it when that is safe.
func (m *model) present() {
	pending := m.feed.Requests()
	if m.session.Verdict == wire.Exited {
		pending = nil
	}
	if r := m.request; r != nil && !slices.ContainsFunc(pending, func(e wire.Event) bool { return e.Seq == r.seq }) {
		m.dismiss()
	}
	if m.request == nil && len(pending) > 0 {
		m.request = &request{Request: pending[0].Request, id: pending[0].ID, seq: pending[0].Seq, ticked: map[int]bool{}}
	}
	r := m.request
	if r == nil || !m.layOut(r) || m.passive || !m.may(permit.Answer) {
		return
	}
	if r.since.IsZero() {
		r.since = time.Now()
	}
	if r.focused || r.timing || m.menu != nil || len(m.questions) > 0 || !m.composer.Empty() {
		return
	}
	if wait := AnswerDelay - min(time.Since(r.since), time.Since(m.typed)); wait > 0 {
		r.timing = true
		m.loop.After(wait, func() { r.timing = false })
	} else {
		r.focused = true
	}
}

// dismiss keeps what was being written for a request that someone else has answered.
func (m *model) dismiss() {
	if text := m.reply.Prompt(m.reply.Take()).Text; !m.request.sending && m.request.writing {
		m.markTyping()
		m.composer.Insert(text)
	}
	m.request = nil
}

// layOut reports whether the whole request can be seen. One that is too tall
// goes into the scrollback, which has to wait for the history.
func (m *model) layOut(r *request) bool {
	if r.Kind == wire.RequestPlan {
		r.above = true // The feed has shown it.
		return m.phase == following
	}
	if r.width != m.width {
		r.detail, r.width = transcript.Detail(*r.Request, m.width-2), m.width
	}
	if r.above || len(r.detail) == 0 || m.fits() {
		return true
	}
	if r.above = m.phase == following; r.above {
		title := cmp.Or(plain.Line(transcript.Headline(*r.Request)), transcript.Asking(*r.Request))
		m.print(slices.Concat([]string{""}, look.Item(look.Ask.On("? "), title, m.width), look.Indent("  ", slices.Clone(r.detail))))
	}
	return r.above
}

// pressInRequest reports whether the key was meant for the request.
func (m *model) pressInRequest(press tea.KeyPressMsg) bool {
	r, name := m.request, press.String()
	switch {
	case r == nil:
		return false
	case r.sending || !r.focused:
		if name == "tab" && r.answerable() && len(m.suggestions()) == 0 && !m.mentioning() {
			r.focused = true
			return true
		}
		// A key that bounced, or is held down, belongs neither to the next request nor to a prompt.
		bounced := time.Since(m.answered) < AnswerDelay && name == m.answerKey
		if bounced {
			m.answered = time.Now()
			r.since = time.Time{}
		}
		// A secret that is typed at once must not land in the composer, which would show it and save it.
		if !bounced && !r.sending && r.asksSecret() && press.Text != "" && m.composer.Empty() && m.may(permit.Answer) && m.typed.Before(r.since) {
			r.focused, r.writing = true, true
			return !m.pressInReply(press)
		}
		return bounced
	case name == "tab":
		m.markTyping()
	case r.writing && name == "esc":
		r.writing = false
	case r.writing:
		if m.pressInReply(press) {
			m.finishWriting()
		}
	case r.question() != nil:
		return m.pressInQuestion(press)
	case r.confirming != "" && name == "enter":
		m.answer(wire.Answer{State: wire.StateApproved, Always: r.confirming == "a"})
	case r.DefaultToNo && (strings.EqualFold(name, "y") || strings.EqualFold(name, "a") && r.Always != ""):
		r.confirming = strings.ToLower(name)
	case name == "y", name == "Y":
		m.answer(wire.Answer{State: wire.StateApproved})
	case (name == "a" || name == "A") && r.Always != "":
		m.answer(wire.Answer{State: wire.StateApproved, Always: true})
	case name == "n", name == "N":
		r.writing, r.confirming = true, ""
	default:
		r.confirming = ""
		return name == "enter"
	}
	return true
}

// pressInReply reports whether the key asks to send what has been written.
func (m *model) pressInReply(press tea.KeyPressMsg) bool {
	if m.request.asksSecret() {
		return m.request.secret.press(press)
	}
	return m.reply.Press(press)
}

// pasteInRequest reports whether the paste was meant for the request. A secret one takes it even
// before it has the keys, unless a prompt is being written: the composer would show it and save it.
func (m *model) pasteInRequest(text string) bool {
	r := m.request
	switch {
	case r == nil:
		return false
	case r.asksSecret() && (r.focused || m.composer.Empty() && m.may(permit.Answer)):
		r.secret.paste(text)
		r.focused = true
	case r.focused && (r.writing || r.question() != nil):
		m.reply.Insert(text)
	default:
		return false
	}
	r.writing = true
	return true
}

func (m *model) pressInQuestion(press tea.KeyPressMsg) bool {
	r, name := m.request, press.String()
	question := r.question()
	rows := len(question.Choices) + 1 // The last is for free text.
	switch number, _ := strconv.Atoi(name); {
	case name == "up":
		r.selected = (r.selected + rows - 1) % rows
	case name == "down":
		r.selected = (r.selected + 1) % rows
	case name == "left" && len(r.answers) > 0:
		r.turnTo(r.answers[:len(r.answers)-1])
	case name == "ctrl+n":
		m.answer(wire.Answer{State: wire.StateDenied})
	case number >= 1 && number < rows:
		r.selected = number - 1
		m.pick(question.Multiple)
	case name == "enter", name == "space":
		m.pick(name == "space" && question.Multiple)
	case press.Text != "":
		r.selected, r.writing = rows-1, true
		m.pressInReply(press)
	default:
		return false
	}
	return true
}

// pick acts on the selected row: it ticks it, or answers with it or with all that are ticked.
func (m *model) pick(tick bool) {
	r := m.request
	choices := r.question().Choices
	switch {
	case r.selected == len(choices):
		r.writing = true
	case tick:
		r.ticked[r.selected] = !r.ticked[r.selected]
	case r.chosen() == nil:
		m.answerQuestion([]string{choices[r.selected].Label})
	default:
		m.answerQuestion(r.chosen())
	}
}

func (r *request) chosen() []string {
	var labels []string
	for i, choice := range r.question().Choices {
		if r.ticked[i] {
			labels = append(labels, choice.Label)
		}
	}
	return labels
}

func (r *request) turnTo(answers [][]string) {
	r.answers, r.selected, r.writing, r.secret = answers, 0, false, secretField{}
	clear(r.ticked)
}

func (m *model) finishWriting() {
	r, text := m.request, strings.TrimSpace(m.reply.Prompt(m.reply.Draft()).Text)
	if r.asksSecret() {
		text = strings.TrimRight(r.secret.text, "\n") // Spaces may be part of it.
	}
	switch {
	case r.question() == nil:
		m.answer(wire.Answer{State: wire.StateDenied, Reason: text})
	case text != "":
		m.answerQuestion(append(r.chosen(), text))
	}
}

func (m *model) answerQuestion(labels []string) {
	r := m.request
	answers := append(slices.Clone(r.answers), labels)
	if len(answers) < len(r.Questions) {
		r.turnTo(answers)
		m.reply.Take()
		return
	}
	m.answer(wire.Answer{State: wire.StateAnswered, Answers: answers})
}

// answer names the request on screen, so it can never decide another.
func (m *model) answer(answer wire.Answer) {
	if m.refuseOffline() {
		return
	}
	r := m.request
	answer.Request, r.sending = r.id, true
	m.answered, m.answerKey = time.Now(), m.lastKey
	m.call(func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.Answer(ctx, on, answer)
	}, func(err error) {
		r.sending = err == nil
		m.report(err)
	})
}
