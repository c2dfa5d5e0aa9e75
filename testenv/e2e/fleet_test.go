//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const hostState = ".local/state/orca-ctl"

// secondName is an SSH config entry that reaches gpu1 as "twin", by an address of its own.
func (w *world) secondName() string {
	return strings.NewReplacer("Host gpu1", "Host twin", "127.0.0.1", "localhost",
		w.host.KnownHosts, w.Home+"/known_hosts", "Checking yes", "Checking accept-new").Replace(w.host.Stanza())
}

func (u *user) wantHosts(names string, args ...string) {
	u.t.Helper()
	var got []string
	for _, host := range u.ok(args...).Hosts {
		got = append(got, host.Name)
	}
	want(u.t, fmt.Sprint("the hosts of ", args), strings.Join(got, " "), names)
}

func TestGroupsPatternsAndManyHosts(t *testing.T) {
	w := bareWorld(t)
	other := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2"})
	w.save("ssh_config", w.host.Stanza()+other.Stanza()+w.secondName()+"Host *.lab !x\n  User dev\n")
	w.configure("[groups]\nGPUs = [\"gpu*\"]\ntwin = [\"twin\"]\neverything = [\"gpus\", \"@twin\", \"@everything\"]\n")
	w.wantHosts("gpu1 gpu2 twin", "host", "import", "--group", "lab")
	want(t, "connections made by the import", w.host.Relay.Accepted(), 0)
	w.ok("host", "add", "spare", "gpu2")
	w.ok("host", "add", "spare", "--group", "@extra")
	w.fails(1, wire.CodeNameInUse, "host", "add", "spare", "gpu1")
	w.ok("ps", "local")
	for word, names := range map[string]string{
		"GPU?": "gpu1 gpu2", "gpus,gpus": "gpu1 gpu2", "@everything": "gpu1 gpu2 twin", "@LAB": "gpu1 gpu2 twin",
		"@extra, gpu1": "spare gpu1", "@all": "gpu1 gpu2 spare twin", "*": "gpu1 gpu2 spare twin",
	} {
		w.wantHosts(names, "ps", word, "--timeout", testTimeout.String())
	}
	w.refused(3, wire.CodeHostUnknown, []string{"run", "@typo", "--", "true"}, "no group")
	w.refused(3, wire.CodeHostUnknown, []string{"run", "cpu*", "--", "true"}, "matches")

	// Four names, two machines.
	for _, each := range eachOf(t, must(w.JSON("", "run", "@all", "--name", "once", "--wait", "--", "sh", "-c", "uname -n | tee -a ran"))(t)) {
		want(t, "the output on "+each.Host+each.Error.Message, each.Text, map[string]string{"gpu1": "gpu1", "twin": "gpu1", "gpu2": "gpu2", "spare": "gpu2"}[each.Host])
	}
	want(t, "runs", w.host.Run(t, "cat ran")+other.Run(t, "cat ran"), "gpu1gpu2")
	want(t, "sessions", len(w.ok("ps", "--timeout", testTimeout.String()).Sessions), 2)
	want(t, "a session by its host's two names", w.wait("twin/once", "exit").ID, w.wait("gpu1/once", "exit").ID)

	failing := w.Command("run", "gpus", "--wait", "--", "sh", "-c", "echo one; echo two; test -e ran -a $(uname -n) = gpu1")
	printed, _ := failing.Output()
	wantText(t, "what a person sees", string(printed), "gpu1: one\ngpu1: two\ngpu2: one\ngpu2: two\n", "exited with code 1")
	want(t, "the exit code of a failure", failing.ProcessState.ExitCode(), 1)
	other.Relay.Cut()
	w.ok("shutdown")
	each := eachOf(t, w.fails(3, wire.CodeHostUnreachable, "run", "gpus", "--wait", "--", "echo", "here"))
	want(t, "the results", each[0].Text+" "+string(each[1].Error.Code), "here host_unreachable")
	w.wantHosts("spare", "host", "rm", "@extra")
	w.wantHosts("gpu1 gpu2 local twin", "host", "ls")
}

