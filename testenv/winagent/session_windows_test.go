package winagent

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestChatOutlivesTheChannelAndItsJournalOutlivesTheHolder(t *testing.T) {
	t.Parallel()
	h := newHost(t).connect()
	start, notice := chat("claude"), filepath.Join(h.home, "the notice")
	start.Launch.Notify = `node write "` + notice + `"`
	session := h.ask(start).Session
	h.turn(session, "one é")
	if told := renamed(t, notice); !strings.Contains(told, session.ID) {
		t.Errorf("the notice is %q", told)
	}

	h.hangUp()
	if now := h.connect().on(session, wire.OpShow); now.Verdict != wire.Live || now.PID != session.PID || now.HolderPID != session.HolderPID || h.hello.Warning != "" {
		t.Fatalf("after the channel closed: %+v %s", now, h.hello.Warning)
	}
	h.turn(session, "two")
	holder := hold(t, session.HolderPID)
	if stopped := h.on(session, wire.OpStop); !exited(*stopped) || !holder.ended(testTimeout) {
		t.Fatalf("after a stop: %+v", stopped)
	}
	h.ask(wire.Call{Op: wire.OpResume, Session: session.ID, Launch: &wire.Launch{Route: wire.Structured}})
	h.turn(session, "three")
	if all := said(h.follow(session, "", func(e wire.Event) bool { return e.Text == "re: three" })); all != "re: one ére: twore: three" {
		t.Errorf("the journal has %q", all)
	}

	h.on(session, wire.OpStop)
	h.on(session, wire.OpRemove)
	h.hangUp()
	h.connect()
	until(t, "the removal of the session's folder", func() bool { return absent(filepath.Join(h.state, "sessions", session.ID)) })
}

func TestWatchSeesEachReplacementOfARecordThatOthersRead(t *testing.T) {
	t.Parallel()
	h := newHost(t).connect()
	session := h.ask(chat("claude")).Session
	other := *h
	other.connect()
	defer other.hangUp()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for title := ""; title != "20"; {
			reply, err := other.try(wire.Call{Op: wire.OpShow, Session: session.ID})
			if err != nil || reply.Session.Verdict != wire.Live {
				t.Errorf("a reader got %+v, %v", reply.Session, err)
				return
			}
			title = reply.Session.Tab.Title
		}
	}()
	h.watch(session, func() {
		for i := range 21 {
			h.ask(wire.Call{Op: wire.OpTab, Session: session.ID, Tab: &wire.TabChange{Title: new(strconv.Itoa(i))}})
		}
	}, func(s wire.Session) bool { return s.Tab.Title == "20" })
	<-done
}

func TestNothingOfATreeIsLeft(t *testing.T) {
	t.Parallel()
	type tree struct {
		*host
		session      *wire.Session
		holder, root process
	}
	orphaned := func(t tree) {
		left := t.watch(t.session, t.holder.kill, func(s wire.Session) bool { return s.HolderPID == 0 })
		if left.Verdict != wire.Live || t.root.ended(0) {
			t.Fatalf("without its holder: %+v", left)
		}
	}
	for name, end := range map[string]func(tree){
		"stop":                  func(t tree) { t.on(t.session, wire.OpStop) },
		"provider killed":       func(t tree) { t.watch(t.session, t.root.kill, exited) },
		"holder killed, stop":   func(t tree) { orphaned(t); t.on(t.session, wire.OpStop) },
		"holder killed, and it": func(t tree) { orphaned(t); t.watch(t.session, t.root.kill, exited) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t).connect()
			session := h.ask(chat("claude")).Session
			orphan, root := hold(t, pid(h.turn(session, "tree"))), hold(t, session.PID)
			end(tree{h, session, hold(t, session.HolderPID), root})
			if now := h.on(session, wire.OpShow); !exited(*now) || !root.ended(0) || !orphan.ended(testTimeout) {
				t.Errorf("something runs on: %+v", now)
			}
		})
	}
}

func TestPidAloneProvesNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t).connect()
	session := h.ask(chat("claude")).Session
	process := hold(t, session.PID)
	original := renamed(t, filepath.Join(h.state, "sessions", session.ID+".json"))
	original = regexp.MustCompile(`,"sum":"\w+"`).ReplaceAllString(original, "")
	original = regexp.MustCompile(`"holder":\{[^}]*`).ReplaceAllString(original, `"holder":{"pid":99999996,"start":1`)
	// Each case is a copy of the live record without its holder, so its pid is that of a running process.
	for i, c := range []struct {
		field, value string
		verdict      wire.Verdict
		evidence     string
	}{
		{`"nothing":`, "", wire.Live, "start time matches"},
		{`"process":\{"pid":\d+,"start":`, "1", wire.Exited, "now belongs to another process"},
		{`"process":\{"pid":`, "99999996", wire.Exited, "is gone"},
		{`"boot":\{"id":`, `"earlier"`, wire.Exited, "has rebooted"},
		{`"(?:hostname|namespace)":`, `"elsewhere"`, wire.Unverifiable, "another machine, elsewhere"},
	} {
		copied := &wire.Session{ID: strings.Repeat(strconv.Itoa(i), len(session.ID))}
		record := regexp.MustCompile(`(`+c.field+`)[^,}]*`).ReplaceAllString(strings.ReplaceAll(original, session.ID, copied.ID), "${1}"+c.value)
		path := filepath.Join(h.state, "sessions", copied.ID)
		check(os.Mkdir(path, 0o700))
		put(path+".json", record)
		if got := h.on(copied, wire.OpShow); got.Verdict != c.verdict || !strings.Contains(got.Evidence, c.evidence) {
			t.Errorf("with %s%s it is %s: %s", c.field, c.value, got.Verdict, got.Evidence)
		}
		if c.verdict != wire.Live {
			_, _ = h.try(wire.Call{Op: wire.OpStop, Session: copied.ID})
		}
	}
	if process.ended(0) {
		t.Error("a stop killed a process that only had the same pid")
	}
}

