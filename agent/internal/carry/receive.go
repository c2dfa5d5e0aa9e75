package carry

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/upkeep"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// statusLifetime is how long the status that was read while the data was on its way still counts as current.
	statusLifetime = 500 * time.Millisecond
	// maxTips is how many of its newest refs a target tells the source of.
	maxTips = "200"
	// spareRoom is the free space that a move asks for beyond what is carried.
	spareRoom = 16 << 20
)

// target is a workspace that is being received.
type target struct {
	Host
	request *wire.Carry
	offer   *wire.Offer
	// arrival is the offer's snapshot, as it will be here.
	arrival carried
	branch  string
	// git has no folder. It runs no hook, since the repository may keep its hooks among the files that arrive.
	git git.Git
	// pinned says that the user named the folder.
	pinned bool
	// shared caches the offer's history that the repository at a path has.
	shared map[string][]string

	// repo is a checkout of the repository, and path is the workspace that gets the work. below is the session's folder in it.
	repo        wire.Workspace
	path, below string
	// newRepo and newWorktree say what has to be made. fresh says that there are no files at path yet.
	newRepo, newWorktree, fresh bool

	past  history
	files *folder
	// now is the workspace's status as of scanned.
	now     status
	scanned time.Time
	// busy is the error that names the sessions at work here.
	busy     error
	warnings []string
}

func (t *target) plain() bool { return t.offer.Format == "" }

func (t *target) worktrees() git.Worktrees {
	return git.Worktrees{Git: t.git, Registry: t.Registry, CheckUnused: t.CheckUnused}
}

// receipt is the outcome of a carry that had a command id.
type receipt struct {
	Path   string `json:"path"`
	Below  string `json:"below"`
	Commit string `json:"commit,omitempty"`
}

// Receive puts an offered workspace into dir or, if that is empty, where it belongs. It returns the last reply. With
// an id it does so at most once.
func (h Host) Receive(ctx context.Context, conn *wire.Conn, id, dir string, request *wire.Carry) (*wire.Reply, error) {
	offer := request.Offer
	if offer.Home {
		home := cmp.Or(dir, h.Home)
		if !exists(home) {
			return nil, wire.Errorf(wire.CodeFolderNotFound, "the host has no folder %s; create it there, or name another", home)
		}
		return &wire.Reply{Made: &wire.Made{Workspace: wire.Workspace{Kind: wire.WorkspaceFolder, Path: home}, Folder: home}}, nil
	}
	t := &target{
		Host: h, request: request, offer: offer, pinned: dir != "", shared: map[string][]string{}, below: string(offer.Folder),
		branch: cmp.Or(request.Worktree, offer.Snapshot.Branch), arrival: carried{Ancestor: ancestorOf(offer), Snapshot: offer.Snapshot},
	}
	t.arrival.Snapshot.Branch = t.branch
	if !request.Move {
		t.arrival.PushedFrom = offer.Repo
	}
	if err := t.prepare(ctx); err != nil {
		return nil, err
	}
	// One lock keeps a repeated command from locating while its first attempt is still making the place.
	sourceLock, err := h.Registry.LockRepo("carry from " + offer.Repo)
	if err != nil {
		return nil, err
	}
	defer sourceLock.Close()
	claim := registry.Claim{ID: id, Hash: digest([]byte(offer.Source + "\x00" + dir + "\x00" + request.Worktree))}
	var done receipt
	if replayed, err := h.Registry.CarryReceipt(claim, &done); err != nil {
		return nil, err
	} else if replayed {
		t.path, t.below, t.arrival.Snapshot.Head = done.Path, done.Below, done.Commit
		return t.result(true)
	}
	if err := t.locate(ctx, dir); err != nil {
		return nil, err
	}
	lock, err := h.Registry.LockRepo("carry to " + t.path)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	defer t.closeFiles()
	if err := t.receive(ctx, conn); err != nil {
		return nil, err
	}
	// The session's folder may be empty, or ignored.
	if !t.files.isFolder(t.below) && (!request.Move || t.files.makeFolder(t.below) != nil) {
		t.below = "."
	}
	if err := h.Registry.NoteCarry(claim, receipt{t.path, t.below, offer.Snapshot.Head}); err != nil {
		return nil, err
	}
	return t.result(false)
}

