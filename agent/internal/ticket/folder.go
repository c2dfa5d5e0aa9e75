package ticket

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	readmeName = "README.md"
	idPrefix   = "T-"
	// maxSize leaves room for a ticket in a prompt.
	maxSize = wire.MaxPrompt / 2
)

//go:embed readme.md
var readme []byte

// Folder is the path of a workspace's tickets.
type Folder string

// Of returns a workspace's tickets.
func Of(in wire.Workspace) (Folder, error) {
	if in.Tickets == "" {
		return "", wire.Remedy{Action: wire.ActionInitTickets, Args: []string{in.Path}}.Errorf(wire.CodeNoTickets, "the workspace %s has no tickets", in.Path)
	}
	return Folder(filepath.Join(in.Tickets, workspace.TicketFolder)), nil
}

// Init gives the workspace at dir tickets. It changes nothing that is there.
func Init(dir string) error {
	folder := filepath.Join(dir, workspace.TicketFolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	if _, err := os.Lstat(filepath.Join(folder, readmeName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(filepath.Join(folder, readmeName), readme, 0o666)
}

func idOf(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// paths lists the tickets' files, T-2 before T-10.
func (f Folder) paths() ([]string, error) {
	files, err := os.ReadDir(string(f))
	var paths []string
	for _, file := range files {
		if name := file.Name(); strings.EqualFold(filepath.Ext(name), ".md") && !strings.EqualFold(name, readmeName) && name[0] != '.' && !file.IsDir() {
			paths = append(paths, filepath.Join(string(f), name))
		}
	}
	sort.SliceStable(paths, func(a, b int) bool { return number(paths[a]) < number(paths[b]) })
	return paths, err
}

func number(path string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(idOf(path)), idPrefix))
	return n
}

func load(path string) *document {
	info, err := os.Lstat(path)
	var content []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("a ticket must be a plain file")
	case info.Size() > maxSize:
		err = fmt.Errorf("it is over the limit of %d KiB; move the bulk to a file of its own", maxSize>>10)
	default:
		content, err = os.ReadFile(path)
	}
	if err != nil {
		d := &document{ticket: wire.Ticket{ID: idOf(path), Path: path}}
		d.mistake(0, "%v", err)
		return d
	}
	d := parse(path, content)
	d.ticket.Updated = info.ModTime().UTC()
	return d
}

// List gives every ticket, broken ones too, without its body.
func (f Folder) List() ([]wire.Ticket, error) {
	paths, err := f.paths()
	tickets := make([]wire.Ticket, len(paths))
	first := map[string]string{}
	for i, path := range paths {
		d := load(path)
		id := strings.ToLower(d.ticket.ID)
		if first[id] = cmp.Or(first[id], path); first[id] != path {
			d.mistake(0, "its id differs from that of %s only by letter case; rename one", filepath.Base(first[id]))
		}
		tickets[i], tickets[i].Body = d.ticket, ""
	}
	return tickets, err
}

// open finds a ticket by its id in any letter case, or by its number, and refuses a broken one.
func (f Folder) open(id string) (*document, error) {
	paths, err := f.paths()
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(paths, func(path string) bool { return idOf(path) == id })
	if at < 0 {
		at = slices.IndexFunc(paths, func(path string) bool {
			return strings.EqualFold(idOf(path), id) || strings.EqualFold(idOf(path), idPrefix+id)
		})
	}
	if at < 0 {
		return nil, wire.Remedy{Action: wire.ActionListTickets, Args: []string{filepath.Dir(string(f))}}.Errorf(wire.CodeTicketNotFound, "%s has no ticket %q", f, id)
	}
	d := load(paths[at])
	return d, d.check()
}

func (d *document) check() error {
	if len(d.ticket.Mistakes) == 0 {
		return nil
	}
	return wire.Errorf(wire.CodeBadTicket, "%v", d.ticket.Mistakes[0])
}

// Get returns one ticket, whole.
func (f Folder) Get(id string) (wire.Ticket, error) {
	d, err := f.open(id)
	if err != nil {
		return wire.Ticket{}, err
	}
	return d.ticket, nil
}

// Write makes a new draft or, given an id, rewrites a ticket that has not been started, which is then a draft again.
func (f Folder) Write(id, title, body string) (wire.Ticket, error) {
	return f.edit(id, []wire.TicketStatus{wire.TicketDraft, wire.TicketReady}, func(d *document) {
		d.set("status", string(wire.TicketDraft))
		d.setBody(title, body)
	})
}

// MarkReady says that a draft is ready for routing.
func (f Folder) MarkReady(id string) (wire.Ticket, error) {
	return f.change(id, []wire.TicketStatus{wire.TicketDraft, wire.TicketReady}, func(d *document) { d.set("status", string(wire.TicketReady)) })
}

// Advise records how a ready ticket should be routed.
func (f Folder) Advise(id, advice, provider string) (wire.Ticket, error) {
	return f.change(id, []wire.TicketStatus{wire.TicketReady}, func(d *document) {
		if d.set("advice", advice); provider != "" {
			d.set("provider", provider)
		}
	})
}

// MarkStarted records where a person's Go has put a ticket.
func (f Folder) MarkStarted(id, branch, session string) (wire.Ticket, error) {
	return f.change(id, []wire.TicketStatus{wire.TicketReady, wire.TicketStarted}, func(d *document) {
		d.set("status", string(wire.TicketStarted))
		d.set("branch", branch)
		d.set("session", session)
	})
}

// change is edit for a ticket that must exist.
func (f Folder) change(id string, from []wire.TicketStatus, change func(*document)) (wire.Ticket, error) {
	if id == "" {
		return wire.Ticket{}, wire.Errorf(wire.CodeUsage, "name the ticket by its id")
	}
	return f.edit(id, from, change)
}

// edit changes a ticket that has one of the given statuses, or a new one if id is empty.
func (f Folder) edit(id string, from []wire.TicketStatus, change func(*document)) (wire.Ticket, error) {
	lock, err := f.lock()
	if err != nil {
		return wire.Ticket{}, err
	}
	defer lock.Close()
	d, err := f.openOrNew(id)
	if err != nil {
		return wire.Ticket{}, err
	}
	if !slices.Contains(from, d.ticket.Status) {
		return wire.Ticket{}, wire.Errorf(wire.CodeForbidden, "%s is %s, and this needs it to be %s", d.ticket.ID, d.ticket.Status, from[0])
	}
	change(d)
	return f.save(d)
}

// lock keeps other writers out until the file is closed.
func (f Folder) lock() (*os.File, error) {
	// The lock would bring a deleted README back empty.
	if err := Init(filepath.Dir(string(f))); err != nil {
		return nil, err
	}
	return lockfile.Take(filepath.Join(string(f), readmeName))
}

// save replaces a ticket's file, and keeps its permissions. It writes nothing that it could not read back.
func (f Folder) save(d *document) (wire.Ticket, error) {
	path, content := d.ticket.Path, d.content()
	if len(content) > maxSize {
		return wire.Ticket{}, wire.Errorf(wire.CodeTooLarge, "the ticket would be over the limit of %d KiB; shorten it", maxSize>>10)
	}
	if err := parse(path, content).check(); err != nil {
		return wire.Ticket{}, err
	}
	scratch := filepath.Join(string(f), ".new")
	_ = os.Remove(scratch)
	err := disk.WriteFile(scratch, content, 0o666)
	if before, missing := os.Stat(path); err == nil && missing == nil {
		_ = os.Chmod(scratch, before.Mode().Perm()) // Some file systems have no permissions to keep.
	}
	if err == nil {
		err = os.Rename(scratch, path)
	}
	if err != nil {
		_ = os.Remove(scratch)
		return wire.Ticket{}, err
	}
	return load(path).ticket, nil
}

func (f Folder) openOrNew(id string) (*document, error) {
	if id != "" {
		return f.open(id)
	}
	paths, err := f.paths()
	next := 1
	if len(paths) > 0 {
		next = number(paths[len(paths)-1]) + 1
	}
	return parse(filepath.Join(string(f), fmt.Sprintf("%s%d.md", idPrefix, next)), fmt.Appendf(nil, "---\nformat: %d\nstatus: draft\n---\n", formatVersion)), err
}
