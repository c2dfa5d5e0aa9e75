package panel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// inboxView lists what needs a person, beside the whole of the selected item.
// A key decides only the request that has been on screen for chat.AnswerDelay.
type inboxView struct {
	*model
	items []inbox.Item
	at    int
	scroller
	// handled holds the keys of the items that are being answered or dismissed.
	handled map[string]bool
	// going holds the keys of the tickets whose Go is on its way.
	going map[string]bool

	card card
	// drawn says that this frame has the card's request.
	drawn bool
}

// card is the selected item in full.
type card struct {
	key string
	// cursor tells a request from a later one under the same id.
	cursor wire.Cursor
	// written tells a ticket from a later wording of it.
	written time.Time
	request *wire.Request
	ticket  *wire.Ticket
	// stop is set while the request is being read, and err if that has failed.
	stop context.CancelFunc
	err  error

	lines      []string
	width, top int
	// since is when the request came on screen.
	since time.Time
}

func newInboxView(m *model) *inboxView {
	return &inboxView{model: m, handled: map[string]bool{}, going: map[string]bool{}}
}

func (v *inboxView) scope() scope { return inInbox }

// arrange keeps the cursor on its item, wherever that has gone.
func (v *inboxView) arrange() {
	v.items = slices.DeleteFunc(slices.Clone(v.fleet.items), func(item inbox.Item) bool { return !item.Request() && v.handled[item.Key()] })
	if at := slices.IndexFunc(v.items, func(item inbox.Item) bool { return item.Key() == v.card.key }); at >= 0 {
		v.at = at
	}
	v.at = max(min(v.at, len(v.items)-1), 0)
	v.card.err = nil
}

func (v *inboxView) onRequest() bool { return len(v.items) > 0 && v.items[v.at].Request() }

// news reports whether an item goes away by being seen.
func (v *inboxView) news(item inbox.Item) bool {
	s := v.byID[item.Session]
	is := func(other *wire.Item) bool { return other != nil && other.ID == item.ID }
	return (is(s.News) || is(s.LaterNews)) && (s.Hold == nil || !is(s.Hold.Item))
}

// concerns reports whether a key scrolls or answers the request on screen. Any other key
// starts the wait again, so that text or a "y" that was meant for something else decides nothing.
func (v *inboxView) concerns(a action, press tea.KeyPressMsg) bool {
	_, chosen := v.card.choice(press)
	return !v.Asking() && (chosen || slices.Contains([]action{"approve", "always", "deny", "scroll_up", "scroll_down"}, a))
}

// disarm starts the wait again, after which a key can decide the request on screen.
func (v *inboxView) disarm() { v.card.since = time.Time{} }

func (v *inboxView) armed() bool {
	return !v.card.since.IsZero() && time.Since(v.card.since) >= chat.AnswerDelay && !v.handled[v.card.key]
}

func (v *inboxView) act(a action) bool {
	to, moved := step(a, v.at, len(v.items))
	switch request := v.card.request; {
	case moved:
		v.at = to
	case a == "inbox":
		v.show(v.sessions)
	case len(v.items) == 0:
		return false
	case a == "open":
		v.open(v.byID[v.items[v.at].Session])
	case a == "diff":
		v.showReview(v.byID[v.items[v.at].Session])
	case a == "dismiss" && !v.news(v.items[v.at]):
		v.Warn("This stays until it is decided.")
	case a == "dismiss":
		v.dismiss(v.items[v.at : v.at+1])
	case a == "dismiss_all":
		v.dismiss(v.items)
	case a == "go" && v.card.ticket != nil:
		v.confirmGo(v.items[v.at], *v.card.ticket)
	case request == nil && v.card.ticket == nil:
		return false
	case a == "scroll_up":
		v.card.top -= v.height / 3
	case a == "scroll_down":
		v.card.top += v.height / 3
	case request == nil:
		return false
	case a == "deny":
		v.decide(wire.Answer{State: wire.StateDenied})
	case (a == "approve" || a == "always") && request.DefaultToNo:
		v.Warn("This is flagged as risky. Open its chat to approve it.")
	case a == "approve" && request.Questions == nil, a == "always" && request.Always != "":
		v.decide(wire.Answer{State: wire.StateApproved, Always: a == "always"})
	default:
		return false
	}
	return true
}

// choices are those of a question that one key answers.
func (c *card) choices() []wire.Choice {
	if c.request == nil || len(c.request.Questions) != 1 || c.request.Questions[0].Multiple {
		return nil
	}
	return c.request.Questions[0].Choices
}