func TestConversationThatAnotherProcessHasOpenIsNotResumed(t *testing.T) {
	t.Parallel()
	h := newHost(t).connect()
	session := h.ask(chat("claude")).Session
	h.on(session, wire.OpStop)
	outside := spawn.Command(t.Context(), node, "sleep", "--resume="+session.Conversation)
	check(outside.Start())
	hold(t, outside.Process.Pid)
	_, err := h.try(wire.Call{Op: wire.OpResume, Session: session.ID, Launch: &wire.Launch{Route: wire.Structured}})
	if wire.CodeOf(err) != wire.CodeConversationInUse {
		t.Errorf("the resume gave %v", err)
	}
}

func TestHolderLeavesAJobThatForbidsItThroughWMI(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.limits = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if underWine {
		outsiders := folder()
		h.env = append(h.env, "OUTSIDERS="+outsiders)
		put(filepath.Join(must(windows.GetSystemDirectory()), `WindowsPowerShell\v1.0\powershell.exe`), string(must(os.ReadFile(node))))
		if h.connect(); !strings.Contains(h.hello.Warning, "may be killed when the connection ends") {
			t.Errorf("without WMI the warning is %q", h.hello.Warning)
		}
		h.hangUp()
		for range 2 { // The gateway tries one, and the holder needs one.
			var made windows.ProcessInformation
			check(windows.CreateProcess(windows.StringToUTF16Ptr(node), nil, nil, nil, false, windows.CREATE_SUSPENDED|windows.DETACHED_PROCESS, nil, nil, new(windows.StartupInfo), &made))
			hold(t, int(made.ProcessId))
			put(filepath.Join(outsiders, strconv.Itoa(int(made.ProcessId))), "")
		}
	}
	if h.connect(); h.hello.Warning != "" {
		t.Fatal(h.hello.Warning)
	}
	session := h.ask(chat("claude")).Session
	h.hangUp()
	h.limits = sshdLimits
	if answer := h.connect().turn(session, "there?"); answer != "re: there?" {
		t.Errorf("the answer is %q", answer)
	}
}

func (h *host) shows(session *wire.Session, text string) {
	h.Helper()
	var screen string
	defer func() { h.Log(strings.TrimSpace(screen)) }()
	until(h.T, text, func() bool {
		screen = strings.Join(h.ask(wire.Call{Op: wire.OpScreen, Session: session.ID}).Lines, "\n")
		return strings.Contains(screen, text)
	})
}

func TestTerminalIsAConsole(t *testing.T) {
	t.Parallel()
	h := newHost(t).connect()
	session := h.ask(terminal("node", "console")).Session
	h.shows(session, "columns=91")
	h.hangUp()
	h.connect().ask(wire.Call{Op: wire.OpType, Session: session.ID, Keys: []byte("héllo\r")})
	h.shows(session, "heard=héllo")
	h.ask(wire.Call{Op: wire.OpType, Session: session.ID, Keys: []byte("end\r")})
	if ended := h.watch(session, nil, func(s wire.Session) bool { return s.ExitCode != nil }); *ended.ExitCode != 7 {
		t.Errorf("it ended as %s", ended.Evidence)
	}

	shell := h.ask(terminal()).Session
	if !underWine {
		h.ask(wire.Call{Op: wire.OpType, Session: shell.ID, Keys: []byte("set /a 600+78\r")})
		h.shows(shell, "678")
	}
	if stopped := h.on(shell, wire.OpStop); !exited(*stopped) {
		t.Errorf("after a stop: %+v", stopped)
	}
}

// It changes the machine, so it runs alone.
func TestHostThatCannotProveIdentityOffersOnlyTerminals(t *testing.T) {
	if !underWine {
		t.Skip("left out: it takes MachineGuid from the registry, which only a throwaway machine can spare")
	}
	key := must(registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\Cryptography`, registry.ALL_ACCESS))
	guid, _, err := key.GetStringValue("MachineGuid")
	check(errors.Join(err, key.DeleteValue("MachineGuid")))
	defer func() { check(key.SetStringValue("MachineGuid", guid)) }()

	const reason = "cannot prove which process is which: read MachineGuid"
	h := newHost(t).connect()
	proof := h.ask(wire.Call{Op: wire.OpProbe, Probe: &wire.Probe{Provider: "claude"}, Launch: &wire.Launch{}}).Proof
	if proof.Error == nil || !strings.Contains(proof.Error.Error(), reason) {
		t.Errorf("the proof is %s", must(json.Marshal(proof)))
	}
	if _, err := h.try(chat("claude")); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("a chat gave %v", err)
	}
	session := h.ask(terminal("node", "console")).Session
	if h.shows(session, "columns="); h.on(session, wire.OpShow).Verdict != wire.Unverifiable {
		t.Errorf("the terminal is %+v", session)
	}
	if stopped := h.on(session, wire.OpStop); !exited(*stopped) {
		t.Errorf("after a stop: %+v", stopped)
	}
}
