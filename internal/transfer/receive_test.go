package transfer

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// stream is one side's recorded frames.
type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

// framesOf is what a sender of these entries says, with each file's content.
func framesOf(entries ...wire.Entry) []byte {
	var said bytes.Buffer
	conn := wire.NewConn(stream{Writer: &said})
	for _, entry := range append(entries, wire.Entry{End: true}) {
		_ = conn.Send(wire.TypeEntry, entry)
		if entry.Size > 0 {
			_ = conn.Write(wire.TypeData, bytes.Repeat([]byte("x"), int(entry.Size)))
		}
	}
	return said.Bytes()
}

// receiveBesideOthers takes a copy as box/into/copy, and fails the test if anything else in box changes, or a scratch file stays.
func receiveBesideOthers(t *testing.T, box string, frames []byte) error {
	t.Helper()
	into := filepath.Join(box, "into")
	if err := os.Mkdir(into, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(into, "mine"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, refusal := Receive(wire.NewConn(stream{bytes.NewReader(frames), io.Discard}), Destination{Path: into, Name: "copy"})
	_ = filepath.WalkDir(box, func(path string, _ fs.DirEntry, _ error) error {
		name := filepath.ToSlash(strings.TrimPrefix(path, box)) + "/"
		expected := name == "/" || name == "/into/" || name == "/into/mine/" || strings.HasPrefix(name, "/into/copy/")
		if !expected || strings.Contains(name, "/.orca-ctl-") && !bytes.Contains(frames, []byte(".orca-ctl-")) {
			t.Errorf("the copy left %s", name)
		}
		return nil
	})
	if mine, _ := os.ReadFile(filepath.Join(into, "mine")); string(mine) != "mine" {
		t.Errorf("a file beside the copy now holds %q", mine)
	}
	return refusal
}

var top = wire.Entry{Path: ".", Name: "../named", Folder: true}

func fileAt(path string) wire.Entry { return wire.Entry{Path: path, Size: 3, Mode: 0o600} }

func TestPathsOutsideTheFolderAreRefused(t *testing.T) {
	for name, entries := range map[string]func(box string) []wire.Entry{
		"parent":               func(string) []wire.Entry { return []wire.Entry{fileAt("../mine")} },
		"absolute":             func(box string) []wire.Entry { return []wire.Entry{fileAt(box + "/planted")} },
		"through a link":       func(string) []wire.Entry { return []wire.Entry{{Path: "up", Link: ".."}, fileAt("up/mine")} },
		"onto a link":          func(string) []wire.Entry { return []wire.Entry{{Path: "up", Link: "../mine"}, fileAt("up")} },
		"onto a dangling link": func(string) []wire.Entry { return []wire.Entry{{Path: "up", Link: "../new"}, fileAt("up")} },
		"folder in a link": func(box string) []wire.Entry {
			return []wire.Entry{{Path: "up", Link: box}, {Path: "up/new", Folder: true}}
		},
		"the folder itself": func(string) []wire.Entry { return []wire.Entry{{Path: ".", Link: ".."}, fileAt("mine")} },
	} {
		t.Run(name, func(t *testing.T) {
			box := t.TempDir()
			if receiveBesideOthers(t, box, framesOf(append([]wire.Entry{top}, entries(box)...)...)) == nil {
				t.Error("the copy was taken")
			}
		})
	}
}

func TestOnlyAWholeCopySucceeds(t *testing.T) {
	frames := framesOf(top, wire.Entry{Path: "link", Link: "../mine"}, fileAt("file"))
	for end := range len(frames) + 1 {
		box := t.TempDir()
		if err := receiveBesideOthers(t, box, frames[:end]); (err == nil) != (end == len(frames)) {
			t.Errorf("%d of %d bytes gave %v", end, len(frames), err)
		}
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(framesOf(fileAt("../mine")))
	f.Add(framesOf(top, wire.Entry{Path: "a/b", Folder: true}, wire.Entry{Path: "a/up", Link: "../.."}, fileAt("a/b/c"), fileAt("a/up/mine")))
	f.Fuzz(func(t *testing.T, frames []byte) { _ = receiveBesideOthers(t, t.TempDir(), frames) })
}
