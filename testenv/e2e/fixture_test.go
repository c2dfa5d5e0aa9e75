//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

// testTimeout ends a wait that would otherwise hang. No test depends on how long anything takes.
const testTimeout = 90 * time.Second

var builds string

func TestMain(m *testing.M) {
	var err error
	if builds, err = os.MkdirTemp("", "orca-e2e"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(builds)
	m.Run()
}

func build(version string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(builds, version, "orca-ctl")
		return path, laptop.Build(path, version)
	})
}

var program = build("test")

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is one host named gpu1, the model API that its providers talk to, and a user.
type world struct {
	*user
	api  *modelapi.Server
	host *sshhost.Host

	// endsLockedOut is set by a test that locks the user out of the host on purpose. Otherwise that fails the audit.
	endsLockedOut bool
}

// newWorld starts a container that has both providers. The test runs in parallel with others.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return worldWith(t, sshhost.Options{API: modelapi.Start(t)})
}

// bareWorld is newWorld with a cheaper host that has no providers.
func bareWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return worldWith(t, sshhost.Options{Kind: sshhost.Namespace})
}

func worldWith(t *testing.T, options sshhost.Options) *world {
	t.Helper()
	options.Name = "gpu1"
	if laptop.Race() {
		options.SSHDConfig = slices.Insert(options.SSHDConfig, 0, fmt.Sprintf("SetEnv %q", laptop.RaceVariable("/home/"+sshhost.User)))
	}
	host := sshhost.Start(t, options)
	failOnRaces(t, host.HomeOnDisk)
	w := &world{api: options.API, host: host, user: newUser(t, host)}
	t.Cleanup(w.audit)
	return w
}

// failOnRaces fails the test at its end if a race-built process has reported a race into home.
func failOnRaces(t *testing.T, home string) {
	if !laptop.Race() {
		return
	}
	t.Cleanup(func() {
		if reports := laptop.RaceReports(home); reports != "" {
			t.Errorf("the race detector reported:\n%s", reports)
		}
	})
}

// forProviders runs a test once for each real provider, each in a world of its own.
func forProviders(t *testing.T, test func(t *testing.T, w *world, provider string)) {
	t.Parallel()
	for _, provider := range []string{"claude", "codex"} {
		t.Run(provider, func(t *testing.T) { test(t, newWorld(t), provider) })
	}
}

// audit gives every test the same last checks: each journal is numbered
// without gaps, and stopping every session leaves no process on the host.
func (w *world) audit() {
	t := w.t
	if t.Failed() {
		logs, _ := w.host.Command("tail -n 30 .local/state/orca-ctl/sessions/*/holder.log").Output()
		own, _ := os.ReadFile(filepath.Join(w.State, "controller", "controller.log"))
		// These tell a process that hangs from one that a busy machine has starved.
		processes, _ := w.host.Command("ps -eo pid,ppid,stat,etime,time,wchan,comm; cat /proc/loadavg /proc/pressure/cpu /proc/pressure/io").Output()
		t.Logf("holders:\n%s\ncontroller:\n%s\nprocesses:\n%s", logs, own, processes)
		return
	}
	w.host.Relay.Heal()
	w.ok("shutdown")
	all := w.ok("ps", "--all", "--timeout", testTimeout.String(), "gpu1")
	if all.Hosts[0].Contact != "connected" {
		if !w.endsLockedOut {
			t.Errorf("the audit cannot reach the host; set endsLockedOut if that is meant: %+v", all.Hosts[0])
		}
		return
	}
	for _, session := range all.Sessions {
		if session.Verdict == wire.Unverifiable {
			t.Errorf("the audit cannot stop an unverifiable session: %+v", session)
			continue
		}
		if session.MovedTo == nil {
			w.ok("stop", session.ID)
		}
		if session.Route == wire.Structured {
			// The output of an earlier run in a terminal has no numbers of its own.
			wantUnbroken(t, slices.DeleteFunc(w.events(session.ID), func(event wire.Event) bool { return event.Terminal }))
		}
	}
	w.ok("shutdown")
	if t.Failed() {
		return
	}
	eventually(t, "the host to have no process of ours", func() (bool, any) {
		left := slices.DeleteFunc(must(w.host.Processes())(t), func(p sshhost.Process) bool { return strings.HasPrefix(p.Command, "sshd") })
		return len(left) == 0, left
	})
}

// wantUnbroken checks that events are a whole journal, each event once.
func wantUnbroken(t *testing.T, events []wire.Event) {
	t.Helper()
	for i, event := range events {
		if event.Seq != uint64(i+1) {
			t.Fatalf("event %d has number %d: %+v", i+1, event.Seq, event)
		}
	}
}

// eventually waits for a state outside orca-ctl that announces itself in no way.
func eventually(t *testing.T, what string, look func() (done bool, seen any)) {
	t.Helper()
	for deadline := time.Now().Add(testTimeout); ; time.Sleep(20 * time.Millisecond) {
		done, seen := look()
		if done {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s; last seen: %+v", what, seen)
		}
	}
}

// user is someone at a laptop of their own.
type user struct {
	*laptop.Laptop
	t *testing.T
}

func newUser(t *testing.T, hosts ...*sshhost.Host) *user {
	t.Helper()
	var stanzas []string
	for _, host := range hosts {
		stanzas = append(stanzas, host.Stanza())
	}
	u := &user{t: t, Laptop: must(laptop.New(t.TempDir(), must(program())(t), stanzas...))(t)}
	failOnRaces(t, u.Home)
	t.Cleanup(func() {
		_ = os.Remove(filepath.Join(u.State, "config.toml"))
		_ = u.Command("shutdown").Run()
	})
	return u
}

