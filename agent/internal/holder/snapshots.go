package holder

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// snapshotWait is how long a prompt, or the news of a turn's end, waits for the workspace to be read.
	snapshotWait = 3 * time.Second
	// snapshotTimeout ends a snapshot that nobody waits for any more. A slow first one still makes later ones fast.
	snapshotTimeout = 10 * time.Minute
	// snapshotResultWait is how long a caller, or the end of a run, waits for snapshots to be stored.
	snapshotResultWait = 5 * time.Second
	// maxSnapshotJobs bounds the snapshots that wait for their turn.
	maxSnapshotJobs = 8
)

// The reasons for which a turn has no checkpoint, besides a snapshot's own failure.
const (
	switchedOff = "checkpoints are switched off"
	cutOff      = "the session ended before it was stored"
	tooSlow     = "the workspace could not be read within 3 s"
	otherFolder = "the session has moved to another folder since"
)

// snapshotter takes a run's snapshots, one at a time, each in a child process. Only the loop uses it.
type snapshotter struct {
	// take runs away from the loop, and reports each step of one snapshot.
	take func(since checkpoint.ID, report func(checkpoint.Progress))
	// refusal, if set, is why the run has no snapshots.
	refusal string
	// jobs are those that have not ended. The first is running.
	jobs []*snapshotJob
	// next is for the start of the prompt that is due or has just left; start and end are those of the running turn.
	next, start, end *snapshotJob
	// lastEnd is that of the last turn that has ended. unchanged says that it is the same as that of the turn before.
	lastEnd   *snapshotJob
	unchanged bool
	// held are the provider's events from a turn's end on, while end has not read the workspace. So nobody can learn of
	// the end, and edit a file, too early.
	held []func()
}

// snapshotJob is one snapshot.
type snapshotJob struct {
	// since is the snapshot that the changes are counted from.
	since *snapshotJob
	// read says that the workspace has been read, and overdue that the wait for this is over.
	read, overdue bool
	// interrupted says that a user interrupted the session while a prompt waited for this job.
	interrupted bool
	// result has an ID or a Failure once the job has ended or has come too late.
	result checkpoint.Progress
	// users are called with the result.
	users []func(checkpoint.Progress)
	// done is closed when the job has left the queue.
	done chan struct{}
}

func (j *snapshotJob) ended() bool { return j.result.ID != "" || j.result.Failure != "" }

// waiting reports whether the job still holds back a prompt or a turn's end.
func (j *snapshotJob) waiting() bool { return !j.read && !j.overdue && !j.ended() }

// then has use called with the job's result.
func (j *snapshotJob) then(use func(checkpoint.Progress)) {
	if j.ended() {
		use(j.result)
	} else {
		j.users = append(j.users, use)
	}
}

// end sets the result, unless the job has one.
func (j *snapshotJob) end(result checkpoint.Progress) {
	if j.ended() {
		return
	}
	j.result, j.since = result, nil
	for _, use := range j.users {
		use(result)
	}
	j.users = nil
}

// startSnapshots gives a run its snapshotter. A first snapshot, which has the most to do, runs while the provider starts.
// That of a session that arrives would lengthen the move's pause, and follows it.
func (h *holder) startSnapshots(env []string, off bool) {
	h.run.snapshots = &snapshotter{take: func(since checkpoint.ID, report func(checkpoint.Progress)) {
		if err := runChild(h.agent, env, checkpoint.Args(h.folder, since), snapshotTimeout, report); err != nil {
			report(checkpoint.Progress{Failure: err.Error()})
		}
	}}
	home := environ.Home(env)
	switch err := checkpoint.CheckRoot(checkpoint.Root(&h.record.Session, home), home, h.folder.Checkpoints()); {
	case off:
		h.run.snapshots.refusal = switchedOff
	case err != nil:
		h.run.snapshots.refusal = err.Error()
	case h.run.adapter != nil && h.record.Session.Move == nil:
		h.requestSnapshot(nil)
	}
}

// snapshotter is the current run's, or nil.
func (h *holder) snapshotter() *snapshotter {
	if h.run == nil {
		return nil
	}
	return h.run.snapshots
}