// prepare checks the offer, and finds git.
func (t *target) prepare(ctx context.Context) error {
	if err := validate(t.offer); err != nil || t.plain() {
		return err
	}
	program, err := t.Git()
	if err != nil {
		return err
	}
	t.git = program.Configured("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.ignoreStat=false", "checkout.workers=0")
	for _, branch := range slices.Compact([]string{t.branch, t.offer.Snapshot.Branch, t.offer.Base.Branch}) {
		if branch != "" {
			err = cmp.Or(err, t.git.CheckBranchName(ctx, branch))
		}
	}
	return err
}

func (t *target) receive(ctx context.Context, conn *wire.Conn) error {
	if err := t.open(ctx); err != nil {
		return err
	}
	if t.shareable() && t.past.Last.Ancestor == t.arrival.Ancestor && t.busy != nil {
		return nil // Another session of the same folder has brought all this, and has worked on since.
	}
	move, err := t.planBranch(ctx)
	if err != nil {
		return err
	}
	want, err := t.want(ctx, move)
	if err == nil && t.request.Measure {
		err = t.checkRoom(want)
	}
	if err != nil {
		return err
	}
	in, asking := transfer.NewReader(conn), len(want.Keep)+len(want.Objects)+len(want.Files) > 0
	if asking {
		if err := conn.Send(wire.TypeReply, wire.Reply{Want: want}); err != nil {
			return err
		}
	}
	if err := t.scan(ctx); err != nil {
		return err
	}
	if asking {
		verdict, err := io.ReadAll(io.LimitReader(in, int64(len(verdictDiverged))))
		if err = cmp.Or(err, in.NextSection()); err != nil {
			return err
		}
		if string(verdict) != verdictKept {
			return t.diverged(ctx, move)
		}
	}
	if t.newRepo || t.plain() {
		if err := t.makeFolder(ctx); err != nil {
			return err
		}
	}
	if asking {
		if err := t.receivePack(ctx, in, want); err != nil {
			return err
		}
	}
	if err := t.verify(ctx, move, want); err != nil {
		return err
	}
	// A lost link must not interrupt a change to the files.
	ctx = context.WithoutCancel(ctx)
	if err := t.makeWorktree(ctx); err != nil {
		return err
	}
	staged, err := t.stage(ctx, in, want.Files)
	defer t.clearStaging()
	if err != nil {
		return err
	}
	if err := t.update(ctx, staged, move); err != nil {
		return err
	}
	return t.makeBaseBranch(ctx)
}

// shareable reports whether a move has been here before from the same source. The paths that the source has not
// changed since then stay as they are, whatever a set-up or another session has done to them.
func (t *target) shareable() bool {
	return t.request.Move && t.past.Last != nil && t.past.Last.Source == t.offer.Source && len(t.past.Pending) == 0
}

// open reads what is known of the workspace, and clears up after an interrupted carry.
func (t *target) open(ctx context.Context) (err error) {
	if t.fresh {
		return nil
	}
	if t.past, err = t.historyOf(t.path, t.request); err != nil {
		return err
	}
	if !t.plain() {
		if len(t.past.Pending) > 0 {
			t.git.In(t.path).ClearAfter(t.past.Token, t.past.Pending[0].Snapshot.Branch)
		}
		if t.worktrees().Changing(t.path) != "" {
			if _, err := t.worktrees().Recover(ctx, t.path); err != nil {
				return err
			}
			if vacant(t.path) {
				return t.locateNewWorktree()
			}
		}
	}
	t.busy = t.CheckUnused(t.path, workspace.GitDir(t.path))
	t.files, err = openFolder(t.path, t.offer.Format)
	return err
}

