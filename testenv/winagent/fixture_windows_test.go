package winagent

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// sshdLimits are those of the job in which Windows' sshd runs a command.
	sshdLimits = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	// testTimeout only turns a hang into a failure.
	testTimeout = 2 * time.Minute
)

// host is a fresh home, with a scripted claude that npm has installed.
type host struct {
	*testing.T
	agent, home, state string
	env                []string
	limits             uint32

	link  *link.Link
	hello wire.Hello
	// hangUp kills the gateway's job, as sshd does at the end of a channel.
	hangUp func()
}

func folder() string { return must(os.MkdirTemp(scratch, "")) }

func newHost(t *testing.T) *host {
	home := folder()
	npm := filepath.Join(home, "npm (x86) & co")
	install(npm, "claude")
	h := &host{T: t, agent: agent, home: home, state: filepath.Join(home, "state"), limits: sshdLimits}
	h.env = []string{"UserProfile=" + home, "Path=" + npm + ";" + filepath.Dir(node) + ";" + must(windows.GetSystemDirectory()), "TMP=" + home}
	t.Cleanup(func() {
		if h.hangUp != nil {
			_, _ = h.try(wire.Call{Op: wire.OpUninstall, Force: true})
			h.hangUp()
		}
	})
	return h
}

type pipe struct {
	io.Reader
	io.WriteCloser
}

func (h *host) connect() *host {
	h.Helper()
	cmd := exec.Command(h.agent, "serve", h.state)
	cmd.Env, cmd.Dir = h.env, h.home
	stream := pipe{must(cmd.StdoutPipe()), must(cmd.StdinPipe())}
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	check(cmd.Start())
	job := must(windows.CreateJobObject(nil, nil))
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = h.limits
	must(windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))))
	check(cmd.Process.WithHandle(func(process uintptr) {
		check(windows.AssignProcessToJobObject(job, windows.Handle(process)))
		_, _, _ = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(process)
	}))
	marker := make([]byte, len(wire.Marker))
	if _, err := io.ReadFull(stream, marker); string(marker) != wire.Marker {
		h.Fatalf("the agent began with %q, %v", marker, err)
	}
	var err error
	if h.link, h.hello, err = link.Join(stream, link.Wide); err != nil {
		h.Fatal(err)
	}
	h.hangUp = func() {
		check(windows.CloseHandle(job))
		_ = cmd.Wait()
		h.link.Close()
		h.hangUp = nil
	}
	return h
}

func (h *host) open(call wire.Call) *wire.Conn {
	h.Helper()
	if call.Op.Changes() || call.Op == wire.OpRemove {
		call.ID = rand.Text()
	}
	call.Caller.Capabilities = wire.Capabilities()
	conn, err := h.link.Open()
	if err == nil {
		err = conn.Send(wire.TypeCall, call)
	}
	if err != nil {
		h.Fatal(err)
	}
	time.AfterFunc(testTimeout, func() { conn.Close() })
	return conn
}

func (h *host) try(call wire.Call) (reply wire.Reply, err error) {
	h.Helper()
	conn := h.open(call)
	defer conn.Close()
	err = conn.Receive(wire.TypeReply, &reply)
	return reply, err
}

func (h *host) ask(call wire.Call) wire.Reply {
	h.Helper()
	reply, err := h.try(call)
	if err != nil {
		h.Fatalf("%s: %v", call.Op, err)
	}
	return reply
}

func chat(provider string) wire.Call {
	return wire.Call{Op: wire.OpStart, Start: &wire.Start{Provider: provider}, Launch: &wire.Launch{Route: wire.Structured}}
}

func terminal(command ...string) wire.Call {
	return wire.Call{
		Op: wire.OpStart, Start: &wire.Start{Provider: wire.ProviderTerminal, Command: command},
		Launch: &wire.Launch{Route: wire.Terminal, Terminal: wire.TerminalSetup{Size: wire.Size{Cols: 91, Rows: 20}}},
	}
}

func (h *host) on(session *wire.Session, op wire.Op) *wire.Session {
	h.Helper()
	return h.ask(wire.Call{Op: op, Session: session.ID}).Session
}

// follow returns the events after a cursor, up to the one that is the last.
func (h *host) follow(session *wire.Session, after wire.Cursor, last func(wire.Event) bool) (events []wire.Event) {
	h.Helper()
	conn := h.open(wire.Call{Op: wire.OpRead, Session: session.ID, Read: &wire.Read{After: after, Follow: true}})
	defer conn.Close()
	for {
		frame, err := conn.Read()
		if err != nil {
			h.Fatalf("%v, after %+v", err, events)
		}
		for line := range bytes.Lines(frame.Payload) {
			var event wire.Event
			if frame.Type == wire.TypeEvents && json.Unmarshal(line, &event) == nil {
				if events = append(events, event); last(event) {
					return events
				}
			}
		}
	}
}

func said(events []wire.Event) (text string) {
	for _, event := range events {
		if event.Kind == wire.KindText {
			text += event.Text
		}
	}
	return text
}

// turn sends a prompt, and gives the answer.
func (h *host) turn(session *wire.Session, prompt string) string {
	h.Helper()
	before := h.on(session, wire.OpShow).Cursor
	h.ask(wire.Call{Op: wire.OpPrompt, Session: session.ID, Prompt: &wire.Prompt{Text: prompt}})
	return said(h.follow(session, before, func(e wire.Event) bool { return e.Kind == wire.KindTurn && e.State != wire.StateStarted }))
}

// watch waits until the gateway, unasked, tells of a state that fits. act comes after the snapshot.
func (h *host) watch(session *wire.Session, act func(), fits func(wire.Session) bool) (found wire.Session) {
	h.Helper()
	conn := h.open(wire.Call{Op: wire.OpWatch})
	defer conn.Close()
	for {
		var update wire.Update
		if err := conn.Receive(wire.TypeUpdate, &update); err != nil {
			h.Fatalf("%v; the session was last %+v", err, found)
		}
		if at := slices.IndexFunc(update.Sessions, func(s wire.Session) bool { return s.ID == session.ID }); at >= 0 {
			if found = update.Sessions[at]; fits(found) {
				return found
			}
		}
		if update.Snapshot && act != nil {
			act()
		}
	}
}

func exited(s wire.Session) bool { return s.Verdict == wire.Exited }

// until is for what announces no change.
func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came: %s", what)
		}
	}
}

// renamed reads a file that comes by a rename, during which it has its name and cannot be opened.
func renamed(t *testing.T, path string) string {
	t.Helper()
	var content []byte
	until(t, path, func() bool {
		var err error
		content, err = os.ReadFile(path)
		return err == nil
	})
	return string(content)
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return os.IsNotExist(err)
}

// process is a handle, so it names one process for good.
type process windows.Handle

func hold(t *testing.T, pid int) process {
	t.Helper()
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil || process(handle).ended(0) {
		t.Fatalf("pid %d does not run: %v", pid, err)
	}
	t.Cleanup(func() {
		process(handle).kill()
		_ = windows.CloseHandle(handle)
	})
	return process(handle)
}

func pid(text string) int { return must(strconv.Atoi(strings.TrimSpace(text))) }

func (p process) ended(within time.Duration) bool {
	return must(windows.WaitForSingleObject(windows.Handle(p), uint32(within.Milliseconds()))) == windows.WAIT_OBJECT_0
}

func (p process) kill() {
	_ = windows.TerminateProcess(windows.Handle(p), 1)
	p.ended(testTimeout)
}