func TestDoctorNamesTheStepThatFails(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, Tmpfs: map[string]int{"/small": 16 << 20}})
	wantCheck := func(exit int, name string, health wire.Health, remedy string) map[string]wire.Check {
		t.Helper()
		w.ok("shutdown")
		outcome := must(w.JSON("", "doctor", "gpu1"))(t)
		checks := checksOf(t, outcome)
		if outcome.Exit != exit || checks[name].Health != health || !strings.Contains(checks[name].Detail, remedy) {
			t.Fatalf("want exit %d, and %s %s with %q; got exit %d: %s", exit, name, health, remedy, outcome.Exit, outcome.Stdout)
		}
		return checks
	}
	w.save("ssh_config", w.host.Stanza()+"  NoSuchOption yes\n")
	want(t, "a later step", wantCheck(1, "config", wire.Failed, "correct the config")["reach"].Health, wire.Skipped)
	w.save("ssh_config", strings.Replace(w.host.Stanza(), "User dev", "User nobody", 1))
	want(t, "an earlier step", wantCheck(1, "login", wire.Failed, "nobody")["host key"].Health, wire.Good)
	w.save("ssh_config", strings.Replace(w.host.Stanza(), w.host.KnownHosts, os.DevNull, 1))
	wantCheck(1, "host key", wire.Failed, "gpu1")
	w.save("ssh_config", w.host.Stanza())
	w.host.Relay.Cut()
	wantCheck(3, "reach", wire.Failed, "gpu1")
	w.host.Relay.Heal()
	w.configure("[hosts.gpu1]\nstate_dir = \"/etc/orca\"\n")
	wantCheck(1, "deploy", wire.Failed, "/etc/orca")

	w.configure("[hosts.gpu1]\nstate_dir = \"/small/orca\"\n")
	want(t, "git", wantCheck(0, "claude", wire.Warning, "install it")["git"].Health, wire.Good)
	w.host.Run(t, "chmod 755 /small/orca/sessions; head -c 7000000 /dev/zero >/small/filler")
	w.host.RunRoot(t, "chmod 0 /usr/bin/git")
	checks := wantCheck(1, "disk", wire.Failed, "free some")
	wantText(t, "the other remedies", checks["state folder"].Detail+checks["git"].Detail, "chmod 700", "install it")
	w.host.Run(t, "rm /small/filler; chmod 500 /small/orca/sessions")
	wantCheck(1, "state folder", wire.Failed, "state_dir")

	w.configure("[providers.claude]\npath = \"/bin/false\"\n")
	wantCheck(1, "claude", wire.Failed, "")
	w.fails(2, wire.CodeUsage, "doctor", "gpu*")
}

func TestHostIsKeptTidyAndCleaned(t *testing.T) {
	w := bareWorld(t)
	w.Program = earlierProgram(t)
	w.save("ssh_config", w.host.Stanza()+w.secondName())
	w.host.Run(t, "echo mine >mine")
	files := func() string { return w.host.Run(t, "find . -type f -o -name '*orca*' | sort") }
	before := files()
	for name, setting := range map[string]string{"week": "keep_days = 7", "usual": "", "ever": "keep_days = 0", "running": "keep_days = 1"} {
		w.configure(setting)
		w.ok("run", "gpu1", "--name", name, "--", "cat")
		if name != "running" {
			w.ok("stop", name)
		}
	}
	// reconnectLater lets days pass for the host's records, and waits for the tidying that a new connection starts.
	reconnectLater := func(days, holders int, left string) {
		t.Helper()
		w.ok("shutdown")
		w.awaitProcesses(w.host.Home+"/"+hostState+"/bin/", holders)
		w.host.Run(t, fmt.Sprintf(`sed -i "s/,\"sum\":[^}]*//; s/\"updated\":\"[^T]*/\"updated\":\"$(date -d '%d days ago' +%%F)/" %s/sessions/*.json`, days, hostState))
		eventually(t, "the sessions "+left, func() (bool, any) {
			names := map[string]bool{}
			for _, session := range w.ok("ps", "--all", "gpu1").Sessions {
				names[session.Name] = true
			}
			return fmt.Sprint(names) == left, names
		})
	}
	agents := func() string { return w.host.Run(t, "ls "+hostState+"/bin | wc -l") }
	w.Program = must(program())(t)
	reconnectLater(10, 1, "map[ever:true running:true usual:true]")
	w.ok("shutdown")
	w.awaitProcesses(w.host.Home+"/"+hostState+"/bin/", 1)
	want(t, "agents while the old one has a session", agents(), "2")
	w.ok("stop", "running")
	reconnectLater(100, 0, "map[ever:true]")
	eventually(t, "the old agent to go", func() (bool, any) { return agents() == "1", agents() })

	w.ok("run", "twin", "--name", "busy", "--", "cat")
	w.refused(1, wire.CodeSessionLive, []string{"host", "clean", "gpu1"}, "busy", "--force")
	w.ok("host", "clean", "gpu1", "--force")
	w.wantHosts("", "host", "ls")
	w.awaitProcesses(w.host.Home+"/"+hostState+"/bin/", 0)
	w.awaitProcesses("cat", 0)
	want(t, "the host's files", files(), before)
}