// choice gives the label of the answer that a digit stands for.
func (c *card) choice(press tea.KeyPressMsg) (label string, found bool) {
	if n, _ := strconv.Atoi(press.Text); n >= 1 && n <= len(c.choices()) {
		return c.choices()[n-1].Label, true
	}
	return "", false
}

func (v *inboxView) input(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	if label, found := v.card.choice(press); found {
		v.decide(wire.Answer{State: wire.StateAnswered, Answers: [][]string{{label}}})
	}
}

// decide names the request on screen. A key that comes early starts the wait again, so a held one decides once.
func (v *inboxView) decide(answer wire.Answer) {
	if v.refuse("approve") {
		return
	}
	if !v.armed() {
		v.disarm()
		return
	}
	item := v.items[v.at]
	s := v.byID[item.Session]
	if !v.linked(s.On) {
		return
	}
	answer.Request, v.handled[item.Key()] = item.ID, true
	v.Change(*s.Session, "", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.Answer(ctx, on, answer)
	}, func(err error) {
		if v.handled[item.Key()] = err == nil; err == nil {
			v.Notice = look.Faint.On(plain.Brief(fmt.Sprintf("%s/%s, %s: %s", item.Host, item.Name, answer.State, item.Summary), v.width-4))
		}
	})
}

func (v *inboxView) dismiss(items []inbox.Item) {
	for _, item := range items {
		if s := v.byID[item.Session]; v.news(item) && permit.Has(s.Session, permit.Answer) && v.linked(s.On) {
			v.handled[item.Key()] = true
			v.ChangeTab(*s.Session, wire.TabChange{Seen: item.ID}, func(err error) {
				v.handled[item.Key()] = err == nil
				v.arrange()
			})
		}
	}
	v.arrange()
}

// hints name the keys that decide only once they work.
func (v *inboxView) hints() (hints []hint) {
	add := func(a action, does string) { hints = append(hints, hint{action: a, does: does}) }
	switch request := v.card.request; {
	case len(v.items) == 0:
	case v.news(v.items[v.at]):
		add("open", "open")
		add("dismiss", "seen")
		add("dismiss_all", "all seen")
		if inRepository(v.byID[v.items[v.at].Session]) {
			add("diff", "review")
		}
	case v.card.ticket != nil && !v.going[v.card.key]:
		add("go", "Go")
		add("open", "Orchestrator")
	case request == nil, !v.armed(), v.refusal("approve") != "":
		add("open", "open")
	case request.DefaultToNo:
		add("open", "open to approve")
		add("deny", "deny")
	case request.Questions == nil:
		add("approve", "approve")
		if add("deny", "deny"); request.Always != "" {
			add("always", "approve for the session")
		}
		add("open", "open")
	case len(v.card.choices()) > 0:
		hints = append(hints, hint{key: fmt.Sprint("1-", min(len(v.card.choices()), 9)), does: "answer"})
		add("open", "open")
		add("deny", "decline")
	default:
		add("open", "answer")
		add("deny", "decline")
	}
	add("inbox", "sessions")
	add("quit", "quit")
	add("help", "keys")
	return hints
}

func (v *inboxView) draw(a area) look.Frame {
	if len(v.items) == 0 {
		v.showCard(inbox.Item{})
		text := "Nothing needs you."
		if silent := inbox.Line(nil, v.hosts); silent != "" {
			text = "Nothing is known to need you: " + silent + "."
		}
		return v.box(a, look.Bold.On("Inbox"), look.Accent, look.Frame{Lines: append([]string{""}, look.Faint.Each(look.Item("  ", text, a.width-4))...)})
	}
	if a.width >= splitWidth {
		list, detail := a.split()
		return beside(v.drawList(list), v.drawItem(detail))
	}
	rows := min(2*len(v.items), max(a.height/3&^1, 2)) + a.height - v.inside(a).height
	f := v.drawList(a.rows(0, rows))
	f.Join(v.drawItem(a.rows(rows, a.height)))
	return f
}

