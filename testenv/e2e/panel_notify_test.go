//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

type inboxItem struct{ Host, Session, Name, Kind string }

func (u *user) inboxItems() []inboxItem {
	u.t.Helper()
	var document struct{ Result struct{ Items []inboxItem } }
	check(u.t, json.Unmarshal(must(u.Command("inbox", "--json", "--timeout", testTimeout.String()).Output())(u.t), &document))
	return document.Result.Items
}

func TestPanelsAndFollowersNotifyOncePerEvent(t *testing.T) {
	w := newWorld(t)
	gate := modelapi.NewGate()
	w.api.On("work", modelapi.Shell("touch x"), gate, modelapi.Text("Over."))
	heard := filepath.Join(w.Home, "heard")
	w.configure(fmt.Sprintf("[notify]\ncommand = 'cat >>%s; exec sleep 600'\n", heard))
	session := w.start("codex")
	kinds := func(count int) (kinds []wire.ItemKind) {
		eventually(t, "the command to have run", func() (bool, any) {
			text, _ := os.ReadFile(heard)
			kinds = nil
			for line := range strings.Lines(string(text)) {
				var notice wire.Notice
				if json.Unmarshal([]byte(line), &notice) == nil && notice.Session == session.ID && notice.Host == "gpu1" {
					kinds = append(kinds, notice.Kind)
				}
			}
			return len(kinds) >= count, string(text)
		})
		return kinds
	}

	left, right, follower := w.terminal(), w.terminal(), w.terminal("inbox", "--follow", "--json")
	w.ok("send", session.ID, "work")
	left.Wait("needs input")
	right.Wait("needs input")
	follower.Wait(`"kind":"approval"`, tmux.Joined)
	kinds(1)
	check(t, syscall.Kill(w.controller(), syscall.SIGKILL))
	w.ok("approve", session.ID)
	gate.Wait(t)
	w.host.Relay.Cut()
	left.Wait("unverifiable")
	gate.Release()
	w.host.Relay.Heal()
	left.Wait("finished")
	right.Wait("finished")
	want(t, "approvals followed", strings.Count(follower.Wait(`"kind":"finished"`, tmux.Joined), `"kind":"approval"`), 1)
	kinds(2)

	// The commands still hang, and hold up no exit. A later panel has nothing new to tell.
	later := w.terminal()
	later.Wait("finished")
	for _, term := range []*tmux.Terminal{left, right, follower, later} {
		term.Keys("C-c")
		term.WaitExit()
	}
	want(t, "the notices", fmt.Sprint(kinds(2)), "[approval finished]")
}

// The host is this machine, which has the curl and jq of the recipes.
func TestDocumentedRecipesNotifyWithNoControllerConnected(t *testing.T) {
	t.Parallel()
	need.Program(t, "curl")
	need.Program(t, "jq")
	posts := make(chan string, 16)
	hang := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- r.URL.Path + " " + r.Header.Get("Content-Type") + " " + string(body)
		<-hang
	}))
	defer server.Close()
	defer close(hang)
	next := func() string {
		select {
		case post := <-posts:
			return post
		case <-time.After(testTimeout):
			t.Fatal("nothing was posted")
			return ""
		}
	}

	manual := string(must(os.ReadFile("../../docs/panel.md"))(t))
	recipes := regexp.MustCompile(`(?m)^host_command = .*$`).FindAllString(manual, -1)
	want(t, "recipes", len(recipes), 2)
	w := worldWith(t, sshhost.Options{Kind: sshhost.Embedded, API: modelapi.Start(t)})
	for i, wanted := range [][]string{
		{"/YOUR-TOPIC ", "/ntfy, approval: Run: touch x"},
		{`/YOUR-HOOK application/json {"version":1,`, `"name":"hook"`, `"kind":"approval","summary":"Run: touch x"`},
	} {
		name, gate := []string{"ntfy", "hook"}[i], modelapi.NewGate()
		w.api.On(name, gate, modelapi.Shell("touch x"), modelapi.Text("Over."))
		w.configure("[notify]\n" + regexp.MustCompile(`https?://[^/]+`).ReplaceAllString(recipes[i], server.URL))
		w.ok("run", "gpu1", "--structured", "--provider", "codex", "--name", name, "--prompt", name)
		w.ok("shutdown")
		gate.Release()
		wantText(t, "the post", next(), wanted...)
		// The server has not answered, so the command still runs.
		w.ok("deny", name)
		w.wait(name, "idle")
		wantText(t, "the next post", next(), "finished")
	}
	want(t, "further posts", len(posts), 0)
}
