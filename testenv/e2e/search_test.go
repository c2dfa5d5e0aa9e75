//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

type searchResult struct {
	Matches []wire.Match
	Limited bool
	Hosts   []struct {
		Name       string
		Error      *wire.Error
		Unsearched []wire.Unsearched
	}
}

func (u *user) search(args ...string) searchResult {
	u.t.Helper()
	outcome := must(u.JSON("", append([]string{"search", "--timeout", testTimeout.String()}, args...)...))(u.t)
	var document struct{ Result searchResult }
	if check(u.t, json.Unmarshal([]byte(outcome.Stdout), &document)); !outcome.OK || outcome.Exit != 0 {
		u.t.Fatalf("search %q exited %d: %s%s", args, outcome.Exit, outcome.Stdout, outcome.Stderr)
	}
	return document.Result
}

// lines returns the matches as sorted lines of session, kind and text.
func (r searchResult) lines() string {
	var lines []string
	for _, m := range r.Matches {
		lines = append(lines, fmt.Sprint(m.Name, " ", m.Kind, " ", m.Text))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestSearchFindsAllThatWasSaidAndDone(t *testing.T) {
	w := standInWorld(t)
	w.plant("play", assistantLine("First.\nLe CA")+assistantLine("FÉ \"no")+assistantLine("ir\".")+
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"brew café"}}]}}`+"\n"+
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"wait\nno Café left"}]}}`+"\n"+
		strings.Repeat(assistantLine("Later.\n\n"), 1000))
	// These keep their holders of the released version.
	versions := bothVersions(t)
	w.upgrade(versions[0])
	w.ok("run", "gpu1", "--structured", "--name", "chat", "--prompt", "play", "--wait")
	w.ok("run", "gpu1", "--structured", "--name", "ended", "--prompt", "one café please", "--wait")
	w.ok("stop", "ended")
	w.upgrade(versions[1])
	w.ok("run", "gpu1", "--name", "term", "--", "/bin/sh", "-c", `printf '\033[1mca\033[mfé au lait\n'; seq 20000`)
	w.wait("term", "exit")
	w.ok("host", "add", "down", "--command", "false")

	all := w.search("café")
	want(t, "the matches", all.lines(), "chat text Le CAFÉ \"noir\".\nchat tool brew café\nchat tool no Café left\nended prompt one café please\nterm text café au lait")
	for _, host := range all.Hosts {
		want(t, "whether "+host.Name+" failed", host.Error != nil, host.Name == "down")
	}
	want(t, "the hosts", len(all.Hosts), 2)
	printed := string(must(w.Command("search", "É \"NOIR").CombinedOutput())(t))
	wantText(t, "what people read", printed, "gpu1/chat", `reply  Le CAFÉ "noir".`, "down was not searched")

	reply := w.search("--regexp", `^le .*"\.$`, "gpu1").Matches[0]
	want(t, "the match's event", w.events("chat")[reply.Seq-1].Cursor, reply.Cursor)
	want(t, "what logs --grep finds", w.events("chat", "--grep", `fé "NOIR`)[0].Text, "Le CAFÉ \"noir\".\n")
	prompt := w.search("please", "gpu1").Matches[0]
	want(t, "the later matches", w.search("café", "gpu1", "--since", prompt.Time.Format("2006-01-02T15:04:05.000Z07:00")).lines(), "ended prompt one café please\nterm text café au lait")
	want(t, "our own words", w.search("runs in a terminal", "gpu1").lines(), "")
	want(t, "the numbers", len(w.search("--regexp", `^\d+$`, "gpu1").Matches), 20000)
	if few := w.search("1", "gpu1", "--limit", "3"); len(few.Matches) != 3 || !few.Limited {
		t.Errorf("a limit of 3 gives %+v", few)
	}
	w.fails(2, wire.CodeUsage, "search", "--regexp", "(")
	w.fails(2, wire.CodeUsage, "search", "")

	panel := w.terminal()
	panel.Wait("chat")
	panel.Type("FNOIR")
	panel.Keys("Enter")
	panel.Wait("1 found")
	panel.Keys("Enter")
	panel.Wait("brew café")
	panel.Keys("C-]", "C-c", "q")
	panel.WaitExit()

	w.host.Run(t, "echo damaged >"+hostSessions+prompt.Session+"/journal.db")
	// A holder that has the file open from before would still serve it.
	w.awaitProcesses("hold /home/"+sshhost.User+"/"+hostSessions+prompt.Session, 0)
	damaged := w.search("café", "gpu1")
	if missed := damaged.Hosts[0].Unsearched; len(damaged.Matches) != 4 || len(missed) != 1 || missed[0].Name != "ended" {
		t.Errorf("with a damaged journal: %+v", damaged)
	}
	w.ok("rm", "gpu1/ended")
}

func TestPairedDeviceFindsOnlyItsSessions(t *testing.T) {
	d := directDesk(t)
	for _, name := range []string{"shared", "private"} {
		d.ok("run", "local", "--name", name, "--", "/bin/echo", "needle")
		d.wait(name, "exit")
	}
	guest, _ := d.device("--scope", "watch", "--session", "shared")
	want(t, "what a guest finds", guest.search("needle").lines(), "shared text needle")
	watcher, _ := d.device("--scope", "watch")
	want(t, "what a device of the whole host finds", watcher.search("needle").lines(), "private text needle\nshared text needle")
}

func TestTicketIsWrittenAndClosedAndFoundOnItsHost(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	there := []string{"--host", "gpu1", "--cwd", "app"}
	w.ok(append([]string{"ticket", "init"}, there...)...)
	for _, replayed := range []bool{false, true} {
		made := must(w.JSON("\ufeff# Déjà vu\r\n\r\nFix it.\r\n", append([]string{"ticket", "new", "-", "--ready", "--id", "once"}, there...)...))(t)
		wantText(t, "the new ticket", made.Stdout, `"id":"T-1"`, `"title":"Déjà vu"`, `"status":"ready"`, `"body":"# Déjà vu\n\nFix it."`)
		want(t, "whether it is a repeat", made.Result.Replayed, replayed)
	}
	wantText(t, "the error on local", w.fails(1, wire.CodeNoTickets, "ticket", "done", "1").Error.Message, "--host gpu1 --cwd /home/"+sshhost.User+"/app")
	if message := w.fails(1, wire.CodeNoTickets, "ticket", "show", "2").Error.Message; strings.Contains(message, "gpu1") {
		t.Errorf("no host has T-2: %s", message)
	}
	wantText(t, "the closed ticket", must(w.JSON("", append([]string{"ticket", "done", "1"}, there...)...))(t).Stdout, `"status":"done"`)

	w.host.Run(t, "git -C app checkout -qb fix")
	wantText(t, "the error on local", w.fails(1, wire.CodeSelectorNotFound, "worktree", "show", "--worktree", "branch:fix").Error.Message, "--host gpu1")
}