// requestSnapshot queues a snapshot. Behind one that is overdue it fails at once, so a slow workspace holds one prompt and not each.
func (h *holder) requestSnapshot(since *snapshotJob) *snapshotJob {
	s, job := h.run.snapshots, &snapshotJob{since: since, done: make(chan struct{})}
	switch {
	case s.refusal != "":
		job.end(checkpoint.Progress{Failure: s.refusal})
	case len(s.jobs) >= maxSnapshotJobs || len(s.jobs) > 0 && s.jobs[0].overdue && !s.jobs[0].read:
		job.end(checkpoint.Progress{Failure: tooSlow})
	default:
		time.AfterFunc(snapshotWait, func() {
			select {
			case <-job.done:
			default:
				h.post(func() { job.overdue = !job.read; h.releaseTurnEnd(s) })
			}
		})
		if s.jobs = append(s.jobs, job); len(s.jobs) == 1 {
			h.runSnapshot(s)
		}
	}
	return job
}

// runSnapshot starts the first job that is still wanted.
func (h *holder) runSnapshot(s *snapshotter) {
	for ; len(s.jobs) > 0 && (s.jobs[0].ended() || s.refusal != ""); s.jobs = s.jobs[1:] {
		s.jobs[0].end(checkpoint.Progress{Failure: s.refusal})
		close(s.jobs[0].done)
	}
	if len(s.jobs) == 0 {
		return
	}
	job := s.jobs[0]
	var since checkpoint.ID
	if job.since != nil {
		since = job.since.result.ID
	}
	go func() {
		s.take(since, func(progress checkpoint.Progress) {
			h.post(func() {
				if progress.Lasting {
					s.refusal = progress.Failure
				}
				if job.read = true; progress.ID != "" || progress.Failure != "" {
					job.end(progress)
				}
				h.releaseTurnEnd(s)
			})
		})
		h.post(func() {
			job.end(checkpoint.Progress{Failure: "its process ended early"})
			h.runSnapshot(s)
			h.releaseTurnEnd(s)
		})
	}()
}

// readyForPrompt reports whether the prompt that is due may leave. If not, the loop is woken once it may.
func (h *holder) readyForPrompt() bool {
	s := h.run.snapshots
	switch {
	case s == nil:
		return true
	case s.held != nil:
		return false
	case h.state.Turning: // The prompt joins that turn.
		return true
	case s.next == nil:
		s.next = h.requestSnapshot(nil)
	}
	return !s.next.waiting()
}

// noteInterrupt makes an interrupt reach a prompt that waits only for its snapshot.
func (s *snapshotter) noteInterrupt() {
	if s != nil && s.next != nil {
		s.next.interrupted = true
	}
}

// dropStaleSnapshot forgets the snapshot for a prompt that was withdrawn, held or rejected meanwhile.
func (h *holder) dropStaleSnapshot() {
	if s := h.snapshotter(); s != nil && !h.state.Due() {
		s.next = nil
	}
}

// promptLeaves returns the snapshot of the start of a prompt's turn. Those that have not read the workspace by now are too late.
func (s *snapshotter) promptLeaves() (start *snapshotJob) {
	if s == nil {
		return nil
	}
	for _, job := range s.jobs {
		if !job.read {
			job.end(checkpoint.Progress{Failure: tooSlow})
		}
	}
	start, s.next = s.next, nil
	return start
}

// checkpointStart gives a turn that has begun its first snapshot. One that no prompt began has it taken now.
func (h *holder) checkpointStart(turn wire.Turn) {
	s := h.snapshotter()
	if s == nil {
		return
	}
	switch given := h.run.given; {
	case given.id == turn.ID && given.start != nil:
		s.start = given.start
	case h.run.exit != nil:
		s.start = nil
		return
	default:
		s.start = h.requestSnapshot(nil)
	}
	job, racing := s.start, s.start != h.run.given.start
	job.then(func(result checkpoint.Progress) {
		if racing && job.overdue {
			result = checkpoint.Progress{Failure: tooSlow}
		}
		h.editTurn(turn.Number, func(turn *journal.Turn) { turn.Start = string(result.ID); noteFailure(turn, result) })
	})
}

