package page

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

// card is an item of the inbox. A request gets its buttons only together with all that it would run.
type card struct {
	inbox.Item
	Row sessionRow
	// Whole is nil while the request is being read, and Problem says why that failed.
	Whole   *wire.Request
	Problem string
	// InSession says that the card is shown inside its session.
	InSession             bool
	MayAnswer, MayControl bool
}

// Element differs for a later request with the same id, so that one never takes the other's place unnoticed.
func (c card) Element() string { return key(c.Session, c.ID, c.Cursor) }

func (c card) Heading() string {
	switch {
	case c.Kind == wire.ItemKind(wire.RequestPlan):
		return "Go ahead with this plan?"
	case c.Whole != nil && len(c.Whole.Questions) == 0:
		return transcript.Asking(*c.Whole)
	}
	return ""
}

func (c card) Headline() string { return transcript.Headline(*c.Whole) }

// Dismissible reports whether this browser can mark the item as seen.
func (c card) Dismissible() bool { return c.MayAnswer && c.isNews() }

// isNews reports whether the item goes away by being seen.
func (c card) isNews() bool {
	is := func(other *wire.Item) bool { return other != nil && other.ID == c.ID }
	s := c.Row
	return (is(s.News) || is(s.LaterNews)) && (s.Hold == nil || !is(s.Hold.Item))
}

// requests reads the requests that a screen shows, each once.
type requests struct {
	v *view

	mu    sync.Mutex
	reads map[string]*requestRead
}

type requestRead struct {
	whole *wire.Request
	err   error
	stop  context.CancelFunc
}

func newRequests(v *view) *requests { return &requests{v: v, reads: map[string]*requestRead{}} }

// cards gives what is known now. The screen is woken when there is more.
func (r *requests) cards(f *fleet, items []inbox.Item) (cards []card) {
	r.mu.Lock()
	defer r.mu.Unlock()
	unwanted := maps.Clone(r.reads)
	for _, item := range items {
		s := f.find(item.Session)
		reachable := s.On.Contact == api.Connected
		c := card{Item: item, Row: sessionRow{Placed: s}, MayAnswer: reachable && r.v.may(s.Session, wire.OpAnswer), MayControl: s.Verdict == wire.Live && r.v.may(s.Session, wire.OpRetry)}
		read := r.reads[c.Element()]
		if read == nil && item.Request() && reachable {
			read = r.begin(item)
			r.reads[c.Element()] = read
		}
		// A read that has not succeeded begins again once its host is back.
		if read != nil && (reachable || read.whole != nil) {
			delete(unwanted, c.Element())
			if c.Whole = read.whole; read.err != nil {
				c.Problem = read.err.Error()
			}
		}
		cards = append(cards, c)
	}
	for element, read := range unwanted {
		read.stop()
		delete(r.reads, element)
	}
	return cards
}

func (r *requests) begin(item inbox.Item) *requestRead {
	ctx, stop := context.WithCancel(r.v.ctx)
	read := &requestRead{stop: stop}
	r.v.spawn(func() {
		defer stop()
		whole, err := r.v.client.Request(ctx, api.Target{Host: item.Host, Session: item.Session}, item.ID, item.Cursor)
		r.mu.Lock()
		read.whole, read.err = whole, err
		r.mu.Unlock()
		r.v.watcher.wake()
	})
	return read
}

// answerRequest decides only the very request that was on screen: a later run may use its id again.
func answerRequest(v *view) error {
	s, err := v.client.Show(v.ctx, v.target())
	if err != nil {
		return err
	}
	id, cursor := v.field("request"), wire.Cursor(v.field("cursor"))
	if !slices.ContainsFunc(s.Pending, func(p wire.Pending) bool { return p.ID == id && p.Cursor == cursor }) {
		return wire.Errorf(wire.CodeAlreadyAnswered, "that request has already been answered or withdrawn")
	}
	answer := wire.Answer{Request: id}
	switch decision := v.field("decision"); decision {
	case "approve", "always":
		answer.State, answer.Always = wire.StateApproved, decision == "always"
	case "deny":
		answer.State, answer.Reason = wire.StateDenied, strings.TrimSpace(v.field("reason"))
	case "answer":
		whole, err := v.client.Request(v.ctx, v.target(), id, cursor)
		if err != nil {
			return err
		}
		answer.State = wire.StateAnswered
		if answer.Answers, err = v.answers(whole.Questions); err != nil {
			return err
		}
	default:
		return wire.Errorf(wire.CodeUsage, "the form says neither to approve, deny nor answer; reload the page")
	}
	_, err = v.client.Answer(v.ctx, v.command(), answer)
	return err
}

// answers reads, for each question, the choices that were ticked and the free text. That replaces a single choice.
func (v *view) answers(questions []wire.Question) (answers [][]string, err error) {
	for i, question := range questions {
		var labels []string
		for at, choice := range question.Choices {
			if slices.Contains(v.request.Form["choice"+strconv.Itoa(i)], strconv.Itoa(at)) {
				labels = append(labels, choice.Label)
			}
		}
		text := v.field("text" + strconv.Itoa(i))
		if !question.Secret {
			text = strings.TrimSpace(text)
		}
		switch {
		case text != "" && question.Multiple:
			labels = append(labels, text)
		case text != "":
			labels = []string{text}
		case labels == nil:
			return nil, wire.Errorf(wire.CodeUsage, "Question %d has no answer yet", i+1)
		}
		answers = append(answers, labels)
	}
	return answers, nil
}
