//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestDamagedFilesAreNamedKeptAndHarmNoOtherSession(t *testing.T) {
	w := standInWorld(t)
	bystander := w.start("claude")
	rewrite := func(change func([]byte) []byte) func(string) {
		return func(path string) { check(t, os.WriteFile(path, change(must(os.ReadFile(path))(t)), 0o600)) }
	}
	replace := func(old, with string) func(string) {
		return rewrite(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(old), []byte(with)) })
	}
	const journal, record = "/journal.db", ".json"
	for _, harm := range []struct {
		name, file string
		do         func(path string)
		code       wire.Code
		remedy     string
		readable   bool
	}{
		{"emptied", journal, rewrite(func([]byte) []byte { return nil }), wire.CodeJournalDamaged, "backup", false},
		{"truncated", journal, rewrite(func(b []byte) []byte { return b[:8200] }), wire.CodeJournalDamaged, "backup", false},
		{"headless", journal, rewrite(func(b []byte) []byte { return append(make([]byte, 8192), b[8192:]...) }), wire.CodeJournalDamaged, "backup", true},
		{"zeroed", journal, rewrite(func(b []byte) []byte { return make([]byte, len(b)) }), wire.CodeJournalDamaged, "backup", false},
		{"flipped", journal, replace("kumquat", "kumquau"), wire.CodeJournalDamaged, "backup", false},
		{"newer", journal, func(path string) {
			db := must(bolt.Open(path, 0o600, nil))(t)
			check(t, db.Update(func(tx *bolt.Tx) error {
				return boltfile.Put(tx.Bucket([]byte("meta")), []byte("version"), []byte("3"))
			}))
			check(t, db.Close())
		}, wire.CodeNewerFormat, "upgrade", false},
		{"torn record", record, rewrite(func(b []byte) []byte { return b[:len(b)/2] }), wire.CodeJournalDamaged, "rm --forget", true},
		{"flipped record", record, replace(`"fence":1`, `"fence":3`), wire.CodeJournalDamaged, "rm --forget", true},
		{"newer record", record, replace(`"version":1`, `"version":2`), wire.CodeNewerFormat, "upgrade", false},
	} {
		session := w.ok("run", "gpu1", "--name", harm.name, "--prompt", "kumquat", "--wait").Session
		w.ok("stop", session.ID)
		eventually(t, "the holder to leave", func() (bool, any) { return len(w.processes(session.ID)) == 0, nil })
		path := filepath.Join(w.host.HomeOnDisk, hostSessions, session.ID+harm.file)
		harm.do(path)
		damaged := must(os.ReadFile(path))(t)

		logs := w.Command("logs", session.ID)
		said, _ := logs.CombinedOutput()
		want(t, harm.name+": logs refuses", logs.ProcessState.ExitCode() == 1, harm.code == wire.CodeNewerFormat)
		want(t, harm.name+": logs has the prompt", strings.Contains(string(said), "kumqua"), harm.readable)
		if harm.file == journal {
			wantText(t, harm.name, string(said), session.ID+harm.file, harm.remedy)
		}
		if harm.name != "flipped" {
			w.refused(1, harm.code, []string{"resume", session.ID}, session.ID+harm.file, harm.remedy)
		}
		want(t, harm.name+": the verdict", w.ps(session).Verdict, map[string]wire.Verdict{journal: wire.Exited, record: wire.Unverifiable}[harm.file])
		want(t, harm.name+": the file is as it was", bytes.Equal(must(os.ReadFile(path))(t), damaged), true)
		w.ok("rm", session.ID, fmt.Sprint("--forget=", harm.file == record || harm.code == wire.CodeNewerFormat))
	}

	w.ok("shutdown")
	rewrite(func(b []byte) []byte { return bytes.Repeat([]byte("junk"), len(b)/4) })(filepath.Join(w.State, "controller", "state.db"))
	wantText(t, "the warning", must(w.JSON("", "ps"))(t).Stderr, "damaged", "name each host")
	w.wantLive(bystander)
	w.talk("claude", "unharmed")
	want(t, "sessions", len(w.ok("ps").Sessions), 1)
}

