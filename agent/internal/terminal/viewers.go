package terminal

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

var errReplaced = errors.New("the viewer has come back on another stream")

// viewers tracks who is attached, and the queries that they have been sent. Terminal.mu guards it.
type viewers struct {
	// writers are the viewers that may type. The last is the lead: the one that
	// attached, typed or was resized last. It sets the size and gets the queries.
	writers       []*viewer
	inputCounters []*inputCounter
	queries       []query
}

// inputCounter counts one viewer's input across reconnects.
type inputCounter struct {
	name     string
	received uint64
	written  atomic.Uint64
}

// query is a terminal query from the program that is on its way to a viewer's terminal.
type query struct {
	end    uint64
	viewer *viewer
	asked  time.Time
	// answer is the fallback, used if the viewer does not pass the query on in time.
	answer string
}

func (t *Terminal) join(v *viewer, name string) {
	v.inputCounter = &inputCounter{name: name}
	if v.readOnly {
		return
	}
	if at := slices.IndexFunc(t.inputCounters, func(k *inputCounter) bool { return k.name == name }); at >= 0 {
		v.inputCounter = t.inputCounters[at]
		t.inputCounters = slices.Delete(t.inputCounters, at, at+1)
	}
	if name != "" {
		t.inputCounters = append(t.inputCounters[max(len(t.inputCounters)-maxInputCounters, 0):], v.inputCounter)
	}
	old := slices.IndexFunc(t.writers, func(w *viewer) bool { return w.inputCounter == v.inputCounter })
	t.writers = append(t.writers, v)
	if old >= 0 {
		t.writers[old].stop(errReplaced)
		t.leave(t.writers[old])
	}
	t.resizeToLead()
}

func (t *Terminal) leave(v *viewer) {
	v.left = true
	t.writers = slices.DeleteFunc(t.writers, func(w *viewer) bool { return w == v })
	t.answerFor(v)
	t.resizeToLead()
}

func (t *Terminal) promote(v *viewer) {
	if at := slices.Index(t.writers, v); at >= 0 {
		t.writers = append(slices.Delete(t.writers, at, at+1), v)
		t.resizeToLead()
	}
}

// resizeToLead gives the PTY the size of the lead, or of the most recent other writer that has a size.
func (t *Terminal) resizeToLead() {
	for _, v := range slices.Backward(t.writers) {
		if v.size == (wire.Size{}) {
			continue
		}
		if size := screen.Fit(v.size); t.pty != nil && size != t.screen.Size() {
			t.screen.Resize(size)
			t.pty.resize(size)
		}
		return
	}
}

// routeQuery decides who answers the query that ends at an offset.
func (t *Terminal) routeQuery(end uint64, answer string) {
	last := len(t.writers) - 1
	if last < 0 || t.writers[last].stalled || len(t.queries) >= maxQueries {
		t.reply(answer)
		return
	}
	v := t.writers[last]
	t.queries = append(t.queries, query{end: end, viewer: v, asked: time.Now(), answer: answer})
	if !v.queryTimerSet {
		v.queryTimerSet = true
		time.AfterFunc(queryTimeout, func() { t.expireQueries(v) })
	}
}

func (t *Terminal) reply(answer string) {
	if t.pty != nil && answer != "" {
		// Ignore a full queue: a program that leaves its input unread is not waiting for this answer.
		_ = t.pty.input.add([]byte(answer), nil)
	}
}

// expireQueries answers in place of a viewer whose oldest query is overdue.
func (t *Terminal) expireQueries(v *viewer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	oldest := slices.IndexFunc(t.queries, func(q query) bool { return q.viewer == v })
	if v.queryTimerSet = false; oldest < 0 {
		return
	}
	if left := queryTimeout - time.Since(t.queries[oldest].asked); left > 0 {
		v.queryTimerSet = true
		time.AfterFunc(left, func() { t.expireQueries(v) })
		return
	}
	v.stalled = true
	t.answerFor(v)
}

func (t *Terminal) answerFor(v *viewer) {
	for _, q := range t.queries {
		if q.viewer == v {
			t.reply(q.answer)
			v.mutedUntil = time.Now().Add(queryTimeout)
		}
	}
	t.forget(v, ^uint64(0))
}

// forget drops a viewer's queries up to an offset.
func (t *Terminal) forget(v *viewer, offset uint64) {
	t.queries = slices.DeleteFunc(t.queries, func(q query) bool { return q.viewer == v && q.end <= offset })
}

// claim reports whether the query that ends at an offset is for this viewer's terminal.
func (t *Terminal) claim(v *viewer, end uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	own := slices.ContainsFunc(t.queries, func(q query) bool { return q.viewer == v && q.end == end })
	if own {
		v.mutedUntil = time.Time{}
	}
	return own
}
