//go:build unix

package carry

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// tester is what a plain test and a property test have in common.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
	Context() context.Context
}

// machine is a home folder with a state folder and the real git.
type machine struct {
	Host
	t   tester
	env []string
	// live is the folder of a running session, if any.
	live string
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func want[T comparable](t tester, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got\n%v\nwant\n%v", what, got, wanted)
	}
}

func wantRefusal(t tester, err error, code wire.Code, parts ...string) {
	t.Helper()
	if wire.CodeOf(err) != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Fatalf("want %s with %q, got %v", code, parts, err)
	}
}

func newMachine(t tester) *machine {
	t.Helper()
	root, err := os.MkdirTemp("", "carry")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	check(t, err)
	program, err := exec.LookPath("git")
	check(t, err)
	m := &machine{t: t, Host: Host{Home: root + "/home", Registry: registry.Registry(root + "/state"), Known: func() []string { return nil }}}
	m.env = []string{"HOME=" + m.Home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	m.Git = func() (git.Git, error) {
		return git.Git{Program: proc.Program{Path: program, Args: []string{"git"}, Env: m.env}}, nil
	}
	m.CheckUnused = func(path, _ string) error {
		if path == filepath.Join(m.Home, m.live) {
			return wire.Errorf(wire.CodeSessionLive, "%s is in use by fix (live)", path)
		}
		return nil
	}
	m.ID, err = m.Registry.Open()
	check(t, err)
	check(t, os.Mkdir(m.Home, 0o700))
	check(t, os.WriteFile(m.Home+"/.gitconfig", []byte("[user]\nname=Dev\nemail=dev@example.com\n[init]\ndefaultBranch=main\n[core]\nfsync=none\n"), 0o600))
	return m
}

// newPair returns a laptop with the repository app, and an empty host.
func newPair(t tester) (laptop, host *machine) {
	t.Helper()
	laptop = newMachine(t)
	laptop.sh(".", `git init -q app; cd app; mkdir src; seq 50 >src/code; echo 1 >one; echo 2 >two; printf '.env\n*.log\n' >.gitignore; git add .; git commit -qm first`)
	return laptop, newMachine(t)
}

func (m *machine) sh(dir, script string) string {
	m.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = filepath.Join(m.Home, dir), append(m.env, "GIT_OPTIONAL_LOCKS=0")
	output, err := cmd.CombinedOutput()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// files describes all below a folder. Unless exact, it leaves out .git, folders, and the modes that git does not keep.
func (m *machine) files(dir string, exact bool) string {
	var text strings.Builder
	top := filepath.Join(m.Home, dir)
	check(m.t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, top)
		if !exact && (name == "/.git" || strings.HasPrefix(name, "/.git/") || entry.IsDir()) {
			return nil
		}
		info, _ := entry.Info()
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			bytes, _ := os.ReadFile(path)
			content = string(bytes)
		}
		if fmt.Fprintf(&text, "%q %v %q\n", name, info.Mode()&(fs.ModeType|0o100), content); exact {
			fmt.Fprintln(&text, info.Mode(), info.ModTime())
		}
		return nil
	}))
	return text.String()
}

// state describes a checkout as git and the file system show it.
func (m *machine) state(dir string) string {
	m.t.Helper()
	// An entry that is only intended keeps the mode that its file once had, which git never uses. The status has the modes that count.
	return m.sh(dir, `git status --porcelain=v2 --branch -uall --no-renames | grep -v '^# branch.[ua]'
		git ls-files -v --stage | sed 's/ [0-7]* e69de29b/ empty /'; git rev-parse -q --verify MERGE_HEAD || true`) + "\n" + m.files(dir, false)
}

// trip is one carry, with the test as its controller.
type trip struct {
	wire.Carry
	from, to string
	id       string
	// tamper changes the offer on its way, and cutAfter ends the streams at the data frame with this number.
	tamper   func(*wire.Offer)
	cutAfter int
}

type outcome struct {
	*wire.Reply
	// dir is the workspace, relative to the target's home.
	dir   string
	want  wire.Want
	bytes int
}

