package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxLinks is how many links in a row are followed, as on Linux.
const maxLinks = 40

var errInterrupted = wire.Errorf(wire.CodeOutcomeUnknown, "the link was lost during the copy; no file is left half written, so run it again")

// NamesFolder reports whether a path, as it was typed, can only mean a folder.
func NamesFolder(path string) bool {
	path = filepath.ToSlash(path)
	return strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")
}

// Destination says where a copy lands: inside Path if that is a folder, and else as Path.
type Destination struct {
	Path string
	// Name is what the copy is called inside a folder. If it is empty, the sender chooses.
	Name         string
	MustBeFolder bool
	// FollowLinks lets the copy write through links in the destination folder that lead out
	// of it. It is for a trusted sender only: another could have made them in an earlier copy.
	FollowLinks bool
	// Allow, if set, is asked before the copy writes to a path at its top level: the copy
	// itself or, for a folder's Content, each thing in it. An error ends the copy.
	Allow func(path string) error
}

// Existing returns the file or folder that the copy would land on, with its links resolved, or "" if there is none.
func (d Destination) Existing() string {
	path, err := d.top(wire.Entry{})
	if err != nil {
		return ""
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

// top returns the path that the copy will have.
func (d Destination) top(first wire.Entry) (string, error) {
	name := cmp.Or(d.Name, first.Name)
	if info, err := os.Stat(d.Path); err != nil || !info.IsDir() {
		if d.MustBeFolder && (name != Content || !first.Folder) {
			return "", errNoFolder(d.Path)
		}
		return d.Path, nil
	}
	if name != filepath.Base(name) || !filepath.IsLocal(name) {
		return "", wire.Errorf(wire.CodeUsage, "the copy has no name of its own; name the destination in full")
	}
	folder, err := filepath.EvalSymlinks(d.Path)
	return filepath.Join(folder, name), err
}

func errNoFolder(path string) error {
	return wire.Errorf(wire.CodeFolderNotFound, "there is no folder %s to copy into; create it first", path)
}

// Receive takes one copy.
func Receive(conn *wire.Conn, to Destination) (Totals, error) {
	r := &receiver{conn: conn, to: to}
	err := r.receive()
	if err == nil {
		err = conn.Send(wire.TypeReply, wire.Reply{})
	}
	return r.totals, err
}

type receiver struct {
	conn   *wire.Conn
	to     Destination
	totals Totals
}

func (r *receiver) receive() error {
	first, err := r.next()
	if err != nil {
		return err
	}
	path, err := r.to.top(first)
	if err != nil {
		return err
	}
	contentOnly := first.Folder && cmp.Or(r.to.Name, first.Name) == Content
	if !contentOnly {
		if err := r.allow(path); err != nil {
			return err
		}
	}
	if first.Folder {
		return r.receiveFolder(path, first, contentOnly)
	}
	return r.receiveSingle(path, first)
}

func (r *receiver) allow(path string) error {
	if r.to.Allow == nil {
		return nil
	}
	return r.to.Allow(path)
}

func (r *receiver) next() (entry wire.Entry, err error) {
	frame, err := r.conn.Read()
	if err != nil {
		return entry, errInterrupted
	}
	err = frame.Decode(wire.TypeEntry, &entry)
	return entry, err
}

func (r *receiver) receiveSingle(path string, entry wire.Entry) error {
	if err := throughLinks(path, func(root *os.Root, name string) error { return r.receiveFile(root, name, entry) }); err != nil {
		return err
	}
	if last, err := r.next(); err != nil || !last.End {
		return cmp.Or(err, garbled("more than the one file"))
	}
	return nil
}

func (r *receiver) receiveFolder(path string, top wire.Entry, contentOnly bool) error {
	if err := os.Mkdir(path, folderMode(top)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	path, err := resolve(path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		entry, err := r.next()
		name := filepath.Clean(filepath.FromSlash(entry.Path))
		switch {
		case err != nil || entry.End:
			return err
		case !filepath.IsLocal(name):
			return garbled(fmt.Sprintf("the path %q, which leaves the folder", entry.Path))
		case contentOnly && filepath.Dir(name) == ".":
			err = r.allow(filepath.Join(path, name))
		}
		if err == nil {
			err = r.receiveEntry(root, name, entry)
		}
		if err != nil {
			return err
		}
	}
}

// receiveEntry writes one thing below root. A link replaces a link; a file or folder goes through it.
func (r *receiver) receiveEntry(root *os.Root, name string, entry wire.Entry) error {
	write := func(root *os.Root, name string) error {
		switch {
		case entry.Folder:
			return root.MkdirAll(name, folderMode(entry))
		case entry.Link != "":
			return writeLink(root, name, entry.Link)
		}
		return r.receiveFile(root, name, entry)
	}
	// The root also fails here if a folder on the way is a link that is absolute, or leads out of it.
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && (info.Mode()&fs.ModeSymlink == 0 || entry.Link != "") {
		return write(root, name)
	}
	path := filepath.Join(root.Name(), name)
	var target string
	if entry.Link != "" {
		target, err = resolve(filepath.Dir(path))
		target = filepath.Join(target, filepath.Base(path))
	} else {
		target, err = resolve(path)
	}
	if err != nil {
		return err
	}
	if below, err := filepath.Rel(root.Name(), target); err == nil && filepath.IsLocal(below) {
		return write(root, below)
	}
	if !r.to.FollowLinks {
		return wire.Errorf(wire.CodeUnsupported, "%s leads through a link to %s, outside the folder that is copied; copy it by its own name, or remove the link", path, target)
	}
	return inFolderOf(target, write)
}

// resolve returns an absolute path without links. Its last part need not exist, as at the end of a dangling link.
func resolve(path string) (string, error) {
	for range maxLinks {
		// Split does not clean the path, which would drop a link that comes before "..".
		folder, name := filepath.Split(path)
		resolved, err := filepath.EvalSymlinks(cmp.Or(folder, "."))
		if errors.Is(err, fs.ErrPermission) {
			return "", err
		} else if err != nil {
			return "", errNoFolder(filepath.Clean(folder))
		}
		if !filepath.IsAbs(resolved) {
			if path, err = filepath.Abs(resolved); err == nil {
				resolved, err = filepath.EvalSymlinks(path)
			}
			if err != nil {
				return "", err
			}
		}
		path = filepath.Join(resolved, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if path = target; !filepath.IsAbs(target) {
			path = resolved + string(filepath.Separator) + target
		}
	}
	return "", wire.Errorf(wire.CodeUnsupported, "the links at %s form a loop; name another destination", path)
}

// throughLinks calls write for the place that path leads to.
func throughLinks(path string, write func(root *os.Root, name string) error) error {
	path, err := resolve(path)
	if err != nil {
		return err
	}
	return inFolderOf(path, write)
}

func inFolderOf(path string, write func(root *os.Root, name string) error) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return errNoFolder(filepath.Dir(path))
	}
	defer root.Close()
	return write(root, filepath.Base(path))
}

// folderMode always lets the owner fill the folder.
func folderMode(entry wire.Entry) fs.FileMode { return fs.FileMode(entry.Mode).Perm() | 0o700 }

func (r *receiver) receiveFile(root *os.Root, name string, entry wire.Entry) error {
	err := writeFile(root, name, fs.FileMode(entry.Mode).Perm(), func(file io.Writer) error {
		for left := entry.Size; left > 0; {
			frame, err := r.conn.Read()
			switch {
			case err != nil:
				return errInterrupted
			case frame.Type != wire.TypeData || int64(len(frame.Payload)) > left:
				return cmp.Or(frame.Decode(wire.TypeReply, new(wire.Reply)), garbled("a file cut short"))
			}
			if _, err := file.Write(frame.Payload); err != nil {
				return err
			}
			left -= int64(len(frame.Payload))
			r.totals.Bytes += int64(len(frame.Payload))
			_ = r.conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: uint64(r.totals.Bytes)}})
		}
		return nil
	})
	if err == nil {
		r.totals.Files++
	}
	return err
}

func garbled(what string) error {
	return wire.Errorf(wire.CodeBadFrame, "the other side sent %s", what)
}
