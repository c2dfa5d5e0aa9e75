package move

import (
	"context"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	conversation = "11111111-1111-4111-8111-111111111111"
	other        = "22222222-2222-4222-8222-222222222222"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

// tree lists a folder's files as NAME=CONTENT, with ID for the conversation's id and without a backup's time.
func tree(t *testing.T, dir string) string {
	t.Helper()
	var files []string
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		if before, _, _ := strings.Cut(name, ".jsonl."); strings.HasSuffix(name, ".bak") {
			name = before + ".bak"
		}
		files = append(files, strings.ReplaceAll(name, conversation, "ID")+"="+string(content))
		return err
	}))
	return strings.Join(files, " ")
}

func newArrival(t *testing.T) registry.Arrival {
	t.Helper()
	arrival, err := registry.Registry(t.TempDir()).Arrival("0123456789abcdef")
	check(t, err)
	return arrival
}

// receive has a receiver take what send writes, and returns how many bytes that was.
func receive(t *testing.T, arrival registry.Arrival, send func(*wire.Conn, wire.Staged)) (int64, error) {
	t.Helper()
	receiver, err := NewReceiver(arrival, nil)
	check(t, err)
	defer receiver.Close()
	near, far := net.Pipe()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		send(wire.NewConn(far), receiver.Staged)
	}()
	counted := &countingConn{Conn: near}
	err = receiver.Receive(context.Background(), wire.NewConn(counted))
	near.Close()
	<-sent
	return counted.read, err
}

type countingConn struct {
	net.Conn
	read int64
}

func (c *countingConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.read += int64(n)
	return n, err
}

func TestLaterPassSendsOnlyWhatHasChanged(t *testing.T) {
	source, arrival := t.TempDir(), newArrival(t)
	pass := func(files map[string]string) int64 {
		t.Helper()
		write(t, source, files)
		paths := map[string]string{}
		for name := range files {
			paths[name] = filepath.Join(source, name)
		}
		size, err := receive(t, arrival, func(conn *wire.Conn, staged wire.Staged) {
			_ = Send(t.Context(), conn, Pass{Folder: registry.Folder(source), Record: new(registry.Record), Events: func(func([]byte, error) bool) {}, Files: paths, Staged: staged})
		})
		check(t, err)
		return size
	}
	long := strings.Repeat("x", 1<<20)
	pass(map[string]string{"grows": long, "rewritten": "before", "deleted": "gone"})
	size := pass(map[string]string{"grows": long + "more", "rewritten": "after that", "empty": ""})
	if got := strings.Replace(tree(t, arrival.Files()), long, "LONG", 1); got != "empty= grows=LONGmore rewritten=after that" || size > 1000 {
		t.Errorf("the second pass took %d bytes, and left %.200s", size, got)
	}
}

func TestSourceWritesNothingOutsideTheArrival(t *testing.T) {
	for _, entry := range []wire.Entry{{Path: "../outside"}, {Path: "a/../../outside"}, {Path: "/outside"}, {Path: ""}, {Path: "a", Offset: 5, Size: 5}, {Path: "a", Offset: -1}} {
		arrival := newArrival(t)
		_, err := receive(t, arrival, func(conn *wire.Conn, _ wire.Staged) {
			_ = conn.Send(wire.TypeEntry, entry)
			_ = conn.Send(wire.TypeEntry, wire.Entry{End: true})
		})
		if _, stat := os.Stat(filepath.Join(string(arrival), "outside")); wire.CodeOf(err) != wire.CodeBadFrame || stat == nil {
			t.Errorf("%+v: %v", entry, err)
		}
	}
}

func TestPassThatIsCutLeavesNoSessionToStart(t *testing.T) {
	arrival := newArrival(t)
	write(t, arrival.Files(), map[string]string{recordFile: "{}"})
	if _, err := receive(t, arrival, func(conn *wire.Conn, _ wire.Staged) { conn.Close() }); err != io.EOF { //nolint:errorlint // It is not wrapped.
		t.Fatal(err)
	}
	if got := tree(t, arrival.Files()); got != "" {
		t.Errorf("it has left %s", got)
	}
}

// install puts staged files under a root that has others, for a session in /work/app.
func install(t *testing.T, provider string, staged, existing map[string]string, conversations ...string) (root string, warnings []string) {
	t.Helper()
	arrival, root := newArrival(t), t.TempDir()
	write(t, filepath.Join(arrival.Files(), conversationDir), staged)
	write(t, root, existing)
	record := &registry.Record{Session: wire.Session{Provider: provider, Root: root, Cwd: "/work/app", Conversation: conversation}}
	warnings, err := (&Incoming{Record: record, arrival: arrival, conversations: append([]string{conversation}, conversations...)}).Install()
	check(t, err)
	return tree(t, root), warnings
}

func TestOnlyTheConversationsOwnFilesAreInstalled(t *testing.T) {
	row := `{"slug":"red-fox"}` + "\n" + `{"slug":"../CLAUDE"}`
	got, _ := install(t, "claude", map[string]string{
		"projects/-old/" + conversation + ".jsonl": row, "projects/-old/" + conversation + "/subagents/a.jsonl": "sub", "file-history/" + conversation + "/v1": "old", "plans/red-fox.md": "plan",
		"settings.json": "hook", ".credentials.json": "login", "CLAUDE.md": "rule", "plans/other.md": "x", "projects/-old/memory/MEMORY.md": "x", "projects/-old/" + other + ".jsonl": "x",
	}, nil)
	if want := "file-history/ID/v1=old plans/red-fox.md=plan projects/-work-app/ID/subagents/a.jsonl=sub projects/-work-app/ID.jsonl=" + row; got != want {
		t.Errorf("claude: got %s, want %s", got, want)
	}
	const day = "sessions/2026/01/02/rollout-2026-01-02T03-04-05-"
	got, _ = install(t, "codex", map[string]string{day + conversation + ".jsonl": "{}", day + other + ".jsonl": "{}", "config.toml": "x", "auth.json": "x", "state_5.sqlite": "x"}, nil)
	if want := day + "ID.jsonl={}"; got != want {
		t.Errorf("codex: got %s, want %s", got, want)
	}
}

func TestConversationThatComesBackDestroysNoCopy(t *testing.T) {
	own, parent := "projects/-home/"+conversation+".jsonl", "projects/-home/"+other+".jsonl"
	staged := map[string]string{"projects/-away/" + conversation + ".jsonl": "one two", "projects/-away/" + other + ".jsonl": "parent"}
	got, warnings := install(t, "claude", staged, map[string]string{own: "one", parent: "parent, which went on"}, other)
	if want := parent + "=parent, which went on projects/-work-app/ID.jsonl=one two"; got != want || len(warnings) > 0 {
		t.Errorf("over a stale copy: got %s, %q, want %s", got, warnings, want)
	}
	got, warnings = install(t, "claude", staged, map[string]string{own: "one by hand"})
	if want := "projects/-home/ID.bak=one by hand projects/-work-app/ID.jsonl=one two"; got != want || len(warnings) != 1 {
		t.Errorf("over a copy that went on: got %s, %q, want %s", got, warnings, want)
	}
}
