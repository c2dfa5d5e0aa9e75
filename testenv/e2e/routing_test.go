//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMissingProviderGivesATerminalOnThatHost(t *testing.T) {
	w := bareWorld(t)
	traps := t.TempDir()
	for _, provider := range providers.Names {
		check(t, executable.Write(filepath.Join(traps, provider), "#!/bin/sh\ntouch "+traps+"/sprung\n", 0o700))
	}
	w.Env = append(w.Env, "PATH="+traps+":"+must(providers.Tools())(t))

	for _, provider := range providers.Names {
		w.refused(1, wire.CodeProviderNotFound, []string{"run", "gpu1", "--structured", "--provider", provider}, "finds no "+provider, "install it")
		outcome := w.fails(1, wire.CodePromptRejected, "run", "gpu1", "--provider", provider, "--name", provider, "--prompt", "touch typed\n")
		session := outcome.Result.Session
		want(t, "where it runs", session.Host+" "+string(session.Route)+" "+string(session.Verdict), "gpu1 terminal live")
		wantText(t, "the reason", session.Reason, "provider_not_found")
		wantText(t, "the warning", outcome.Stderr, "finds no "+provider)
		w.fails(1, wire.CodePromptRejected, "send", provider, "touch typed\n")
	}
	// The shell reads in order, so a prompt that had been typed would have run before this.
	term := w.terminal("attach", "gpu1/claude")
	term.Wait("$")
	term.Type("echo \"on $(hostname): $(ls typed 2>/dev/null).\"\r")
	term.Wait("on gpu1: .")
	want(t, "sessions", len(w.ok("ps").Sessions), 2)

	w.plant("broken", "#!/bin/sh\necho 'no such flag' >&2\nexit 9\n")
	w.configure("[providers.claude]\npath = \"~/broken\"\n")
	w.refused(1, wire.CodeCapabilityUnknown, []string{"run", "gpu1", "--structured"}, "no such flag")

	w.host.Relay.Cut()
	w.fails(3, wire.CodeHostUnreachable, "run", "gpu1", "--prompt", "hello")
	if _, err := os.Stat(filepath.Join(traps, "sprung")); err == nil {
		t.Fatal("a provider ran on the laptop")
	}
}

func TestToggleOffRunsTheProviderExactlyAsACommand(t *testing.T) {
	w := bareWorld(t)
	w.host.Run(t, `mkdir bin && echo 'PATH=$HOME/bin:$PATH' >> .profile`)
	w.configure("structured = false\n")
	for _, provider := range providers.Names {
		w.plant("bin/"+provider, "#!/bin/sh\nstty raw -echo\n{ echo \"$0 $# $*\"; env | sort; stty -a; } > seen\nprintf 'ready\\377\\033[1m'\nhead -c 6 >> seen\n")
		observe := func(name string, args ...string) string {
			w.ok(append([]string{"run", "gpu1", "--name", name, "--env", "GIVEN=1"}, args...)...)
			term := w.terminal("attach", name)
			term.Wait("ready")
			term.Type("é\x01\t\rz")
			w.wait(name, "exit")
			return w.host.Run(t, "cat seen && rm seen") + laptop.Said(w.events(name))
		}
		command := observe(provider+"-command", "--", provider)
		wantText(t, "what the command saw", command, provider+" 0 \n", "GIVEN=1", "é\x01\t\rz")
		want(t, "what the provider saw", observe(provider+"-off", "--provider", provider), command)
	}
	w.refused(1, wire.CodeUnsupported, []string{"run", "gpu1", "--structured"}, "structured = false")
}

func TestLocalHostRunsBothProviders(t *testing.T) {
	u, api := localUser(t), modelapi.Start(t)
	u.configure("")
	u.Env = append(u.Env, must(providers.Prepare(u.Home, providers.Bin(t), api.URL))(t)...)
	for _, provider := range providers.Names {
		session := u.ok("run", "local", "--structured", "--provider", provider).Session
		want(t, "the folder", session.Cwd, u.Home)
		u.ok("shutdown")
		want(t, "the reply", u.talk(session.ID, "hello"), modelapi.Echo("hello"))
		want(t, "the pid", u.ps(session).PID, session.PID)
	}
}

func TestHostsAreNamedListedAndForgotten(t *testing.T) {
	w := bareWorld(t)
	names := func() string {
		var names []string
		for _, host := range w.ok("host", "ls").Hosts {
			names = append(names, host.Name)
		}
		slices.Sort(names)
		return strings.Join(names, " ")
	}
	w.ok("host", "add", "lab", "gpu1")
	want(t, "hosts", names(), "lab")
	want(t, "connections made to add and list", w.host.Relay.Accepted(), 0)
	w.refused(1, wire.CodeNameInUse, []string{"host", "add", "lab", "local"}, "host rm")
	w.fails(2, wire.CodeUsage, "host", "add", "a/b", "gpu1")
	w.refused(2, wire.CodeUsage, []string{"host", "rm", "nobody"}, "host ls")

	wantText(t, "attach without a terminal", string(must(w.Command("attach", "lab").Output())(t)), "No sessions")
	session := w.ok("run", "lab", "--name", "job", "--", "cat").Session
	wantText(t, "attach without a terminal", string(must(w.Command("attach", "lab").Output())(t)), "lab/job", "live")
	w.ok("shutdown")
	want(t, "hosts after a restart", names(), "lab")

	w.ok("host", "rm", "lab")
	want(t, "hosts", names(), "")
	want(t, "sessions of no host", len(w.ok("ps").Sessions), 0)
	want(t, "the forgotten host's session", w.ok("attach", "gpu1").Sessions[0].PID, session.PID)
}
