package panel

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
)

// usageView shows the subscriptions' meters, and below them the days, newest first.
type usageView struct {
	*model
	report report[ops.Usage]
	// lines are the tables as of the report's time drawn.
	lines     []string
	drawn     time.Time
	top, last int
}

func (m *model) showUsage() {
	v := &usageView{model: m}
	v.read()
	m.show(v)
}

func (v *usageView) read() {
	c := v.Client
	v.report.ask(v.Loop, func(ctx context.Context) (ops.Usage, error) {
		usage, err := c.Usage(ctx, ops.UsageRequest{Timeout: ops.ReportTimeout})
		slices.Reverse(usage.Days)
		return usage, err
	})
}

func (v *usageView) scope() scope  { return inUsage }
func (v *usageView) input(tea.Msg) {}

func (v *usageView) hints() []hint {
	return []hint{{action: "down", does: "scroll"}, {action: "recap", does: "recap"}, {action: "refresh", does: "read again"}, {action: "back", does: "back"}}
}

func (v *usageView) act(a action) bool {
	switch to, moved := step(a, v.top, v.last+1); {
	case moved:
		v.top = to
	case a == "scroll_up":
		v.top -= v.height / 2
	case a == "scroll_down":
		v.top += v.height / 2
	case a == "refresh", a == "usage":
		v.read()
	default:
		return false
	}
	return true
}

func (v *usageView) draw(a area) (f look.Frame) {
	inner, usage := v.inside(a), v.report.answer
	if !v.drawn.Equal(v.report.asked) {
		if v.drawn, v.lines = v.report.asked, morning.Meters(usage.Limits, v.report.asked); len(v.lines) > 0 {
			v.lines = append(v.lines, "")
		}
		v.lines = append(v.lines, morning.Days(usage.Days)...)
	}
	f.Add(v.report.trouble(usage.Hosts, inner.width, inner.height/4)...)
	if len(v.lines) == 0 && !v.drawn.IsZero() && len(f.Lines) < max(len(usage.Hosts), 1) {
		f.Add(look.Faint.On("Nothing was used in the last 30 days."))
	}
	room := max(inner.height-len(f.Lines), 1)
	v.last = max(len(v.lines)-room, 0)
	v.top = max(min(v.top, v.last), 0)
	f.Add(v.lines[v.top:min(v.top+room, len(v.lines))]...)
	v.onWheel(a, func(notches int) { v.top += notches * wheelLines })
	return v.box(a, v.report.title("Usage"), look.Accent, f)
}

// withMeter adds the fullest window of any subscription to the header's totals. A warning comes first, so that a narrow screen keeps it.
func (m *model) withMeter(totals []string) []string {
	switch text, warning := morning.Fullest(m.limits, time.Now()); {
	case warning:
		return slices.Concat([]string{text}, totals)
	case text != "":
		return slices.Concat(totals, []string{text})
	}
	return totals
}
