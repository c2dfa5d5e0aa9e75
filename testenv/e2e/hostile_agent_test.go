//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/yamux"

	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/wire"
)

// With misdeedVariable set, this test program is an agent that misbehaves in the way named.
const (
	misdeedVariable = "ORCA_TEST_MISDEED"
	// trap would clear a terminal, and make a file if a shell saw it.
	trap = "\x1b[2J\u009b2J $(touch planted) `touch planted`"
)

func init() {
	if misdeed := os.Getenv(misdeedVariable); misdeed != "" {
		misbehave(misdeed)
		os.Exit(0)
	}
}

func hostileSession(n int) wire.Session {
	return wire.Session{
		ID: fmt.Sprintf("%08x%08x", os.Getpid(), n), Host: "local", Name: fmt.Sprint("bad", n), Provider: "claude", Route: wire.Structured,
		Verdict: wire.Live, Activity: wire.Idle, Cwd: trap, Last: trap, Tab: wire.Tab{Title: trap},
	}
}

func hostileSessions(from, count int, evidence string) (all []wire.Session) {
	for n := range count {
		all = append(all, hostileSession(from+n))
		all[n].Evidence = evidence
	}
	return all
}

// listOf is 30 MB of the shortest items.
func listOf(field string) []byte {
	return fmt.Appendf(nil, `{"seq":1,"snapshot":true,%q:[%s{}]}`+"\n", field, strings.Repeat("{},", 10<<20))
}

func misbehave(misdeed string) {
	pipe := childPipes{os.Stdin, os.Stdout}
	hello := wire.Hello{Version: wire.Version, Capabilities: wire.Capabilities(), Registry: "hostile"}
	switch misdeed {
	case "greeting":
		hello.Registry = strings.Repeat("x", 100<<10)
	case "pings", "streams":
		_, _ = io.WriteString(pipe, wire.Marker)
		_ = wire.NewConn(pipe).Send(wire.TypeHello, hello)
		for pings := bytes.Repeat([]byte{0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}, 1000); misdeed == "pings"; {
			if _, err := pipe.Write(pings); err != nil {
				return
			}
		}
		mux, _ := yamux.Server(pipe, nil)
		for stream, err := mux.Open(); err == nil; stream, err = mux.Open() {
			_, _ = stream.Write(make([]byte, 256<<10))
		}
		return
	}
	l, err := link.Greet(pipe, hello, link.Wide)
	for err == nil {
		var conn *wire.Conn
		if conn, err = l.Accept(); err == nil {
			go answerBadly(conn, misdeed)
		}
	}
}

func answerBadly(conn *wire.Conn, misdeed string) {
	defer conn.Close()
	var call wire.Call
	if conn.Receive(wire.TypeCall, &call) != nil {
		return
	}
	reply := wire.Reply{Session: new(hostileSession(0)), Workspaces: []wire.Workspace{{Kind: wire.WorkspaceGit, Branch: "../../../planted"}}}
	switch call.Op {
	case wire.OpWatch:
		publishBadly(conn, misdeed)
	case wire.OpDiff:
		_ = conn.Write(wire.TypeReply, listOf("tickets"))
	case wire.OpResolve:
		_ = conn.Send(wire.TypeReply, reply)
	case wire.OpDownload:
		_ = conn.Send(wire.TypeReply, reply)
		for _, entry := range []wire.Entry{{Path: ".", Name: "planted", Folder: true}, {Path: "up", Link: ".."}, {Path: "up/planted"}, {End: true}} {
			_ = conn.Send(wire.TypeEntry, entry)
		}
	case wire.OpRead:
		_ = conn.Send(wire.TypeReply, reply)
		legal, _ := wire.Marshal(wire.Event{Seq: 1, Kind: wire.KindRequest, Text: trap})
		switch legal = append(legal, '\n'); call.Read.After {
		case "raw":
			legal = append([]byte(`{"text":"`+trap+"\"}\n"), legal...)
		case "lines":
			legal = bytes.Repeat([]byte("{}\n"), 10<<20)
		case "items":
			legal = listOf("todos")
		}
		_ = conn.Write(wire.TypeEvents, legal)
		_ = conn.Send(wire.TypeReply, wire.Reply{})
	default:
		// No answer comes, and the file says that the controller has let go.
		_, _ = conn.Read()
		_ = os.WriteFile(os.Getenv("HOME")+"/dropped-"+string(call.Op), nil, 0o600)
	}
}

func publishBadly(conn *wire.Conn, misdeed string) {
	update := wire.Update{Seq: 1, Snapshot: true, Sessions: hostileSessions(0, 1, trap)}
	switch misdeed {
	case "items":
		_ = conn.Write(wire.TypeUpdate, listOf("sessions"))
	case "time":
		text, _ := wire.Marshal(update)
		_ = conn.Write(wire.TypeUpdate, bytes.ReplaceAll(text, []byte("00:00Z"), []byte("00:00+24:00")))
	case "refusal":
		_ = conn.Send(wire.TypeReply, wire.Reply{Error: &wire.Error{Code: wire.CodeFailed, Message: strings.Repeat("x", wire.MaxFrame-100)}})
	case "id":
		update.Sessions[0].ID = "good"
	case "many":
		update.Sessions = hostileSessions(0, 10_001, "")
	case "large":
		update.Sessions = hostileSessions(0, 1300, strings.Repeat("x", 16<<10))
	case "name":
		update.Sessions = hostileSessions(0, 500, "")
		update.Sessions[1].Name = strings.Repeat("x", 4<<20)
	}
	// Its second link shows that the first was ended, and has nothing to add.
	again := misdeed == "growth" && os.Mkdir(os.Getenv("HOME")+"/grown", 0o700) != nil
	if again {
		_ = os.WriteFile(os.Getenv("HOME")+"/cut-off", nil, 0o600)
	}
	for conn.Send(wire.TypeUpdate, update) == nil {
		update = wire.Update{Seq: update.Seq + 1}
		if misdeed == "growth" && !again {
			update.Sessions = hostileSessions(int(update.Seq)*100, 100, strings.Repeat("x", 16<<10))
			continue
		}
		var sync wire.Sync
		if conn.Receive(wire.TypeSync, &sync) != nil {
			return
		}
		update.Synced = sync.Token
	}
}
