//go:build unix

// Package drive talks to a real provider through its pipes, just enough to
// check the test environment without any of the product.
package drive

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Args holds each provider's arguments for its structured mode.
var Args = map[string][]string{
	"claude": strings.Fields(`-p --input-format stream-json --output-format stream-json --verbose
		--include-partial-messages --permission-prompt-tool stdio --permission-mode default`),
	"codex": {"app-server"},
}

// A Session is one conversation with a running provider.
type Session struct {
	t            testing.TB
	provider     string
	in           io.Writer
	out          *json.Decoder
	thread, turn string
}

// A Turn is what the provider showed until it was idle again.
type Turn struct {
	Text, Thinking string
	Approvals      int
	Failed         bool
}

// line has the fields that matter here from both protocols.
type line struct {
	Type      string
	RequestID string `json:"request_id"`
	IsError   bool   `json:"is_error"`
	Event     struct {
		Delta struct{ Text, Thinking string }
	}

	ID     json.RawMessage
	Method string
	Error  json.RawMessage
	Result json.RawMessage
	Params struct {
		Delta  string
		Thread struct{ ID string }
		Turn   struct{ ID, Status string }
	}
}

// Start runs cmd, which must be the provider with its Args. For Codex, thread
// is the JSON parameters of thread/start.
func Start(t testing.TB, provider string, cmd *exec.Cmd, thread string) *Session {
	t.Helper()
	in, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		in.Close()
		_, _ = io.Copy(io.Discard, out)
		_ = cmd.Wait()
		watchdog.Stop()
	})
	s := &Session{t: t, provider: provider, in: in, out: json.NewDecoder(out)}
	if provider == "codex" {
		s.send(`{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"0"}}}`)
		for s.next().Result == nil {
		}
		s.send(`{"method":"initialized"}`)
		s.send(`{"id":2,"method":"thread/start","params":%s}`, thread)
		for s.thread == "" {
			s.thread = s.next().Params.Thread.ID
		}
	}
	return s
}

func (s *Session) send(format string, args ...any) {
	s.t.Helper()
	if _, err := fmt.Fprintf(s.in, format+"\n", args...); err != nil {
		s.t.Fatalf("write to %s: %v", s.provider, err)
	}
}

func (s *Session) next() (l line) {
	s.t.Helper()
	if err := s.out.Decode(&l); err != nil {
		s.t.Fatalf("read from %s: %v", s.provider, err)
	}
	if l.ID != nil && l.Error != nil {
		s.t.Fatalf("%s refused: %s", s.provider, l.Error)
	}
	if l.Method == "turn/started" {
		s.turn = l.Params.Turn.ID
	}
	return l
}

// Send writes a prompt in plain ASCII, with PNG images in base64.
func (s *Session) Send(prompt string, images ...string) {
	s.t.Helper()
	imageFormat := `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}}`
	if s.provider == "codex" {
		imageFormat = `{"type":"image","url":"data:image/png;base64,%s"}`
	}
	content := fmt.Sprintf(`{"type":"text","text":%q}`, prompt)
	for _, image := range images {
		content += "," + fmt.Sprintf(imageFormat, image)
	}
	if s.provider == "codex" {
		s.turn = ""
		s.send(`{"id":3,"method":"turn/start","params":{"threadId":%q,"effort":"low","input":[%s]}}`, s.thread, content)
	} else {
		s.send(`{"type":"user","message":{"role":"user","content":[%s]}}`, content)
	}
}

// Interrupt asks for the end of the running turn.
func (s *Session) Interrupt() {
	s.t.Helper()
	if s.provider != "codex" {
		s.send(`{"type":"control_request","request_id":"i","request":{"subtype":"interrupt"}}`)
		return
	}
	for s.turn == "" {
		s.next()
	}
	s.send(`{"id":4,"method":"turn/interrupt","params":{"threadId":%q,"turnId":%q}}`, s.thread, s.turn)
}

// Read follows the turn, approving all it asks, to its end or, if until is not
// empty, until the text contains that.
func (s *Session) Read(until string) (turn Turn) {
	s.t.Helper()
	for until == "" || !strings.Contains(turn.Text, until) {
		switch l := s.next(); l.Type + l.Method {
		case "stream_event":
			turn.Text += l.Event.Delta.Text
			turn.Thinking += l.Event.Delta.Thinking
		case "item/agentMessage/delta":
			turn.Text += l.Params.Delta
		case "item/reasoning/summaryTextDelta":
			turn.Thinking += l.Params.Delta
		case "control_request":
			turn.Approvals++
			s.send(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{"behavior":"allow"}}}`, l.RequestID)
		case "item/commandExecution/requestApproval":
			turn.Approvals++
			s.send(`{"id":%s,"result":{"decision":"accept"}}`, l.ID)
		case "mcpServer/elicitation/request":
			turn.Approvals++
			s.send(`{"id":%s,"result":{"action":"accept","content":{}}}`, l.ID)
		case "result", "turn/completed":
			turn.Failed = l.IsError || l.Params.Turn.Status == "failed"
			return turn
		}
	}
	return turn
}

// Ask sends a prompt and reads its whole turn.
func (s *Session) Ask(prompt string, images ...string) Turn {
	s.t.Helper()
	s.Send(prompt, images...)
	return s.Read("")
}
