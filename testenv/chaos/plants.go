//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// huntRounds is how many seeds a planted bug has to show itself in.
	huntRounds = 5
	// huntTimeout is short, since a planted bug may well keep a round from ending.
	huntTimeout = 30 * time.Second
)

// A Plant is a bug to put into a copy of the product, and the rule that must catch it.
type Plant struct {
	Name string
	Rule Rule
	// faults names the faults that expose the bug.
	faults []string
	edits  []edit
}

// An edit replaces a text that a file has exactly once. In its replacement, … stands for that text.
type edit struct{ file, old, replacement string }

// Plants returns at least one planted bug for each rule of the promises.
func Plants() []Plant {
	const (
		holder = "agent/internal/holder/"
		doubt  = "h.setDelivery(prompt.ID, wire.StateUnknown,"
		orphan = "h.run = &run{orphan: true"
		reopen = "r.at = after\n"
		commit = "batch := h.batch\n"
	)
	links := []string{"link cut", "kill gateway"}
	return []Plant{
		{"a prompt of unknown delivery is sent again", Twice, []string{"prompt-written", "kill provider"}, []edit{
			{holder + "prompts.go", doubt, "for i, p := range h.state.Prompts {\nh.state.Prompts[i].Left = p.Left && p.ID != prompt.ID\n}\nh.setDelivery(prompt.ID, wire.StateQueued,"},
		}},
		{"a prompt's id is not looked up", Twice, []string{"call-answered", "replies"}, []edit{
			{holder + "admit.go", "case found:", "case found && call.Op != wire.OpPrompt:"},
		}},
		{"a prompt that has left counts as accepted", Lost, []string{"prompt-marked"}, []edit{
			{holder + "prompts.go", doubt, "h.setDelivery(prompt.ID, wire.StateAccepted,"},
		}},
		{"a new holder forgets the queue", Lost, []string{"kill holder", "power cut"}, []edit{
			{holder + "recover.go", orphan, "h.state.Prompts = nil\n…"},
		}},
		{"a prompt without a receipt counts as rejected", FalseRefusal, []string{"prompt-written"}, []edit{
			{holder + "prompts.go", doubt, "h.setDelivery(prompt.ID, wire.StateRejected,"},
		}},
		{"a lost link counts as an exit", FalseExited, []string{"link cut"}, []edit{
			{"controller/internal/daemon/view.go", "session.Verdict = wire.Unverifiable\n", "session.Verdict = wire.Exited\n"},
		}},
		{"a process outlasts a reboot", FalseLive, []string{"power cut"}, []edit{
			{"agent/internal/registry/verdict.go", `wire.Exited, fmt.Sprintf("the host has rebooted`, `wire.Live, fmt.Sprintf("the host has rebooted`},
		}},
		{"a killed holder's provider is taken for gone", TwoProviders, []string{"kill holder"}, []edit{
			{holder + "recover.go", "if session.Verdict == wire.Exited {", "if h.run.sweep = false; true {"},
			{"agent/internal/gateway/start.go", "if found {", "if found && false {"},
		}},
		{"a start falls back to another host", WrongHost, []string{"link cut", "start-planned"}, []edit{
			{"controller/internal/daemon/call.go", "conn, err := r.awaitLink(c, target.Host)\n",
				"…if err != nil && call.Op == wire.OpStart && target.Host == \"north\" {\nc.Target.Host = \"south\"\nreturn f.call(c)\n}\n"},
		}},
		{"a reader that comes back skips an event", Missing, links, []edit{
			{holder + "read.go", reopen, "…r.at.Seq = min(r.at.Seq+1, end.Seq)\n"},
		}},
		{"a reader that comes back gets an event again", Repeated, links, []edit{
			{holder + "read.go", reopen, "…r.at.Seq = max(r.at.Seq, 1) - 1\n"},
		}},
		{"text is dropped before it is numbered", Missing, links, []edit{
			{holder + "flush.go", commit, "…if n := len(batch.Events); n > 1 && batch.Events[n-1].Kind == wire.KindText {\nbatch.Events = batch.Events[:n-1]\n}\n"},
		}},
		{"text is swapped before it is numbered", Reordered, []string{"freeze", "full disk"}, []edit{
			{holder + "flush.go", "h.batch.Events = appendFitted(h.batch.Events, event)\n",
				"…if e, n := h.batch.Events, len(h.batch.Events); n > 1 && e[n-1].Kind == wire.KindText && e[n-2].Kind == wire.KindText {\ne[n-1], e[n-2] = e[n-2], e[n-1]\n}\n"},
		}},
		{"a journal is not synced", Broken, []string{"power cut"}, []edit{
			{"internal/boltfile/boltfile.go", "&bolt.Options{Timeout: lockTimeout,", "… NoSync: true,"},
		}},
		{"a worktree with unsaved work is removed", LostWork, []string{"link cut", "worktree errand"}, []edit{
			{"agent/internal/git/remove.go", `how.keepBranch); lost != "" {`, `how.keepBranch); lost == "-" {`},
		}},
		{"a new worktree is not synced", HalfMade, []string{"power cut", "worktree errand"}, []edit{
			{"internal/disk/flush_linux.go", "unix.Syncfs(int(file.Fd()))", "unix.Access(path, 0)"},
		}},
		{"a user's hold lets prompts through", NotHeld, []string{"link cut", "hold errand"}, []edit{
			{"agent/internal/queue/hold.go", "return q.Paused || p.Held", "return p.Held"},
		}},
		{"a rewind that a crash cut short is not finished", TornRewind, []string{"rewind-"}, []edit{
			{holder + "rewind.go", "h.runRewind(func() error { return h.finishRewind(*intent) })", "h.commitRewind(*intent)"},
		}},
		{"a session that has moved can be resumed", TwoProviders, []string{"link cut", "move errand"}, []edit{
			{holder + "admit.go", "err := h.checkNotMoved(call); err != nil", "… && call.Op != wire.OpResume"},
			{"agent/internal/gateway/start.go", "record.Session.MovedError(); err != nil", "… && false"},
		}},
		{"a provider's children are not ended", Leftover, []string{"kill provider"}, []edit{
			{holder + "ending.go", "sweep := run.sweep || run.stopping", "sweep := false"},
		}},
	}
}

