//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// reportResult has the fields of recap's and usage's results.
type reportResult struct {
	Sessions []wire.Recap
	Days     []struct {
		Day, Host, Provider string
		wire.Spent
	}
	Limits []wire.Limit
	Hosts  []struct {
		Name, Contact string
		Code          wire.Code
	}
}

func (u *user) report(args ...string) reportResult {
	u.t.Helper()
	outcome := must(u.JSON("", append(args, "--timeout", testTimeout.String())...))(u.t)
	if !outcome.OK || outcome.Stderr != "" {
		u.t.Fatalf("%q: exit %d: %s%s", args, outcome.Exit, outcome.Stdout, outcome.Stderr)
	}
	var document struct{ Result reportResult }
	check(u.t, json.Unmarshal([]byte(outcome.Stdout), &document))
	return document.Result
}

// recapCounts gives, for each session, its name and its completed, failed and interrupted turns, files and commits.
func (u *user) recapCounts(args ...string) string {
	u.t.Helper()
	var rows []string
	for _, r := range u.report(append([]string{"recap"}, args...)...).Sessions {
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(r.Name, r.Completed, r.Failed, r.Interrupted, r.Files, r.Commits, r.Incomplete)))
	}
	return strings.Join(rows, "; ")
}

// spent sums what usage says.
func (u *user) spent(args ...string) (total wire.Spent) {
	u.t.Helper()
	for _, day := range u.report(append([]string{"usage"}, args...)...).Days {
		total = total.Plus(day.Spent)
	}
	return total
}

func (u *user) printed(args ...string) string {
	u.t.Helper()
	return string(must(u.Command(args...).Output())(u.t))
}

func TestRecapAndUsageOfANight(t *testing.T) {
	forSubscribers(t, func(t *testing.T, w *world, provider string) {
		w.makeApp()
		w.host.Run(t, "echo mine >app/dirty")
		session := w.start(provider, "--cwd", "app", "--permissions", "full")
		w.api.On("first task", modelapi.Shell("echo 10 >>src/code; echo a >new; git add src new; git commit -qm one; echo b >loose"), modelapi.Text("First done."))
		w.talk(provider, "first task")
		eventually(t, "the turn's changes", func() (bool, any) {
			session = w.ps(session)
			return session.Changes != nil, session
		})
		want(t, "the changes, as a diff has them", *session.Changes, wire.Changes{Files: 4, Added: 4})
		want(t, "the context", session.Context.Used, modelapi.InputTokens+modelapi.OutputTokens)

		w.api.On("doomed", modelapi.Fail(400))
		w.fails(1, wire.CodeTurnFailed, "send", provider, "doomed", "--wait")
		wantText(t, "the recap after a failure", w.printed("recap"), "! failed: ", "First done.")
		gate := modelapi.NewGate()
		w.api.On("endless", modelapi.Text("Working"), gate)
		w.ok("send", provider, "endless")
		gate.Wait(t)
		w.ok("interrupt", provider)
		w.wait(provider, "idle")
		w.talk(provider, "last words")
		want(t, "the recap", w.recapCounts(), provider+" 2 1 1 3 1")
		cost := map[string]string{"claude": "$", "codex": "cost unknown"}[provider]
		wantText(t, "the recap for people", w.printed("recap"), "gpu1/"+provider, "2 turns done", "1 turn failed", "3 files changed", "1 commit", cost, modelapi.Echo("last words"))
		want(t, "the recap that marks", w.recapCounts("--mark-seen"), provider+" 2 1 1 3 1")
		want(t, "the recap after it", w.recapCounts(), "")
		want(t, "the recap of a named session", w.recapCounts(provider), provider+" 0 0 0 0 0")

		// A resume and a fork both carry the conversation's running totals.
		w.ok("stop", provider)
		w.ok("resume", provider)
		w.api.On("second task", modelapi.Shell("echo c >>loose; git add loose; git commit -qm two"), modelapi.Text("Second done."))
		w.talk(provider, "second task")
		session = w.ok("stop", provider).Session
		want(t, "the recap of an ended session", w.recapCounts(), provider+" 1 0 0 1 1")
		want(t, "the recap with --since", w.recapCounts("gpu1", "--since", "1 hour ago"), provider+" 3 1 1 3 2")
		w.ok("fork", provider, "--name", "copy")
		w.talk("copy", "in the fork")
		total := session.Usage.Plus(*w.ok("stop", "copy").Session.Usage)
		w.ok("rm", provider)
		w.ok("rm", "copy")
		spent := w.spent()
		want(t, "the tokens after rm", [2]int64{spent.InputTokens, spent.OutputTokens}, [2]int64{total.InputTokens, total.OutputTokens})
		want(t, "whether the cost is unknown", spent.CostUSD == nil, provider == "codex")
		if provider == "claude" && math.Abs(*spent.CostUSD-total.CostUSD) > 1e-9 {
			t.Errorf("the cost is %v, want %v", *spent.CostUSD, total.CostUSD)
		}
		want(t, "the usage from now on", w.spent("--since", "now"), wire.Spent{})
		limits := w.report("usage").Limits
		want(t, "the windows after rm", len(limits), 1)
		want(t, "the window", fmt.Sprint(limits[0].Host, limits[0].Provider, limits[0].Window, limits[0].Used), fmt.Sprint("gpu1", provider, "five_hour", modelapi.UsedPercent/100.0))
	})
}

// plantPricedTurn has the stand-in play a turn that costs a dollar.
func (w *world) plantPricedTurn() {
	w.plant("play", assistantLine("All is well.")+
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","unifiedWindows":{"seven_day":{"utilization":0.9,"resetsAt":4102444800}}}}`+"\n"+
		`{"type":"result","subtype":"success","model_usage_since_last_result":{"m":{"inputTokens":100,"outputTokens":5,"costUSD":1}}}`+"\n")
}

