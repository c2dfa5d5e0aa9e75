package wire

import (
	"slices"
	"time"
)

// UsageDays is how many days a host keeps its usage for.
const UsageDays = 400

// Limit is one window of a subscription, as its provider last reported it.
type Limit struct {
	// Host is the controller's name for the host. A host leaves it empty.
	Host     string `json:"host,omitempty"`
	Provider string `json:"provider"`
	// Account is the provider's config folder, which holds its login.
	Account string `json:"account,omitempty"`
	// Window is "five_hour", "seven_day", or another name from the provider.
	Window string `json:"window"`
	// Used runs from 0 to 1.
	Used   float64   `json:"used"`
	Resets time.Time `json:"resets,omitzero"`
	Seen   time.Time `json:"seen"`
}

// MergeLimits returns the newest report of each window. It changes neither argument.
func MergeLimits(known, reports []Limit) []Limit {
	merged := slices.Clone(known)
	for _, report := range reports {
		at := slices.IndexFunc(merged, func(l Limit) bool {
			return l.Host == report.Host && l.Provider == report.Provider && l.Account == report.Account && l.Window == report.Window
		})
		if at < 0 {
			merged = append(merged, report)
		} else if !report.Seen.Before(merged[at].Seen) {
			merged[at] = report
		}
	}
	return merged
}

// Spent sums the tokens and cost of many turns. InputTokens includes CachedTokens.
type Spent struct {
	InputTokens  int64 `json:"inputTokens"`
	CachedTokens int64 `json:"cachedTokens"`
	OutputTokens int64 `json:"outputTokens"`
	// CostUSD is nil if no cost was reported.
	CostUSD *float64 `json:"costUsd,omitempty"`
	// CostUnknown says that some of the tokens came without a cost, so that CostUSD is a lower bound at best.
	CostUnknown bool `json:"costUnknown,omitempty"`
}

// Plus adds two sums.
func (s Spent) Plus(other Spent) Spent {
	s.InputTokens += other.InputTokens
	s.CachedTokens += other.CachedTokens
	s.OutputTokens += other.OutputTokens
	s.CostUnknown = s.CostUnknown || other.CostUnknown
	if s.CostUSD == nil {
		s.CostUSD = other.CostUSD
	} else if other.CostUSD != nil {
		s.CostUSD = new(*s.CostUSD + *other.CostUSD)
	}
	return s
}

// Query asks a host for a recap, or for its usage.
type Query struct {
	// Since leaves out what is older. Without it a recap begins at each session's Viewed.
	Since time.Time `json:"since,omitzero"`
	// Sessions, if set, holds the ids of the only sessions to count.
	Sessions []string `json:"sessions,omitempty"`
	// Unchanged has a recap list the sessions in which nothing has happened too.
	Unchanged bool `json:"unchanged,omitempty"`
	// Days holds the Unix times, rising, at which the viewer's days begin. The last one has no end.
	Days []int64 `json:"days,omitempty"`
}

// HostUsage is what a host's sessions have used, removed ones included.
type HostUsage struct {
	// Registry is as in Hello. Two hosts that share it have one ledger.
	Registry string     `json:"registry"`
	Days     []DayUsage `json:"days,omitempty"`
	Limits   []Limit    `json:"limits,omitempty"`
}

// DayUsage is what was spent with one provider on one day.
type DayUsage struct {
	// Start is one of Query.Days.
	Start    int64  `json:"start"`
	Provider string `json:"provider"`
	Spent
}