// apply returns the edited text of the file under root.
func (e edit) apply(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, e.file))
	if n := strings.Count(string(text), e.old); err == nil && n != 1 {
		err = fmt.Errorf("%s has %q %d times, not once; correct testenv/chaos/plants.go", e.file, e.old, n)
	}
	return strings.Replace(string(text), e.old, strings.ReplaceAll(e.replacement, "…", e.old), 1), err
}

func checkout() (string, error) { return goTool("", nil, "list", "-m", "-f", "{{.Dir}}") }

// Hunt builds the product with the bug, in a folder under dir, and runs rounds until its rule is broken.
func (p Plant) Hunt(ctx context.Context, dir string, seed uint64) (found Violation, err error) {
	if dir, err = os.MkdirTemp(dir, ""); err != nil {
		return found, err
	}
	defer func() {
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			err = fmt.Errorf("%s: %w", p.Name, err)
		}
	}()
	programs, err := p.build(dir)
	if err != nil {
		return found, err
	}
	var others []Violation
	for n := range uint64(huntRounds) {
		result, err := Round{Seed: seed + n, Kinds: 24, Points: 12, Only: p.faults, Timeout: huntTimeout}.Run(ctx, programs)
		if err != nil {
			return found, err
		}
		if at := slices.IndexFunc(result.Violations, func(v Violation) bool { return v.Rule == p.Rule }); at >= 0 {
			return result.Violations[at], nil
		}
		others = append(others, result.Violations...)
	}
	return found, fmt.Errorf("%d rounds show no %s, but %v", huntRounds, p.Rule, others)
}

func (p Plant) build(dir string) (Programs, error) {
	root, err := checkout()
	if err != nil {
		return Programs{}, err
	}
	source := filepath.Join(dir, "source")
	for _, part := range []string{"agent", "cmd", "controller", "hosts", "internal", "wire"} {
		err = errors.Join(err, os.CopyFS(filepath.Join(source, part), os.DirFS(filepath.Join(root, part))))
	}
	for _, name := range []string{"go.mod", "go.sum", "source.go"} {
		text, unread := os.ReadFile(filepath.Join(root, name))
		err = errors.Join(err, unread, os.WriteFile(filepath.Join(source, name), text, 0o600))
	}
	for _, e := range p.edits {
		text, stale := e.apply(source)
		err = errors.Join(err, stale, os.WriteFile(filepath.Join(source, e.file), []byte(text), 0o600))
	}
	cache, unknown := goTool("", nil, "env", "GOCACHE")
	if err = errors.Join(err, unknown); err != nil {
		return Programs{}, err
	}
	// The release command keeps a folder in the user's cache for each checkout.
	return build(dir, []string{"XDG_CACHE_HOME=" + dir, "GOCACHE=" + cache}, source)
}
