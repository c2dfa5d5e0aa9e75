package claude

import (
	"maps"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// tokens is the usage of one response, or of a turn.
type tokens struct {
	Input         int64 `json:"input_tokens"`
	CacheCreation int64 `json:"cache_creation_input_tokens"`
	CacheRead     int64 `json:"cache_read_input_tokens"`
	Output        int64 `json:"output_tokens"`
}

func (t tokens) allInput() int64 { return t.Input + t.CacheCreation + t.CacheRead }

// usageWindow is one window of a subscription. Utilization can pass 1.
type usageWindow struct {
	Utilization *float64
	ResetsAt    int64
}

// rateLimit describes the window that is nearest to its limit, and in current versions all of them.
type rateLimit struct {
	Status, RateLimitType string
	usageWindow
	UnifiedWindows map[string]usageWindow
}

// contextMeter follows how full the main agent's context is.
type contextMeter struct {
	// model is the one that the turn began with.
	model string
	// input and output are the tokens of the last response. size is known once a turn has ended.
	input, output, size int64
}

// meter reports what a line says of the context or of the subscription.
func (a *adapter) meter(m *output) {
	c := &a.context
	switch {
	case m.Parent != "":
	case m.Type == "rate_limit_event":
		a.Meter(provider.Reading{Limits: m.Limit.windows()})
	case m.Type == "system" && m.Subtype == "init":
		c.model = m.Model
	case m.Type == "assistant" && m.Message.Usage.allInput() > 0:
		c.input, c.output = m.Message.Usage.allInput(), m.Message.Usage.Output
	case m.Type == "stream_event" && m.Event.Type == "message_delta":
		// Some gateways in front of the API give the input only here.
		if input := m.Event.Usage.allInput(); input > 0 {
			c.input = input
		}
		c.output = m.Event.Usage.Output
		a.reportContext()
	case m.Type == "system" && m.Subtype == "compact_boundary" && m.Compacted.Tokens > 0:
		c.input, c.output = m.Compacted.Tokens, 0
		a.reportContext()
	case m.Type == "conversation_reset":
		c.input, c.output = 0, 0
		a.Meter(provider.Reading{Context: &wire.ContextUse{Size: c.size}})
	case m.Type == "result":
		c.learnSize(m)
		a.reportContext()
	}
}

// learnSize takes the context window of the turn's model. A result lists its subagents' models too.
func (c *contextMeter) learnSize(result *output) {
	var largest int64
	for model, listed := range result.Models {
		if strings.EqualFold(model, c.model) && listed.ContextWindow > 0 {
			c.size = listed.ContextWindow
			return
		}
		largest = max(largest, listed.ContextWindow)
	}
	if largest > 0 {
		c.size = largest
	}
}

func (a *adapter) reportContext() {
	if c := a.context; c.input > 0 {
		a.Meter(provider.Reading{Context: &wire.ContextUse{Used: c.input + c.output, Size: c.size}})
	}
}

func (r rateLimit) windows() (limits []wire.Limit) {
	all := map[string]usageWindow{}
	if nearest := r.usageWindow; r.RateLimitType != "" {
		if nearest.Utilization == nil && r.Status == "rejected" {
			nearest.Utilization = new(1.0)
		}
		all[r.RateLimitType] = nearest
	}
	maps.Copy(all, r.UnifiedWindows)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if w := all[name]; w.Utilization != nil {
			limits = append(limits, wire.Limit{Window: name, Used: *w.Utilization, Resets: relay.Unix(w.ResetsAt)})
		}
	}
	return limits
}
