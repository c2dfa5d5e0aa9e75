package holder

import (
	"context"
	"iter"

	"orca-ctl.invalid/orca-ctl/agent/internal/ledger"
	"orca-ctl.invalid/orca-ctl/wire"
)

// keepLedger brings the session's ledger up to date whenever more is due, until ctx ends.
// It runs beside the loop, and delays nothing. What it fails to write, a gateway works out from the journal.
func (h *holder) keepLedger(ctx context.Context) {
	var last error
	for ended := false; !ended; {
		select {
		case <-h.ledgerDue:
		case <-ctx.Done():
			if ended = true; len(h.ledgerDue) == 0 {
				return
			}
		}
		err := h.updateLedger()
		logOnce(last, err)
		last = err
	}
}

// wakeLedger is called by the loop once it has published a new LedgerDue.
func (h *holder) wakeLedger() {
	select {
	case h.ledgerDue <- struct{}{}:
	default:
	}
}

func (h *holder) updateLedger() error {
	view, _ := h.snapshot()
	if view.damage != nil {
		return nil
	}
	before, err := ledger.Load(ledger.Path(h.folder))
	if err != nil && wire.CodeOf(err) != wire.CodeJournalDamaged {
		return err
	}
	current, err := before.Update(&view.record, h.journalLines)
	if err != nil || current == before {
		return err
	}
	if err := current.Save(h.folder); err != nil {
		return err
	}
	return ledger.SaveLimits(h.folder.Registry(), view.record.Session.Limits)
}

func (h *holder) journalLines(after, until uint64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for after < until {
			lines, last, err := h.journal.Read(after, until, readSize)
			if !yield(lines, err) || last == after {
				return
			}
			after = last
		}
	}
}