// inUse explains why a session at work here stops the carry.
func (t *target) inUse(consequence string) error {
	refusal := wire.ErrorOf(t.busy)
	refusal.Message += ", so " + consequence + "; name another folder, or end that session"
	return refusal
}

func (t *target) closeFiles() {
	if t.files != nil && t.files.Root != nil {
		_ = t.files.Close()
	}
}

// scan reads the status of a workspace that exists.
func (t *target) scan(ctx context.Context) (err error) {
	if t.files == nil {
		return nil
	}
	if !t.plain() {
		if err := checkNotRebasing(t.path); err != nil {
			return err
		}
		t.now, err = readStatus(ctx, t.git.In(t.path), false)
	}
	t.scanned = time.Now()
	return err
}

// want lists what is missing here.
func (t *target) want(ctx context.Context, move branchMove) (*wire.Want, error) {
	want := &wire.Want{Keep: move.keep, Objects: objectsOf(t.offer.Snapshot)}
	if !t.newRepo && !t.plain() {
		g := t.git.In(t.repo.Path)
		asked := slices.DeleteFunc(want.Objects, func(object string) bool { return slices.Contains(t.shared[t.repo.Path], object) })
		have, err := present(ctx, g, asked)
		if err != nil {
			return nil, err
		}
		if want.Objects = slices.DeleteFunc(asked, func(object string) bool {
			_, found := slices.BinarySearch(have, object)
			return found
		}); len(want.Objects) > 0 {
			tips, err := run(ctx, g, "for-each-ref", "--format=%(objectname)", "--sort=-committerdate", "--count="+maxTips, "refs/heads", "refs/remotes")
			if err != nil {
				return nil, err
			}
			want.Have, want.Shallow = slices.Concat(t.shared[t.repo.Path], strings.Fields(tips)), shallowCommits(t.repo.Path)
		}
	}
	for i, state := range t.offer.Snapshot.Paths {
		if state.File.Blob == "" || inIndex(state) {
			continue
		}
		if t.files != nil {
			if here, _ := t.files.state(string(state.Path)); here.Blob == state.File.Blob && here.Link == state.File.Link {
				continue
			}
		}
		want.Files = append(want.Files, i)
	}
	return want, nil
}

// inIndex reports whether a file's bytes are those of a staged blob, so that they need not travel twice.
func inIndex(state wire.PathState) bool {
	return slices.ContainsFunc(state.Index, func(entry wire.IndexEntry) bool { return entry.Object == state.File.Blob })
}

// checkRoom refuses what would fill the disk.
func (t *target) checkRoom(want *wire.Want) error {
	needed := int64(spareRoom)
	for _, i := range want.Files {
		needed += t.offer.Snapshot.Paths[i].File.Size
	}
	if t.newRepo {
		needed += t.offer.HistoryBytes
	}
	if t.newRepo && t.newWorktree {
		needed += t.offer.CheckoutBytes // The main checkout is filled too.
	}
	if t.fresh {
		needed += t.offer.CheckoutBytes
	}
	dir := t.path
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if free, err := upkeep.FreeSpace(dir); err == nil && free < uint64(needed) {
		return wire.Errorf(wire.CodeDiskFull, "%s needs about %d MB, and its disk has %d MB free; make room, or name another folder", t.path, needed/1e6, free/1e6)
	}
	return nil
}

// result describes the workspace, and what is left to do of its set-up.
func (t *target) result(replayed bool) (*wire.Reply, error) {
	found, _ := workspace.Resolve(t.path, []string{t.path})
	made := &wire.Made{Workspace: found, Folder: filepath.Join(t.path, t.below), Commit: t.arrival.Snapshot.Head, Reused: !t.fresh}
	reply := &wire.Reply{Warnings: t.warnings, Made: made, Replayed: replayed}
	if t.plain() {
		return reply, nil
	}
	setup, err := t.worktrees().UpdateSetup(t.path, t.request.Setup)
	made.Setup, reply.Session = &wire.Setup{ID: setup.ID}, setup.Session
	return reply, err
}
