package panel

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// report is the answer of all hosts to one question, as of the last time that it was asked.
type report[T any] struct {
	answer T
	// asked is zero until the first answer has come.
	asked  time.Time
	asking bool
	err    error
}

// ask reads the report again, unless that is under way.
func (r *report[T]) ask(l *loop.Loop, read func(context.Context) (T, error)) {
	if r.asking {
		return
	}
	r.asking = true
	l.Start(func() loop.Outcome {
		answer, err := read(l.Context())
		return func() { r.answer, r.asked, r.asking, r.err = answer, time.Now(), false, err }
	})
}

func (r *report[T]) title(name string) string {
	if r.asking {
		return look.Bold.On(name) + look.Faint.On(" · asking the hosts…")
	}
	return look.Bold.On(name) + look.Faint.On(" · as of "+r.asked.Format("15:04"))
}

// trouble says, in at most so many lines, why the report is missing or which hosts it leaves out.
func (r *report[T]) trouble(hosts []api.Host, width, rows int) []string {
	if r.err != nil {
		return look.Wrap(look.Alert(plain.Line(r.err.Error())), width)
	}
	lines := morning.Unanswered(hosts)
	if rows = max(rows, 1); len(lines) > rows {
		lines = append(lines[:rows-1], look.Alert(plain.Count(len(lines)-rows+1, "more host")+" left out; `orca-ctl recap` names them"))
	}
	return lines
}

// recapView lists what has happened in each session since it was last read. The list stands still until it is read again.
type recapView struct {
	*model
	report report[ops.Recaps]
	at     int
	list   scroller
}

func (m *model) showRecap() {
	v := &recapView{model: m}
	v.read()
	m.show(v)
}

func (v *recapView) read() {
	c := v.Client
	v.report.ask(v.Loop, func(ctx context.Context) (ops.Recaps, error) {
		return c.Recap(ctx, ops.RecapRequest{Timeout: ops.ReportTimeout})
	})
}

func (v *recapView) scope() scope  { return inRecap }
func (v *recapView) input(tea.Msg) {}

func (v *recapView) hints() []hint {
	return []hint{
		{action: "open", does: "open"}, {action: "dismiss", does: "seen"}, {action: "dismiss_all", does: "all seen"},
		{action: "usage", does: "usage"}, {action: "refresh", does: "read again"}, {action: "back", does: "back"},
	}
}

func (v *recapView) act(a action) bool {
	recaps := v.report.answer.Sessions
	switch to, moved := step(a, v.at, len(recaps)); {
	case moved:
		v.at = to
	case a == "refresh", a == "recap":
		v.read()
	case len(recaps) == 0:
		return false
	case a == "scroll_up", a == "scroll_down":
		const rowsEach = 4
		page := max(v.height/rowsEach-1, 1)
		if a == "scroll_up" {
			page = -page
		}
		v.at += page
	case a == "open":
		v.open(recaps[v.at])
	case a == "dismiss":
		v.markSeen(recaps[v.at : v.at+1])
	case a == "dismiss_all":
		v.markSeen(recaps)
	default:
		return false
	}
	return true
}

func (v *recapView) open(recap wire.Recap) {
	if v.byID[recap.ID].Session == nil {
		v.Warn(plain.Line(recap.Host+"/"+recap.Name) + " has been removed.")
		return
	}
	v.showTab(recap.ID)
}

func (v *recapView) markSeen(recaps []wire.Recap) {
	c, recaps := v.Client, slices.Clone(recaps)
	v.Request("Marking as seen", func(ctx context.Context) error { return c.MarkSeen(ctx, recaps, "") }, func(error) { v.read() })
}

func (v *recapView) draw(a area) (f look.Frame) {
	inner, answer, now := v.inside(a), v.report.answer, time.Now()
	recaps := answer.Sessions
	for _, line := range v.report.trouble(answer.Hosts, inner.width, inner.height/4) {
		f.Add(look.Clip(line, inner.width))
	}
	if len(recaps) == 0 && !v.report.asked.IsZero() && len(f.Lines) < max(len(answer.Hosts), 1) {
		f.Add(look.Faint.On("Nothing has happened since you last looked."))
	}
	lines := func(i int) []string {
		heading, details := morning.Recap(recaps[i], now)
		lines := []string{look.Clip(look.Pointer(i == v.at)+heading, inner.width)}
		for _, detail := range details {
			lines = append(lines, look.Indent("    ", look.Wrap(detail, inner.width-4))...)
		}
		return append(lines, "")
	}
	v.at = max(min(v.at, len(recaps)-1), 0)
	from, to := v.list.window(len(recaps), v.at, inner.height-len(f.Lines), func(i int) int { return len(lines(i)) })
	for i := from; i < to; i++ {
		block := lines(i)
		v.onClick(inner.rows(len(f.Lines), len(block)), func() {
			if v.at == i {
				v.do("open")
			}
			v.at = i
		})
		f.Add(block...)
	}
	v.onWheel(a, func(notches int) { v.at += notches })
	return v.box(a, v.report.title("Recap"), look.Accent, f)
}
