//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	hostSessions  = ".local/state/orca-ctl/sessions/"
	standInConfig = "[providers.claude]\npath = \"~/standin\"\n"
)

// plant writes an executable file in the host's home.
func (w *world) plant(name, content string) {
	w.t.Helper()
	cmd := w.host.Command(fmt.Sprintf("cat > '%[1]s' && chmod 700 '%[1]s'", name))
	cmd.Stdin = strings.NewReader(content)
	check(w.t, cmd.Run())
}

// standInWorld is a bareWorld whose claude is the scripted stand-in.
func standInWorld(t *testing.T) *world {
	t.Helper()
	w := bareWorld(t)
	w.plant("standin", standin.Script)
	w.configure(standInConfig)
	return w
}

// localUser has no SSH host, and the stand-in as the claude of `local`.
func localUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	u := newUser(t)
	u.save("standin", standin.Script)
	u.configure(standInConfig)
	t.Cleanup(func() {
		for _, session := range u.ok("ps", "--all", "--timeout", testTimeout.String(), "local").Sessions {
			u.ok("stop", session.ID)
			u.ok("rm", session.ID)
		}
	})
	return u
}

// assistantLine is the line by which the stand-in says text.
func assistantLine(text string) string {
	return fmt.Sprintf(`{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%q}}}`+"\n", text)
}

// inBackground starts a command, and returns the function that waits for its outcome.
func (u *user) inBackground(args ...string) func() laptop.Outcome {
	outcome := sync.OnceValues(func() (laptop.Outcome, error) { return u.JSON("", args...) })
	go func() { _, _ = outcome() }()
	return func() laptop.Outcome {
		u.t.Helper()
		return must(outcome())(u.t)
	}
}

// allAtOnce has each user run the command at the same time.
func allAtOnce(users []*user, args ...string) (outcomes []laptop.Outcome) {
	var running []func() laptop.Outcome
	for _, u := range users {
		running = append(running, u.inBackground(args...))
	}
	for _, outcome := range running {
		outcomes = append(outcomes, outcome())
	}
	return outcomes
}

// wantOneWinner checks that one command took effect, and that the others were replays or were refused with this code.
func wantOneWinner(t *testing.T, outcomes []laptop.Outcome, refusal wire.Code) {
	t.Helper()
	winners := 0
	for _, outcome := range outcomes {
		switch {
		case outcome.OK && !outcome.Result.Replayed:
			winners++
		case outcome.Error.Code != refusal:
			t.Fatalf("want a replay or %q, got %s", refusal, outcome.Stdout)
		}
	}
	want(t, "commands that took effect", winners, 1)
}

// refused runs a command that must fail, with a message that has these parts.
func (u *user) refused(exit int, code wire.Code, args []string, parts ...string) {
	u.t.Helper()
	wantText(u.t, "the refusal", u.fails(exit, code, args...).Error.Message, parts...)
}

// awaitFile waits until a file in the host's home holds text.
func (w *world) awaitFile(name, text string) {
	w.t.Helper()
	eventually(w.t, name+" to hold "+text, func() (bool, any) {
		content, err := os.ReadFile(filepath.Join(w.host.HomeOnDisk, name))
		return err == nil && strings.Contains(string(content), text), string(content)
	})
}

// awaitProcesses waits until this many processes on the host have text in their command.
func (w *world) awaitProcesses(text string, n int) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%d of %q", n, text), func() (bool, any) {
		found := slices.DeleteFunc(must(w.host.Processes())(w.t), func(p sshhost.Process) bool { return !strings.HasPrefix(p.Command, text) })
		return len(found) == n, found
	})
}

// lastDelivery is the state that the journal last gave a prompt.
func lastDelivery(events []wire.Event, id string) (state wire.State) {
	for _, event := range events {
		if event.Kind == wire.KindDelivery && event.ID == id {
			state = event.State
		}
	}
	return state
}

// modelRequestFor returns the latest request that brought the model this prompt as new.
func (w *world) modelRequestFor(prompt string) modelapi.Request {
	w.t.Helper()
	request, found := w.api.Delivery(prompt)
	if !found {
		w.t.Fatalf("the model never got %q", prompt)
	}
	return request
}