func (m *machine) carry(to *machine, request trip) (result outcome, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	open := func(serve func(*wire.Conn) (*wire.Reply, error)) *wire.Conn {
		near, far := net.Pipe()
		running.Go(func() {
			conn := wire.NewConn(far)
			defer conn.Close()
			if reply, err := serve(conn); err != nil {
				_ = conn.Send(wire.TypeReply, wire.Reply{Error: wire.ErrorOf(err)})
			} else if reply != nil {
				_ = conn.Send(wire.TypeReply, reply)
			}
		})
		return wire.NewConn(near)
	}
	if request.from == "" {
		request.from = "app"
	}
	if request.to != "" {
		request.to = filepath.Join(to.Home, request.to)
	}
	source := open(func(conn *wire.Conn) (*wire.Reply, error) {
		return nil, m.Send(m.t.Context(), conn, filepath.Join(m.Home, request.from), &request.Carry)
	})
	defer source.Close()
	var offered, reply wire.Reply
	if err := source.Receive(wire.TypeReply, &offered); err != nil {
		return result, err
	}
	call := request.Carry
	if call.Offer = offered.Offer; request.tamper != nil {
		request.tamper(call.Offer)
	}
	target := open(func(conn *wire.Conn) (*wire.Reply, error) {
		return to.Receive(m.t.Context(), conn, request.id, request.to, &call)
	})
	defer target.Close()
	if err = target.Receive(wire.TypeReply, &reply); err == nil && reply.Made == nil {
		result.want = *reply.Want
		check(m.t, source.Send(wire.TypeReply, reply))
		reply, result.bytes, err = relay(source, target, request.cutAfter)
	}
	if err == nil {
		reply.Warnings = append(reply.Warnings, offered.Warnings...)
		result.Reply, result.dir = &reply, strings.TrimPrefix(reply.Made.Workspace.Path, to.Home+"/")
	}
	return result, err
}

func relay(source, target *wire.Conn, cutAfter int) (reply wire.Reply, bytes int, err error) {
	var sourceErr error
	var sending sync.WaitGroup
	sending.Go(func() {
		defer target.Close()
		for frames := 1; frames != cutAfter; frames++ {
			frame, err := source.Read()
			if err == nil && frame.Type != wire.TypeData {
				sourceErr = frame.Decode(wire.TypeData, nil)
			}
			if err != nil || sourceErr != nil {
				return
			}
			bytes += len(frame.Payload)
			_ = target.Write(frame.Type, frame.Payload)
		}
	})
	frame, err := target.Read()
	for ; err == nil && frame.Type == wire.TypeControl; frame, err = target.Read() {
		_ = source.Write(frame.Type, frame.Payload)
	}
	source.Close()
	target.Close()
	if sending.Wait(); sourceErr != nil {
		return reply, bytes, sourceErr
	} else if err != nil {
		return reply, bytes, err
	}
	return reply, bytes, frame.Decode(wire.TypeReply, &reply)
}

// must carries, and fails the test on a refusal.
func (m *machine) must(to *machine, request trip) outcome {
	m.t.Helper()
	result, err := m.carry(to, request)
	check(m.t, err)
	return result
}

// mirror carries, and checks that both ends are then the same.
func (m *machine) mirror(to *machine, request trip) outcome {
	m.t.Helper()
	result := m.must(to, request)
	if request.from == "" {
		request.from = "app"
	}
	want(m.t, "the carried state", to.state(result.dir), m.state(request.from))
	return result
}

// refused carries, and checks that this fails with the target's checkout of app as it was.
func (m *machine) refused(to *machine, request trip, code wire.Code, parts ...string) {
	m.t.Helper()
	before := to.state("app")
	_, err := m.carry(to, request)
	wantRefusal(m.t, err, code, parts...)
	want(m.t, "the target after a refusal", to.state("app"), before)
}

func (o outcome) warned(part string) bool {
	text, _ := json.Marshal(o.Warnings)
	return strings.Contains(string(text), part)
}

var moving = trip{Carry: wire.Carry{Move: true}}

func (t trip) fromDir(dir string) trip {
	t.from = dir
	return t
}