func TestReportsOfTheReleasedVersionsSessionsAreTrue(t *testing.T) {
	w := standInWorld(t)
	versions := bothVersions(t)
	w.upgrade(versions[0])
	w.makeApp()
	w.plantPricedTurn()
	for _, name := range []string{"ended", "removed", "running"} {
		session := w.ok("run", "gpu1", "--structured", "--name", name, "--cwd", "app", "--worktree", name).Session
		w.host.Run(t, "cd '"+session.Cwd+"'; echo x >a; git add a; git commit -qm a; echo y >b")
		w.talk(name, "play")
	}
	w.ok("stop", "ended")
	w.ok("stop", "removed")

	w.upgrade(versions[1])
	w.ok("rm", "removed")
	want(t, "the recap", w.recapCounts(), "ended 1 0 0 2 1; running 1 0 0 2 1")
	want(t, "the cost", *w.spent().CostUSD, 3)
	w.talk("running", "play")
	want(t, "the recap after a turn of the old holder", w.recapCounts("running"), "running 2 0 0 2 1")
	w.fails(1, wire.CodeUnsupported, "recap", "--mark-seen")
	w.ok("stop", "running")
	w.ok("resume", "running")
	w.talk("running", "play")
	want(t, "the recap with a new holder", w.recapCounts(), "running 3 0 0 2 1")
	want(t, "the cost", *w.spent().CostUSD, 5)
}

func TestReportsNeedNoJournalAndNameSilentHosts(t *testing.T) {
	w := standInWorld(t)
	w.makeApp()
	w.plantPricedTurn()
	session := w.ok("run", "gpu1", "--structured", "--name", "job", "--cwd", "app", "--prompt", "play", "--wait").Session
	w.ok("stop", "job")
	eventually(t, "the holder to leave", func() (bool, any) {
		all := must(w.host.Processes())(t)
		return !slices.ContainsFunc(all, func(p sshhost.Process) bool { return strings.Contains(p.Command, " hold ") }), all
	})
	journal := hostSessions + session.ID + "/journal.db"
	w.host.Run(t, "mv "+journal+" kept; mv app/.git kept.git")
	w.ok("host", "add", "alias", "gpu1")
	w.ok("host", "add", "broken", "--command", "false")
	want(t, "the recap, with two names for its host", w.recapCounts(), "job 1 0 0 0 0")
	want(t, "the cost", *w.spent().CostUSD, 1)
	wantText(t, "the usage for people", w.printed("usage", "--timeout", testTimeout.String()), "$1.00", "7d", "90%", "broken is left out")
	w.host.Run(t, "mv kept "+journal+"; mv kept.git app/.git")
	record := hostSessions + session.ID + ".json"
	w.host.Run(t, "cp "+record+" kept; echo garbage >"+record)
	wantText(t, "the recap of a damaged record", w.recapCounts(), session.ID, "is damaged")
	want(t, "its cost", *w.spent().CostUSD, 1)
	w.host.Run(t, "mv kept "+record)
	w.ok("host", "rm", "alias")
	w.ok("host", "rm", "broken")

	for _, zone := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		w.Env = append(w.Env, "TZ="+zone)
		ended := w.events("job")[0].Time.In(must(time.LoadLocation(zone))(t))
		if day := w.report("usage").Days[0].Day; day != ended.Format(time.DateOnly) && day != time.Now().In(ended.Location()).Format(time.DateOnly) {
			t.Errorf("in %s the day is %s, though the session began at %v", zone, day, ended)
		}
	}

	term := w.terminal()
	term.Wait("! claude 7d 90%")
	term.Keys("$")
	panelShows(term, `Usage.*7d.*90%.*\$1\.00`)
	term.Keys("w")
	panelShows(term, `Recap.*gpu1/job.*1 turn done.*All is well`)
	term.Keys("m")
	term.Wait("Nothing has happened since you last looked")
	term.Keys("q")
	term.WaitExit()

	w.host.Relay.Silence()
	wantText(t, "the recap of a silent host", w.printed("recap", "--timeout", "500ms"), "gpu1 is left out")
	w.host.Relay.Cut()
}

func TestPairedDeviceGetsReportsOfOnlyItsSessions(t *testing.T) {
	d := directDesk(t)
	d.plantPricedTurn()
	for _, name := range []string{"shared", "private"} {
		d.ok("run", "local", "--structured", "--name", name, "--prompt", "play", "--wait")
	}
	guest, _ := d.device("--scope", "watch", "--session", "shared")
	want(t, "a guest's recap", guest.recapCounts(), "shared 1 0 0 0 0")
	want(t, "a guest's usage", *guest.spent().CostUSD, 1)
	guest.fails(1, wire.CodeForbidden, "recap", "--mark-seen")
	watcher, _ := d.device("--scope", "watch")
	want(t, "the recap of a device of the whole host", watcher.recapCounts(), "private 1 0 0 0 0; shared 1 0 0 0 0")
	want(t, "its usage", *watcher.spent().CostUSD, 2)

	check(t, d.signalServer("TERM"))
	shared := watcher.ok("ps", "desk").Sessions[0]
	watcher.awaitVerdict(shared, wire.Unverifiable)
	d.serve("ORCA_CTL_WITHOUT=" + string(wire.CapReports))
	watcher.awaitVerdict(shared, wire.Live)
	want(t, "an older host's code", watcher.report("usage").Hosts[0].Code, wire.CodeUnsupported)
	wantText(t, "an older host's recap", watcher.printed("recap"), "desk is left out", `lacks the capability "reports"`)
}
