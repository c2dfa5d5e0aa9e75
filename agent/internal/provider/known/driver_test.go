//go:build unix

package known_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// testTimeout bounds a wait for a provider on a busy machine.
const testTimeout = time.Minute

var (
	native = []string{"claude", "codex"}
	every  = []string{"claude", "codex", "opencode"}
)

// host is a fresh home in which a real provider talks to a scripted model API.
type host struct {
	*testing.T
	provider.Provider
	name          string
	api           *modelapi.Server
	faults        *faults
	program, home string
	cwd, root     string
	env           []string
	prompts       int
}

// conform runs a test on each of the providers, all in parallel.
func conform(t *testing.T, names []string, test func(h *host)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := &host{T: t, name: name, api: modelapi.Start(t)}
			var err error
			h.cwd, err = filepath.EvalSymlinks(t.TempDir())
			h.must(err)
			h.Provider, err = known.Lookup(name, wire.Program{})
			h.must(err)
			h.faults = newFaults(t, h.api.URL)
			h.home, h.env = providers.Env(t, h.faults.URL, h.cwd)
			h.program, h.root = filepath.Join(providers.Bin(t), name), filepath.Join(h.home, h.DefaultRoot)
			if name == "opencode" {
				h.program, h.env = providers.OpenCode(t), append(h.env, providers.OpenCodeEnv(h.faults.URL)...)
			}
			if name == "gemini" {
				program, env := providers.Gemini(t, h.home, h.api.URL)
				h.program, h.env = program, append(h.env, env...)
			}
			test(h)
		})
	}
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) exists(name string) bool {
	_, err := os.Stat(filepath.Join(h.cwd, name))
	return err == nil
}

// pick returns the value for this provider, from values in the order of every.
func pick[T any](h *host, values ...T) T { return values[slices.Index(every, h.name)] }

func (h *host) shell(command string) modelapi.Step {
	if h.name == "opencode" {
		return modelapi.Tool("bash", fmt.Sprintf(`{"command":%q,"description":"a command"}`, command))
	}
	return modelapi.Shell(command)
}

// modelReceived reports whether the model's latest request holds text.
func (h *host) modelReceived(text string) bool {
	requests := slices.DeleteFunc(h.api.Requests(), func(r modelapi.Request) bool { return r.Side })
	return len(requests) > 0 && strings.Contains(string(requests[len(requests)-1].Body), text)
}

// run stands in for a holder.
type run struct {
	*host
	*ledger
	adapter provider.Adapter
	process *exec.Cmd
	stdin   io.WriteCloser
	lines   chan []byte
	seen    [][]byte
	// mark is the index of the first event since the last prompt.
	mark int
}

func (h *host) start(mode wire.Permissions) *run {
	h.Helper()
	return h.open(provider.Spec{Options: wire.Options{Permissions: mode}})
}

func (h *host) open(spec provider.Spec) *run {
	h.Helper()
	r := h.launch(spec)
	h.must(r.failure)
	return r
}

// launch returns once the handshake has ended, well or not.
func (h *host) launch(spec provider.Spec) *run {
	h.Helper()
	r := &run{host: h, ledger: &ledger{t: h.T}, lines: make(chan []byte, 1000)}
	spec.Cwd, spec.Root, spec.Env = h.cwd, h.root, h.env
	var err error
	r.adapter, err = h.Open(spec, r.ledger)
	h.must(err)
	args, env := r.adapter.Command()
	r.process = exec.Command(h.program, args...)
	r.process.Dir, r.process.Env = h.cwd, slices.Concat(h.env, env)
	r.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, err := os.CreateTemp(h.home, "stderr")
	h.must(err)
	defer stderr.Close()
	r.process.Stderr = stderr
	r.stdin, err = r.process.StdinPipe()
	h.must(err)
	stdout, err := r.process.StdoutPipe()
	h.must(err)
	h.must(r.process.Start())
	go func() {
		defer close(r.lines)
		lines := bufio.NewScanner(stdout)
		for lines.Buffer(nil, 64<<20); lines.Scan(); {
			r.lines <- slices.Clone(lines.Bytes())
		}
	}()
	h.Cleanup(func() {
		r.kill()
		if raw, ok := r.find(0, is(wire.KindRaw)); ok {
			h.Errorf("a line of the pinned version was not understood: %.500s", raw.Text)
		}
		if h.Failed() {
			r.dump(stderr.Name())
		}
	})
	r.adapter.Start()
	r.until("the handshake", func() bool { return r.ready || r.failure != nil })
	return r
}

