package holder

import (
	"cmp"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// state is what the events so far add up to. It is stored in the transaction
// of the events that changed it, so no holder ever replays a journal.
type state struct {
	Fence uint64         `json:"fence"`
	Exit  *registry.Exit `json:"exit"`
	Ready bool           `json:"ready"`
	// Orphaned says that the run has outlived its holder, and that the journal says so.
	Orphaned bool `json:"unheard"`
	// Stopped is the last run that a user has asked to end, for a holder that takes over meanwhile.
	Stopped uint64 `json:"stopped,omitempty"`

	queue.Queue
	// Unrecorded is when the conversation moved to the provider's own interface, which gives no events.
	Unrecorded time.Time `json:"unrecorded"`
	// Prompted says that the provider has had a prompt in this session.
	Prompted bool `json:"prompted"`

	Pending []wire.Pending `json:"pending"`
	// Background lists the tasks of the current run.
	Background []wire.Task `json:"background,omitempty"`
	// Requests counts all that were ever made, and numbers them.
	Requests uint64 `json:"requests"`
	// News and Last are wire.Session's; Announced counts all the news there was.
	News      *wire.Item `json:"news"`
	Announced uint64     `json:"announced"`
	Last      string     `json:"last"`
	LaterNews *wire.Item `json:"laterNews,omitempty"`
	// HoldItem is wire.Hold's Item.
	HoldItem *wire.Item `json:"holdItem,omitempty"`
	// OwnOnLimit says that the session's start chose OnLimit, so that later runs keep it.
	OwnOnLimit bool `json:"ownOnLimit,omitempty"`
	// Reported is an activity that the provider announced, where it cannot be derived.
	Reported wire.Activity `json:"reported"`

	Conversation string       `json:"conversation"`
	Options      wire.Options `json:"options"`
	Usage        wire.Usage   `json:"usage"`
	Tab          wire.Tab     `json:"tab"`
	Viewed       *wire.Viewed `json:"viewed,omitempty"`
	Peers        []wire.Peer  `json:"peers"`

	meters
	turnList
	timeline
	// Titled says that a person or a prompt has set the tab's title.
	Titled bool `json:"titled,omitempty"`

	// dirty says that the stored state is behind this one.
	dirty bool
}

// stateOf is the state of a session whose journal holds none.
func stateOf(session wire.Session) state {
	s := state{Conversation: session.Conversation, Options: session.Options, Tab: session.Tab, Viewed: session.Viewed}
	s.meters = meters{Context: session.Context, Changes: session.Changes, Limits: session.Limits}
	if session.Usage != nil {
		s.Usage = *session.Usage
	}
	return s
}

func (s state) clone() state {
	s.Queue, s.Pending = s.Clone(), slices.Clone(s.Pending)
	return s
}

// guarded reports whether a holder that knows no holds and no rewinds would do harm: it would send the prompts that are
// held, leave a rewind half done, or forget how to undo one.
func (s *state) guarded() bool {
	hold, _ := s.Hold()
	return s.Paused || hold != nil && len(s.Waiting()) > 0 || s.Intent != nil || s.LastRewind != nil
}

func (s *state) apply(event wire.Event) {
	s.Apply(event)
	switch event.Kind {
	case wire.KindDelivery:
		s.Prompted = s.Prompted || event.State == wire.StateAccepted
	case wire.KindTurn:
		if event.State == wire.StateStarted || event.State == wire.StateCompleted {
			s.Reported = ""
		}
	case wire.KindStatus:
		s.applyStatus(event)
	case wire.KindRequest:
		s.Pending = append(s.Pending, wire.Pending{ID: event.ID, Kind: event.Request.Kind, Summary: event.Request.Summary, Caution: plain.Brief(event.Request.Caution(), maxSummary)})
	case wire.KindResolution:
		s.Pending = slices.DeleteFunc(s.Pending, func(p wire.Pending) bool { return p.ID == event.ID })
	case wire.KindBackground:
		if s.Background = firstItems(event.Tasks); len(s.Background) == 0 {
			s.retitleNews(wire.ItemFinished, wire.ItemBackground)
		}
	case wire.KindUsage:
		s.Usage = s.Usage.Plus(*event.Usage)
	case wire.KindText, wire.KindThinking, wire.KindTool:
		if s.Reported == "" || !queue.FromModel(event) {
			return
		}
		s.Reported = "" // The model answers again.
	default:
		return
	}
	s.dirty = true
}

func (s *state) applyStatus(event wire.Event) {
	switch event.State {
	case wire.StateLaunched:
		s.Fence, s.Exit, s.Ready, s.Orphaned, s.Reported = event.Fence, nil, false, false, ""
	case wire.StateReady:
		s.Ready = true
	case wire.StateRateLimited:
		s.Reported = wire.RateLimited
	case wire.StateLoggedOut:
		s.Reported = wire.LoggedOut
	}
	s.Conversation = cmp.Or(event.Conversation, s.Conversation)
	s.Options = s.Options.With(event.Options)
}

// chooseOnLimit sets OnLimit for a run. start is nil for all but the first.
func (s *state) chooseOnLimit(start *wire.Start, plan *launch.Plan) {
	switch {
	case start != nil && start.OnLimit != "":
		s.OnLimit, s.OwnOnLimit = start.OnLimit, true
	case !s.OwnOnLimit:
		s.OnLimit = plan.OnLimit
	}
}

func (s *state) activity() wire.Activity {
	switch {
	case s.Exit != nil:
		return wire.Idle
	case !s.Ready:
		return wire.Starting
	case len(s.Pending) > 0:
		return wire.NeedsInput
	case s.Reported != "":
		return s.Reported
	case s.Moving():
		return wire.Working
	case s.Outage.Reason != "":
		return wire.Activity(s.Outage.Reason)
	}
	return wire.Idle
}

// describe puts the state into a session's published fields.
func (s *state) describe(session *wire.Session) {
	session.Activity = s.activity()
	session.InTurn = s.Exit == nil && (s.InTurn() || s.Reported == wire.Working)
	session.Pending = append([]wire.Pending{}, s.Pending...)
	session.Background, session.Queue = s.Background, s.Describe()
	session.News, session.LaterNews, session.Peers, session.Viewed = s.News, s.LaterNews, s.Peers, s.Viewed
	if session.Hold, session.OnLimit = nil, ""; session.Route == wire.Structured {
		if session.Hold, _ = s.Hold(); session.Hold != nil {
			session.Hold.Item = s.HoldItem
		}
		session.OnLimit = cmp.Or(s.OnLimit, wire.OnLimitQueue)
	}
	session.Conversation, session.Options, session.Tab = s.Conversation, s.Options, s.Tab
	s.describeTimeline(session)
	if usage := s.Usage; usage != (wire.Usage{}) {
		session.Usage = &usage
	}
}