func (v *inboxView) drawList(a area) (f look.Frame) {
	inner := v.inside(a)
	from, to := v.window(len(v.items), v.at, inner.height, func(int) int { return 2 })
	for i := from; i < to; i++ {
		item := v.items[i]
		mark, style := kindOf(item.Kind)
		name, kind, bar := titleOf(v.byID[item.Session]), style.On(plain.Line(item.Words())), "  "
		if i == v.at {
			name, bar = look.Accent.On(look.Bold.On(name)), look.Accent.On("│ ")
		}
		if item.Verdict == wire.Unverifiable {
			mark, kind = "?", look.Warn.On("last known")
		}
		v.onClick(inner.rows(len(f.Lines), 2), func() { v.at = i })
		title := look.Pointer(i == v.at) + style.On(mark) + " " + look.Faint.On(plain.Line(item.Host)+"/") + name
		f.Add(look.Apart(title, kind+look.Faint.On(fmt.Sprintf("  %3s", look.Age(item.Time))), inner.width), bar+"  "+look.Summary(item.Item))
	}
	v.onWheel(a, func(notches int) { v.at = max(min(v.at+notches, len(v.items)-1), 0) })
	return v.box(a, look.Bold.On("Inbox")+look.Faint.On(fmt.Sprintf(" %d of %d, requests first", v.at+1, len(v.items))), look.Accent, f)
}

func (v *inboxView) drawItem(a area) look.Frame {
	item, inner := v.items[v.at], v.inside(a)
	s := v.byID[item.Session]
	if v.showCard(item); !item.Request() && item.Kind != wire.ItemTicket {
		return v.box(a, sessionTitle(s), look.Faint, v.previews.describe(s, inner))
	}
	c := &v.card
	if c.request == nil && c.ticket == nil && c.stop == nil && c.err == nil && s.On.Contact == api.Connected {
		v.read(item)
	}
	var f look.Frame
	if down(s.On) {
		f.Add(look.Item(look.Alert(""), v.outage(s.On), inner.width)...)
	}
	if !permit.Has(s.Session, permit.Answer) {
		f.Add(look.Warn.Each(look.Wrap("This device is "+permit.Only(s.Scope)+", and cannot answer.", inner.width))...)
	}
	switch {
	case c.err != nil:
		f.Add(look.Wrap(look.Alert("Cannot read it: "+plain.Line(c.err.Error())), inner.width)...)
	case v.handled[c.key]:
		f.Add(look.Faint.On("Answering…"))
	case v.going[c.key]:
		f.Add(look.Faint.On("Starting its worktree and its session…"))
	case c.request == nil && c.ticket == nil:
		f.Add(look.Wrap(plain.Line(item.Summary), inner.width)...)
	default:
		f.Add(v.drawCard(s, inner.rows(len(f.Lines), inner.height))...)
	}
	return v.box(a, sessionTitle(s), look.Ask, f)
}

func (v *inboxView) drawCard(s api.Placed, a area) []string {
	c := &v.card
	switch {
	case c.width == a.width:
	case c.ticket != nil:
		c.width, c.lines = a.width, drawTicket(*c.ticket, a.width)
	default:
		c.width, c.lines = a.width, transcript.Request(*c.request, s.Cwd, a.width)
	}
	if v.drawn = a.height > 0; c.since.IsZero() {
		c.since = time.Now()
		v.Loop.After(chat.AnswerDelay, func() {})
	}
	v.onWheel(a, func(notches int) { c.top += notches * wheelLines })
	if len(c.lines) <= a.height {
		return c.lines
	}
	room := max(a.height-1, 1)
	c.top = max(min(c.top, len(c.lines)-room), 0)
	more := look.Faint.On("The end.")
	if rest := len(c.lines) - c.top - room; rest > 0 {
		more = look.Warn.On(look.Bold.On("↓ "+plain.Count(rest, "more line"))) + "  " + look.Key(v.keys.name("scroll_down"), "scrolls")
	}
	return append(slices.Clone(c.lines[c.top:c.top+room]), more)
}

// showCard starts a new card, unless it is the item's already.
func (v *inboxView) showCard(item inbox.Item) {
	if c := v.card; c.key != item.Key() || c.cursor != item.Cursor || !c.written.Equal(item.Time) {
		if c.stop != nil {
			c.stop()
		}
		v.card = card{key: item.Key(), cursor: item.Cursor, written: item.Time}
	}
}

func (v *inboxView) read(item inbox.Item) {
	ctx, stop := context.WithCancel(v.Loop.Context())
	c := v.Client
	v.card.stop = stop
	v.Loop.Start(func() loop.Outcome {
		var read card
		if item.Kind == wire.ItemTicket {
			read.ticket, read.err = readTicket(ctx, c, item)
		} else {
			read.request, read.err = c.Request(ctx, api.Target{Host: item.Host, Session: item.Session}, item.ID, item.Cursor)
		}
		return func() {
			if ctx.Err() == nil {
				v.card.request, v.card.ticket, v.card.err, v.card.stop = read.request, read.ticket, read.err, nil
			}
			stop()
		}
	})
}