func (r *run) dump(stderr string) {
	var out strings.Builder
	for _, e := range r.events {
		data, _ := json.Marshal(e)
		_, rest, _ := strings.Cut(string(data), `"kind":`)
		fmt.Fprintf(&out, "%.300s\n", rest)
	}
	for _, line := range r.seen[max(0, len(r.seen)-8):] {
		fmt.Fprintf(&out, "< %.400s\n", line)
	}
	said, _ := os.ReadFile(stderr)
	r.Logf("%d model calls; events, last lines and stderr:\n%s%.1000s", len(r.api.Requests()), out.String(), said)
	logs, _ := filepath.Glob(filepath.Join(r.home, ".local/share/opencode/log/*"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		r.Logf("%s ends:\n%s", path, text[max(0, len(text)-4000):])
	}
}

func (r *run) kill() {
	if r.process.ProcessState == nil {
		_ = syscall.Kill(-r.process.Process.Pid, syscall.SIGKILL)
		_ = r.process.Wait()
		for range r.lines {
		}
	}
}

// stop lets the provider write its transcript and exit.
func (r *run) stop() {
	r.Helper()
	r.must(r.stdin.Close())
	for timeout, open := time.After(testTimeout), true; open; {
		select {
		case _, open = <-r.lines:
		case <-timeout:
			r.Fatal("the provider did not exit")
		}
	}
	r.kill()
}

func (r *run) until(what string, done func() bool) {
	r.Helper()
	timeout := time.After(testTimeout)
	for {
		for _, line := range r.written {
			_, _ = r.stdin.Write(append(line, '\n'))
		}
		if r.written = nil; done() {
			return
		}
		select {
		case line, open := <-r.lines:
			if !open {
				r.Fatalf("the provider exited before %s", what)
			}
			r.seen = append(r.seen, line)
			r.adapter.Handle(line)
		case <-timeout:
			r.Fatalf("no sign of %s", what)
		}
	}
}

// await returns the first event since the last prompt that matches.
func (r *run) await(what string, match func(wire.Event) bool) (e wire.Event) {
	r.Helper()
	r.until(what, func() (ok bool) { e, ok = r.find(r.mark, match); return ok })
	return e
}

// want is await for what must have come already.
func (r *run) want(what string, match func(wire.Event) bool) wire.Event {
	r.Helper()
	e, ok := r.find(r.mark, match)
	if !ok {
		r.Fatalf("no sign of %s", what)
	}
	return e
}

func key(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

func (r *run) send(prompt wire.Prompt) provider.Prompt {
	r.Helper()
	r.must(r.adapter.CheckPrompt(prompt))
	r.prompts++
	p := provider.Prompt{ID: fmt.Sprint("p", r.prompts), Key: key(r.prompts), Prompt: prompt}
	if !prompt.Steer {
		r.mark = len(r.events)
	}
	r.adapter.Prompt(p)
	return p
}

// play sends a prompt to which the model replies with steps.
func (r *run) play(steps ...modelapi.Step) provider.Prompt {
	r.Helper()
	text := fmt.Sprintf("scene %d.", r.prompts+1)
	r.api.On(text, steps...)
	return r.send(wire.Prompt{Text: text})
}

// end waits for the prompt's turn to end in a state, without a request on the way.
func (r *run) end(p provider.Prompt, state wire.State) wire.Event {
	r.Helper()
	from := len(r.events)
	r.until("the end of the turn", func() bool {
		if asked, ok := r.find(from, is(wire.KindRequest)); ok {
			r.Fatalf("unexpected request: %+v", asked.Request)
		}
		_, ok := r.find(r.mark, unblocksNext(p.ID))
		return ok
	})
	e := r.want("the end of the turn", unblocksNext(p.ID))
	if e.State != state {
		r.Fatalf("%q was %s (%s), want %s", p.Text, e.State, e.Reason, state)
	}
	return e
}

func (r *run) say(text string) provider.Prompt {
	r.Helper()
	p := r.send(wire.Prompt{Text: text})
	r.end(p, wire.StateCompleted)
	return p
}

// withheld reports whether Codex has told nothing of a command's output. It misses what a command prints
// before it has begun to listen, which on a busy machine may be everything.
func (r *run) withheld(output string) bool {
	return r.name == "codex" && !slices.ContainsFunc(r.seen, func(line []byte) bool { return bytes.Contains(line, []byte(output)) })
}

func (r *run) text() string { return joined(r.events[r.mark:], wire.KindText) }

// request waits for the next request.
func (r *run) request() (id string, asked wire.Request) {
	r.Helper()
	from := len(r.events)
	var e wire.Event
	r.until("a request", func() (ok bool) {
		if _, ended := r.find(from, is(wire.KindTurn, wire.StateCompleted, wire.StateFailed)); ended {
			r.Fatal("the turn ended without a request")
		}
		e, ok = r.find(from, is(wire.KindRequest))
		return ok
	})
	return e.ID, *e.Request
}

// answer decides the next request, by default with an approval.
func (r *run) answer(answer wire.Answer) wire.Request {
	r.Helper()
	id, asked := r.request()
	answer.Request, answer.State = id, cmp.Or(answer.State, wire.StateApproved)
	r.adapter.Answer(answer)
	return asked
}

func (r *run) set(options wire.Options) (err error) {
	r.Helper()
	done := false
	r.adapter.Set(options, func(refusal error) { done, err = true, refusal })
	r.until("the outcome of Set", func() bool { return done })
	return err
}