// checkpointEnd gives a turn that has ended its last snapshot.
func (h *holder) checkpointEnd(number int) {
	s := h.snapshotter()
	if s == nil || s.end == nil && h.run.exit != nil {
		return
	}
	job := s.end
	if s.end = nil; job == nil {
		job = h.requestSnapshot(s.start)
	}
	s.unchanged = job.result.ID != "" && s.lastEnd != nil && job.result.ID == s.lastEnd.result.ID
	s.lastEnd = job
	if s.next = nil; h.state.Due() {
		s.next = job
	}
	job.then(func(result checkpoint.Progress) {
		h.editTurn(number, func(turn *journal.Turn) {
			turn.End, turn.LeftOut = string(result.ID), result.LeftOut
			turn.Files, turn.Added, turn.Removed = result.Changes.Files, result.Changes.Added, result.Changes.Removed
			noteFailure(turn, result)
		})
	})
}

func noteFailure(turn *journal.Turn, result checkpoint.Progress) {
	turn.NoCheckpoint = cmp.Or(turn.NoCheckpoint, plain.Brief(result.Failure, maxEvidence))
}

// holdTurnEnd reports whether a provider's event must wait for the snapshot of a turn's end. If so, take is called later.
func (h *holder) holdTurnEnd(event wire.Event, take func()) bool {
	s := h.run.snapshots
	if s == nil {
		return false
	}
	if s.held == nil {
		if event.Kind != wire.KindTurn || event.State == wire.StateStarted || h.run.exit != nil || !h.state.TurnOpen {
			return false
		}
		if s.end == nil {
			s.end = h.requestSnapshot(s.start)
		}
		if !s.end.waiting() {
			return false
		}
	}
	s.held = append(s.held, take)
	return true
}

// releaseTurnEnd journals the held events, if their snapshot has read the workspace or has had its time.
func (h *holder) releaseTurnEnd(s *snapshotter) {
	if s.held == nil || s.end.waiting() {
		return
	}
	held := s.held
	s.held = nil
	for _, take := range held {
		take()
	}
}

// finishSnapshots is called when the run's process has ended. A turn that this has cut off gets its last snapshot.
// The function that it returns waits, away from the loop, until all are stored or have had their time.
func (h *holder) finishSnapshots() (wait func()) {
	s := h.run.snapshots
	if s == nil {
		return func() {}
	}
	for _, job := range s.jobs {
		if len(job.users) == 0 && job != s.end {
			job.end(checkpoint.Progress{Failure: cutOff})
		}
	}
	if s.end == nil && h.state.TurnOpen {
		s.end = h.requestSnapshot(s.start)
	}
	last := s.lastWanted()
	return func() { awaitJob(context.Background(), last) }
}

// abandonSnapshots ends the snapshots of a run whose processes are gone, and journals what they held back.
func (h *holder) abandonSnapshots() {
	if s := h.run.snapshots; s != nil {
		s.refusal = cutOff
		for _, job := range s.jobs {
			job.end(checkpoint.Progress{Failure: cutOff})
		}
		h.releaseTurnEnd(s)
	}
}

// lastWanted is closed once all jobs have ended whose result is wanted. It is nil if there are none.
func (s *snapshotter) lastWanted() <-chan struct{} {
	for _, job := range slices.Backward(s.jobs) {
		if !job.ended() {
			return job.done
		}
	}
	return nil
}

// awaitSnapshots waits, away from the loop, until the snapshots that are under way are stored or have had their time.
func (h *holder) awaitSnapshots(ctx context.Context) {
	var last <-chan struct{}
	_ = h.do(func() error {
		if s := h.snapshotter(); s != nil {
			last = s.lastWanted()
		}
		return nil
	})
	awaitJob(ctx, last)
}

func awaitJob(ctx context.Context, done <-chan struct{}) {
	if done == nil {
		return
	}
	select {
	case <-done:
	case <-time.After(snapshotResultWait):
	case <-ctx.Done():
	}
}

// forgetSnapshots unlinks the turns from their snapshots if the session is to run in another workspace, which restoring
// them would overwrite. A workspace that is gone is taken to have moved there.
func (h *holder) forgetSnapshots(to wire.Session, home string) {
	from := checkpoint.Root(&h.record.Session, home)
	if _, gone := os.Stat(from); gone != nil || from == checkpoint.Root(&to, home) {
		return
	}
	h.state.forgetUndoSnapshot()
	for number := range h.state.LastTurn {
		h.editTurn(number+1, func(turn *journal.Turn) { turn.Start, turn.End, turn.NoCheckpoint = "", "", otherFolder })
	}
}
