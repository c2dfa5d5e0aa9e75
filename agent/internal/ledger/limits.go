package ledger

import (
	"path/filepath"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// limitTTL is how long a window's last report is kept. It is longer than any window.
const limitTTL = 35 * 24 * time.Hour

type limitsFile struct {
	registry.Versioned
	Limits []wire.Limit `json:"limits"`
}

func limitsPath(reg registry.Registry) string { return filepath.Join(reg.Ledgers(), "limits.json") }

// Limits gives the last report of each window, among those that are stored and those given.
func Limits(reg registry.Registry, reports []wire.Limit) ([]wire.Limit, error) {
	var stored limitsFile
	err := registry.Load(limitsPath(reg), &stored)
	if err != nil {
		stored.Limits = nil
	}
	if wire.CodeOf(err) == wire.CodeJournalDamaged {
		err = nil // The next report replaces it.
	}
	return slices.DeleteFunc(wire.MergeLimits(stored.Limits, reports), func(l wire.Limit) bool { return time.Since(l.Seen) > limitTTL }), err
}

// SaveLimits stores a session's reports. Of two writers at once one may lose, but its record still has them.
func SaveLimits(reg registry.Registry, reports []wire.Limit) error {
	if len(reports) == 0 {
		return nil
	}
	limits, err := Limits(reg, reports)
	if err == nil {
		err = makeFolder(reg)
	}
	if err != nil {
		return err
	}
	return registry.Store(limitsPath(reg), &limitsFile{Limits: limits})
}
