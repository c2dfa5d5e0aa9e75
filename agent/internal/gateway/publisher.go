package gateway

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"orca-ctl.invalid/orca-ctl/agent/internal/holder"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/ticket"
	"orca-ctl.invalid/orca-ctl/agent/internal/upkeep"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/notify"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// exitDetailsWait is how long a verdict is held back for the holder to record how its process ended.
	exitDetailsWait = 500 * time.Millisecond
	// Each such request to a holder may take exitQueryTimeout, and maxExitQueries run at once, because after a reboot
	// each holder must be started first.
	exitQueryTimeout = 30 * time.Second
	maxExitQueries   = 16
	// startTimeout is how long a session may have a record and no process before its start counts as abandoned.
	startTimeout = 3 * time.Second
	// rescanInterval is the pause between scans on a host that has no file watches left.
	rescanInterval = time.Second
)

// publisher keeps the verdict of every session current. The kernel tells it
// when a record is replaced and when a process ends, so nothing polls.
type publisher struct {
	gateway *gateway
	// ctx ends with the gateway, and with it every goroutine started here.
	ctx         context.Context
	begin       sync.Once
	changed     notify.Signal
	exitQueries chan struct{}

	// mu is held while a session is judged, so that verdicts are stored in the order they were reached.
	mu sync.Mutex
	// sessions are never changed in place: a new pointer is a new state.
	sessions map[string]*wire.Session
	// runs has each session's run that was last seen alive, by which it is judged if its record is deleted.
	runs    map[registry.Folder]registry.Run
	awaited map[proc.Identity]bool
	// asked holds the ended processes whose holders have been asked for the exit details, until those are recorded.
	asked   map[proc.Identity]bool
	watcher *fsnotify.Watcher
	// ticketFolders gives the Orchestrator of each ticket folder that is watched.
	ticketFolders map[string]registry.Folder
}

func newPublisher(ctx context.Context, g *gateway) *publisher {
	return &publisher{
		gateway: g, ctx: ctx, exitQueries: make(chan struct{}, maxExitQueries),
		sessions: map[string]*wire.Session{}, runs: map[registry.Folder]registry.Run{},
		awaited: map[proc.Identity]bool{}, asked: map[proc.Identity]bool{}, ticketFolders: map[string]registry.Folder{},
	}
}

// show returns a session with a fresh verdict.
func (p *publisher) show(id string) (*wire.Reply, error) {
	folder, err := p.gateway.registry.Folder(id)
	if err != nil {
		return nil, err
	}
	p.refresh(folder)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions[id] == nil {
		return nil, wire.Errorf(wire.CodeSessionNotFound, "the session has been removed")
	}
	return &wire.Reply{Session: p.sessions[id]}, nil
}

// published returns a session as it was last judged, or nil.
func (p *publisher) published(folder registry.Folder) *wire.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sessions[folder.ID()]
}

// awaitStarted returns a session once another caller has started it, or after startTimeout.
func (p *publisher) awaitStarted(folder registry.Folder) wire.Session {
	for deadline := time.After(startTimeout); ; {
		changed := p.changed.Next()
		if session, record := judge(folder); record == nil || record.Run != nil {
			return session
		}
		select {
		case <-changed:
		case <-deadline:
			session, _ := judge(folder)
			return session
		}
	}
}

func (p *publisher) watchRecords() {
	reg := p.gateway.registry
	lost := reg.Lost()
	p.mu.Lock()
	maps.Copy(p.runs, lost)
	p.mu.Unlock()
	var events <-chan fsnotify.Event
	var overflows <-chan error
	var tick <-chan time.Time
	// Editors commonly use up a user's watches.
	if watcher, err := fsnotify.NewWatcher(); err == nil && watcher.Add(reg.Sessions()) == nil {
		events, overflows = watcher.Events, watcher.Errors
		p.mu.Lock()
		p.watcher = watcher
		p.mu.Unlock()
	} else if tick = time.Tick(rescanInterval); err == nil {
		watcher.Close()
	}
	go func() {
		for {
			select {
			case event := <-events:
				if folder, ok := p.sessionOfFile(event.Name); ok {
					p.refresh(folder)
				}
			case <-overflows: //nolint:errcheck // Whatever was missed, looking again finds it.
				_ = p.refreshAll()
			case <-tick:
				_ = p.refreshAll()
			case <-p.ctx.Done():
				return
			}
		}
	}()
}

// sessionOfFile returns the session that a change to a file affects.
func (p *publisher) sessionOfFile(path string) (registry.Folder, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if folder, watched := p.ticketFolders[filepath.Dir(path)]; watched {
		return folder, true
	}
	return p.gateway.registry.FolderOf(path)
}

