package wire

import "time"

// HoldReason says why a session's queue does not move.
type HoldReason string

// The reasons for a hold.
const (
	HoldRateLimited HoldReason = "rate_limited"
	HoldLoggedOut   HoldReason = "logged_out"
	// HoldFailed keeps only the prompts that are Held. Others pass them.
	HoldFailed HoldReason = "failed"
	HoldUser   HoldReason = "user"
)

// Hold says that a session's prompts wait although no turn may be running.
type Hold struct {
	Reason HoldReason `json:"reason"`
	// Until is when a usage limit resets or, if the provider did not say, when the host tries again.
	Until time.Time `json:"until,omitzero"`
	// Item is set while the hold needs a person. It is in the inbox until the hold ends.
	Item *Item `json:"item,omitempty"`
}

// OnLimit says what a host does when a usage limit resets.
type OnLimit string

// The choices for OnLimit.
const (
	// OnLimitQueue has the cut turn finished if prompts wait, and goes on with them. It is the default.
	OnLimitQueue OnLimit = "queue"
	// OnLimitContinue has the cut turn finished also if none wait.
	OnLimitContinue OnLimit = "continue"
	// OnLimitHold sends nothing until OpRelease.
	OnLimitHold OnLimit = "hold"
)

func (o OnLimit) check() error {
	switch o {
	case "", OnLimitQueue, OnLimitContinue, OnLimitHold:
		return nil
	}
	return Errorf(CodeUsage, "%.40q is not what a host can do at a usage limit; use queue, continue or hold", o)
}
