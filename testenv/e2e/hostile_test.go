//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// cappedUser is a localUser none of whose programs can have more than 1 GiB, with a session named good.
func cappedUser(t *testing.T) *user {
	t.Helper()
	u := localUser(t)
	u.Program = u.save("capped", fmt.Sprintf("#!/bin/sh\nulimit -d %d && exec '%s' \"$@\"\n", 1<<20, u.Program))
	u.ok("run", "local", "--structured", "--name", "good")
	return u
}

func (u *user) addHostile(name, misdeed string) {
	u.t.Helper()
	u.ok("host", "add", name, "--command", fmt.Sprintf("env %s=%s '%s'", misdeedVariable, misdeed, must(os.Executable())(u.t)))
}

// awaitFile waits for the hostile agent to leave word in the home.
func (u *user) awaitFile(name string) {
	u.t.Helper()
	eventually(u.t, name, func() (bool, any) {
		_, err := os.Stat(filepath.Join(u.Home, name))
		return err == nil, err
	})
}

// wantUnaffected checks the good session, the view of all hosts, and that the controller is the one that it was.
func (u *user) wantUnaffected(what string, controller int) laptop.Result {
	u.t.Helper()
	u.talk("good", "unharmed")
	all := u.ok("ps", "--timeout", testTimeout.String())
	listed := slices.ContainsFunc(all.Sessions, func(s wire.Session) bool { return s.Name == "good" && s.Host == "local" && s.Verdict == wire.Live })
	want(u.t, what+": the good session is listed", listed, true)
	want(u.t, what+": the controller", u.controller(), controller)
	return all
}

func TestHostilePublicationsHarmNoOtherHost(t *testing.T) {
	u := cappedUser(t)
	controller := u.controller()
	for _, bad := range [][2]string{
		{"greeting", "64 KiB"}, {"pings", "did not answer"}, {"streams", "did not answer"}, {"items", "250000 things"}, {"time", "garbled session"},
		{"refusal", "xxx…"}, {"id", "its id is good"}, {"many", "10000 sessions"},
	} {
		u.addHostile("bad", bad[0])
		all := u.wantUnaffected(bad[0], controller)
		wantText(t, bad[0], all.Hosts[0].Reason, bad[1])
		u.ok("host", "rm", "bad")
	}

	u.addHostile("bad", "growth")
	u.ok("ps", "bad", "--timeout", testTimeout.String())
	u.awaitFile("cut-off")
	u.wantUnaffected("growth", controller)
	u.ok("host", "rm", "bad")

	u.addHostile("bad", "name")
	want(t, "a table with one long name is small", len(must(u.Command("ps", "bad", "--timeout", testTimeout.String()).Output())(t)) < 1<<20, true)
	u.ok("host", "rm", "bad")

	u.addHostile("bad", "large")
	u.addHostile("worse", "large OTHER=1")
	want(t, "sessions that no frame holds", len(u.wantUnaffected("large", controller).Sessions), 1+2*1300)
	u.ok("host", "rm", "bad")
	u.ok("host", "rm", "worse")
}

func TestHostileRepliesWriteAndRunNothing(t *testing.T) {
	u := cappedUser(t)
	controller := u.controller()
	u.addHostile("bad", "replies")
	want(t, "the host that a session is on", u.ok("ps", "bad", "--timeout", testTimeout.String()).Sessions[0].Host, "bad")
	u.Env = append(u.Env, "PATH="+filepath.Dir(must(exec.LookPath("git"))(t))+":/bin")
	check(t, exec.Command("git", "init", "--quiet", u.Home).Run())

	for command, failure := range map[string]string{
		"ps": "", "ps --json": "", "logs bad0": "", "logs bad0 --json": "", "logs bad0 --markdown": "", "logs bad0 --json --grep touch": "",
		"logs bad0 --json --after raw": "garbled", "logs bad0 --after lines": "250000", "logs bad0 --after items": "250000",
		"diff bad0": "250000", "cp bad0:file .": "outside the folder that is copied", "fetch bad0": "invalid refspec", "rm nothing": "no session",
	} {
		said, err := u.Command(strings.Fields(command)...).CombinedOutput()
		want(t, fmt.Sprintf("%s succeeds, and says %.500q", command, said), err == nil, failure == "")
		wantText(t, command, string(said), failure)
		want(t, fmt.Sprintf("%s prints a control sequence in %.500q", command, said), strings.ContainsAny(string(said), "\x1b\u009b"), false)
	}
	u.awaitFile("dropped-" + string(wire.OpOutcome))
	check(t, filepath.WalkDir(filepath.Dir(u.Home), func(path string, _ fs.DirEntry, _ error) error {
		want(t, path+" is the host's", filepath.Base(path) == "planted", false)
		return nil
	}))
	u.wantUnaffected("replies", controller)
}