func (p *publisher) refreshAll() error {
	folders, err := p.gateway.registry.Folders()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.mu.Lock()
	folders = slices.AppendSeq(folders, maps.Keys(p.runs))
	for id := range p.sessions {
		folder, _ := p.gateway.registry.Folder(id)
		folders = append(folders, folder)
	}
	p.mu.Unlock()
	slices.Sort(folders)
	p.refresh(slices.Compact(folders)...)
	return nil
}

// refresh recomputes the verdicts of sessions.
func (p *publisher) refresh(folders ...registry.Folder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changed.Fire()
	var justExited []registry.Folder
	for _, folder := range folders {
		session, record := judge(folder)
		if session.Verdict == wire.Exited && record.Unended() && !p.asked[record.Run.Process] {
			p.asked[record.Run.Process] = true
			justExited = append(justExited, folder)
			continue
		}
		p.store(folder, session, record)
	}
	p.recordExits(justExited)
	for _, folder := range justExited {
		session, record := judge(folder)
		p.store(folder, session, record)
	}
}

// recordExits asks holders to record how their processes ended, and waits briefly for that. A later answer is published
// when its record changes.
func (p *publisher) recordExits(folders []registry.Folder) {
	done := make(chan struct{}, len(folders))
	for _, folder := range folders {
		go func() {
			p.exitQueries <- struct{}{}
			ctx, cancel := context.WithTimeout(p.ctx, exitQueryTimeout)
			defer cancel()
			_, _ = p.gateway.ask(ctx, folder, holder.Call{Call: wire.Call{Op: holder.OpAwaitExit}})
			done <- <-p.exitQueries
		}()
	}
	late := time.After(exitDetailsWait)
	for range folders {
		select {
		case <-done:
		case <-late:
			return
		}
	}
}

func (p *publisher) store(folder registry.Folder, session wire.Session, record *registry.Record) {
	if run, ran := p.runs[folder]; session.ID == "" && ran && !run.Process.Gone() && folder.Deleted() {
		session = folder.JudgeLost(p.sessions[folder.ID()], run)
		p.await(folder, run.Process)
	}
	if session.ID == "" {
		delete(p.sessions, folder.ID())
		delete(p.runs, folder)
		return
	}
	if record != nil && record.Run != nil && record.Run.Exit != nil {
		delete(p.asked, record.Run.Process)
	}
	p.addWorkspaceState(folder, &session)
	if !reflect.DeepEqual(p.sessions[session.ID], &session) {
		p.sessions[session.ID] = &session
	}
	if session.Verdict == wire.Live {
		p.runs[folder] = *record.Run
		p.await(folder, record.Run.Process)
		if session.HolderPID != 0 {
			p.await(folder, record.Run.Holder)
		}
	}
}

// addWorkspaceState adds the current state of a session's workspace: its branch and, for an Orchestrator, the ready
// tickets.
func (p *publisher) addWorkspaceState(folder registry.Folder, session *wire.Session) {
	recorded := session.Workspace
	if recorded == nil || session.Verdict != wire.Live && session.Role == "" {
		return
	}
	if current, ok := workspace.Resolve(recorded.Path, []string{recorded.Path}); ok && current.ID == recorded.ID {
		session.Workspace = &current
	}
	if tickets, err := ticket.Of(*session.Workspace); err == nil && session.Role == wire.Orchestrator {
		if p.watcher != nil && p.watch(string(tickets)) == nil {
			p.ticketFolders[string(tickets)] = folder
		}
		session.Tickets = readyTickets(tickets)
	}
}

// watch adds a folder to the watcher. On Windows, Add blocks until the watcher's events are read, and the caller may be
// their reader, so it waits only briefly.
func (p *publisher) watch(dir string) error {
	if runtime.GOOS != "windows" {
		return p.watcher.Add(dir)
	}
	added, watcher := make(chan error, 1), p.watcher
	go func() { added <- watcher.Add(dir) }()
	select {
	case err := <-added:
		return err
	case <-time.After(exitDetailsWait):
		return nil
	}
}

// await judges the session again when a process ends.
func (p *publisher) await(folder registry.Folder, process proc.Identity) {
	if p.awaited[process] {
		return
	}
	p.awaited[process] = true
	go func() {
		if process.Await(p.ctx) == nil {
			p.refresh(folder)
			upkeep.RemoveOldAgents(p.gateway.agent, p.gateway.registry)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.awaited, process)
	}()
}

// judge returns a session's verdict, also if its record cannot be read. A session that is not there has no id.
func judge(folder registry.Folder) (wire.Session, *registry.Record) {
	record, err := folder.Read()
	switch {
	case err == nil:
		return folder.Judge(record), record
	case wire.CodeOf(err) == wire.CodeSessionNotFound:
		return wire.Session{}, nil
	}
	return wire.Session{
		ID: folder.ID(), Name: folder.ID(), Verdict: wire.Unverifiable, Evidence: err.Error(),
		Activity: wire.Idle, Pending: []wire.Pending{}, Tab: wire.Tab{Title: folder.ID()},
	}, nil
}