func TestLiveSessionCanBeStoppedWhateverIsDamaged(t *testing.T) {
	u := localUser(t)
	settings := standInConfig + "[hosts.local]\nstate_dir = \"elsewhere\"\n"
	u.configure(settings)
	for _, file := range []string{"/journal.db", ".json", "config.toml"} {
		session := u.ok("run", "local", "--structured", "--prompt", "kumquat", "--wait").Session
		if file == "config.toml" {
			u.configure("[hosts.local\n")
			wantText(t, "the warning", must(u.JSON("", "shutdown"))(t).Stderr, "config.toml:1")
		} else {
			check(t, os.Truncate(filepath.Join(u.Home, "elsewhere", "sessions", session.ID+file), 10))
			u.events(session.ID)
		}
		want(t, file+": the verdict", u.ok("stop", session.ID).Session.Verdict, wire.Exited)
		u.configure(settings)
		u.ok("rm", session.ID)
	}

	controller := u.controller()
	check(t, os.RemoveAll(filepath.Join(u.State, "controller")))
	eventually(t, "the controller without a state to end", func() (bool, any) {
		args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", controller))
		return len(args) == 0, controller
	})
}

func TestFullDiskRefusesPromptsAndLosesNoReply(t *testing.T) {
	t.Parallel()
	w := worldWith(t, sshhost.Options{Kind: sshhost.Namespace, Tmpfs: map[string]int{"/small": 24 << 20}})
	w.plant("standin", standin.Script)
	w.configure(standInConfig + "[hosts.gpu1]\nstate_dir = \"/small/orca\"\n")
	session := w.start("claude")
	reply := strings.Repeat("a long reply ", 20000)
	w.plant("reply", assistantLine(reply))
	w.host.Run(t, "mkfifo play")
	w.ok("send", "claude", "play")
	w.follow("claude").untilEvent(wire.KindTurn, wire.StateStarted)

	w.host.Run(t, "cat /dev/zero > /small/filler 2> /dev/null; cat reply > play")
	late := []string{"send", "claude", strings.Repeat("late", 20000), "--id", "late"}
	w.refused(1, wire.CodeDiskFull, late, "free some space")
	w.fails(1, wire.CodeDiskFull, "run", "gpu1", "--name", "second", "--", "cat")
	w.wantLive(session)

	w.host.Run(t, "rm /small/filler")
	want(t, "the refused prompt is new", w.ok(append(late, "--wait")...).Replayed, false)
	want(t, "the reply is whole", laptop.Said(w.events("claude")) == reply, true)
	want(t, "prompts that arrived", w.host.Run(t, "wc -l < heard"), "2")
	w.ok("run", "gpu1", "--name", "second", "--", "cat")
}

func TestStrangeAndHugeLinesAreKeptAndHarmNothing(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude")
	strange := []string{`{"type":"from_the_future","n":1}`, "Warning: not JSON", `{"type":"assistant","message":7`}
	w.plant("play strange", strings.Join(strange, "\r\n\n")+"\n"+assistantLine("still here"))
	want(t, "the reply", w.talk("claude", "play strange"), "still here")

	const limit, over = 64 << 20, 1000
	huge := strings.Repeat("0123456789", 2<<20)
	w.plant("play huge", assistantLine(huge))
	want(t, "a reply of 20 MB is whole", w.talk("claude", "play huge") == huge, true)
	from := w.events("claude", "--tail", "1")[0]
	w.host.Run(t, fmt.Sprintf("{ head -c %d /dev/zero | tr '\\0' x; echo; cat 'play strange'; } > 'play over'", limit+over))
	want(t, "the reply behind a line past the limit", w.talk("claude", "play over"), "still here")

	var raw []wire.Event
	for _, event := range w.events("claude", "--after", string(from.Cursor)) {
		if event.Kind == wire.KindRaw {
			raw = append(raw, event)
		}
	}
	want(t, "raw events", len(raw), 1+len(strange))
	want(t, "the bytes kept and cut", len(raw[0].Text)+raw[0].Cut, limit+over)
	want(t, "it is marked", raw[0].Cut > 0, true)
	for i, line := range strange {
		want(t, "a raw line", raw[i+1].Text, line)
	}
	w.wantLive(session)
	w.ok("stop", "claude")
	w.ok("rm", "claude")
}