// ok runs a command that must succeed.
func (u *user) ok(args ...string) laptop.Result {
	u.t.Helper()
	return must(u.Must(args...))(u.t)
}

// fails runs a command that must fail with this exit code and error code.
func (u *user) fails(exit int, code wire.Code, args ...string) laptop.Outcome {
	u.t.Helper()
	outcome := must(u.JSON("", args...))(u.t)
	if outcome.OK || outcome.Exit != exit || outcome.Error.Code != code {
		u.t.Fatalf("orca-ctl %.200q: want exit %d and %s, got exit %d: %s%s", args, exit, code, outcome.Exit, outcome.Stdout, outcome.Stderr)
	}
	return outcome
}

// configure writes config.toml.
func (u *user) configure(text string) {
	u.t.Helper()
	check(u.t, os.WriteFile(filepath.Join(u.State, "config.toml"), []byte(text), 0o600))
}

// start starts a structured session on gpu1 that is named after its provider.
func (u *user) start(provider string, args ...string) wire.Session {
	u.t.Helper()
	return u.ok(append([]string{"run", "gpu1", "--structured", "--provider", provider, "--name", provider}, args...)...).Session
}

// wait waits for a condition of `orca-ctl wait`.
func (u *user) wait(session, condition string) wire.Session {
	u.t.Helper()
	return u.ok("wait", session, "--for", condition, "--timeout", testTimeout.String()).Session
}

// talk sends a prompt, and returns what was said in its turn.
func (u *user) talk(session, prompt string, args ...string) string {
	u.t.Helper()
	return u.ok(append([]string{"send", session, prompt, "--wait", "--timeout", testTimeout.String()}, args...)...).Text
}

// ps returns one session as `ps` shows it now.
func (u *user) ps(session wire.Session) wire.Session {
	u.t.Helper()
	all := u.ok("ps", "--all", "--timeout", testTimeout.String(), session.Host)
	at := slices.IndexFunc(all.Sessions, func(s wire.Session) bool { return s.ID == session.ID })
	if at < 0 {
		u.t.Fatalf("ps does not list %s: %+v", session.Name, all)
	}
	return all.Sessions[at]
}

func (u *user) events(args ...string) []wire.Event {
	u.t.Helper()
	return must(u.Events(args...))(u.t)
}

// terminal runs orca-ctl in a real terminal.
func (u *user) terminal(args ...string) *tmux.Terminal {
	u.t.Helper()
	return tmux.Start(u.t, tmux.Options{Argv: append([]string{u.Program}, args...), Env: u.Env, Dir: u.Home})
}

// controller is the pid of the user's background controller.
func (u *user) controller() int {
	u.t.Helper()
	want := strings.Join([]string{"", "controller", filepath.Join(u.State, "controller"), ""}, "\x00")
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline"))(u.t) {
		if args, _ := os.ReadFile(path); strings.HasSuffix(string(args), want) {
			return must(strconv.Atoi(filepath.Base(filepath.Dir(path))))(u.t)
		}
	}
	u.t.Fatal("no controller is running")
	return 0
}

// follower is a running `logs --follow`.
type follower struct {
	t      *testing.T
	lines  chan []byte
	events []wire.Event
}

func (u *user) follow(session string) *follower {
	u.t.Helper()
	cmd := u.Command("logs", session, "--follow", "--json")
	stdout := must(cmd.StdoutPipe())(u.t)
	check(u.t, cmd.Start())
	f := &follower{t: u.t, lines: make(chan []byte)}
	go func() {
		defer close(f.lines)
		for reader := bufio.NewReader(stdout); ; {
			line, err := reader.ReadBytes('\n')
			if err != nil {
				return
			}
			f.lines <- line
		}
	}()
	u.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		for range f.lines {
		}
		_ = cmd.Wait()
	})
	return f
}

// until reads on until done accepts the events so far.
func (f *follower) until(what string, done func([]wire.Event) bool) []wire.Event {
	f.t.Helper()
	for timeout := time.After(testTimeout); !done(f.events); {
		select {
		case line, open := <-f.lines:
			var event wire.Event
			if !open || json.Unmarshal(line, &event) != nil || event.Kind == "" {
				f.t.Fatalf("logs ended with %q before %s, after %+v", line, what, f.events)
			}
			f.events = append(f.events, event)
		case <-timeout:
			f.t.Fatalf("gave up waiting for %s, after %+v", what, f.events)
		}
	}
	return f.events
}

func (f *follower) untilSaid(text string) []wire.Event {
	f.t.Helper()
	return f.until(fmt.Sprintf("the text %q", text), func(events []wire.Event) bool { return strings.Contains(laptop.Said(events), text) })
}

func (f *follower) untilEvent(kind wire.Kind, state wire.State) []wire.Event {
	f.t.Helper()
	return f.until(fmt.Sprintf("a %s %s", state, kind), func(events []wire.Event) bool { return count(events, kind, state) > 0 })
}

// count counts the events of a kind and state.
func count(events []wire.Event, kind wire.Kind, state wire.State) (n int) {
	for _, event := range events {
		if event.Kind == kind && event.State == state {
			n++
		}
	}
	return n
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func wantText(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%s lacks %q: %s", what, part, got)
		}
	}
}
