//go:build linux

// Command standin is a provider that starts in a millisecond, for tests that
// need thousands of runs. It speaks Claude Code's protocol, keeps a transcript
// as that does, carries out standin.Orders, and writes standin.Evidence.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

// responseWords bounds one response, as a model's limit on its output does.
const responseWords = 50

// notInSlug matches what Claude Code replaces in a folder's path, to name the folder of its transcripts.
var notInSlug = regexp.MustCompile(`[^a-zA-Z0-9]`)

// input is a line from the holder.
type input struct {
	Type, UUID string
	RequestID  string `json:"request_id"`
	Message    struct{ Content []struct{ Text string } }
	Response   struct {
		RequestID string `json:"request_id"`
		Response  struct{ Behavior string }
	}
}

type provider struct {
	conversation string
	answered     chan struct{}
	lingers      atomic.Bool
}

func main() {
	signal.Ignore(syscall.SIGPIPE)
	p := &provider{answered: make(chan struct{}, 1)}
	for i, arg := range os.Args {
		if arg == "--session-id" || arg == "--resume" {
			p.conversation = os.Args[i+1]
		}
	}
	if p.conversation != "" {
		note(standin.Note{Rival: p.rival()})
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var in input
		if err := json.Unmarshal(lines.Bytes(), &in); err != nil {
			log.Fatal(err)
		}
		p.handle(in)
	}
	for p.lingers.Load() {
		time.Sleep(time.Hour)
	}
}

func (p *provider) handle(in input) {
	switch in.Type {
	case "control_request":
		fmt.Printf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":{}}}`+"\n", in.RequestID)
	case "control_response":
		note(standin.Note{Prompt: in.Response.RequestID, Answer: in.Response.Response.Behavior})
		p.answered <- struct{}{}
	case "user":
		text := in.Message.Content[len(in.Message.Content)-1].Text
		order, ok := standin.ParseOrder(text)
		if !ok {
			log.Fatalf("%q is no order", text)
		}
		note(standin.Note{Prompt: order.ID})
		go p.turn(order, in.UUID)
	}
}

func (p *provider) turn(order standin.Order, key string) {
	lifecycle := func(state string) {
		fmt.Printf(`{"type":"command_lifecycle","command_uuid":%q,"state":%q}`+"\n", key, state)
	}
	// The pauses leave time to die with a prompt that nothing shows, and with one that only the transcript does.
	time.Sleep(order.Pause)
	dir, _ := os.Getwd()
	appendLine(filepath.Join(".claude/projects", notInSlug.ReplaceAllString(dir, "-"), p.conversation+".jsonl"), fmt.Appendf(nil, `{"type":"user","uuid":%q}`, key))
	time.Sleep(order.Pause)
	lifecycle("started")
	switch order.Act {
	case standin.Ask:
		fmt.Printf(`{"type":"control_request","request_id":%q,"request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"touch %[1]s"}}}`+"\n", order.ID)
		<-p.answered
	case standin.Spawn:
		if err := exec.Command("setsid", "--fork", "sleep", "100000").Run(); err != nil {
			log.Print(err)
		}
	case standin.Linger:
		p.lingers.Store(true)
	}
	for n := 1; n <= order.Words; n++ {
		if time.Sleep(order.Pause); n%responseWords == 1 {
			fmt.Println(`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}}`)
			fmt.Printf(`{"type":"stream_event","event":{"type":"message_start","message":{"id":"%s-%d"}}}`+"\n", order.ID, n)
		}
		fmt.Printf(`{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":%q}}}`+"\n", order.Word(n))
	}
	fmt.Println(`{"type":"result","subtype":"success"}`)
	lifecycle("completed")
}

// rival is another process that has the conversation among its arguments, or zero.
func (p *provider) rival() int {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		args, _ := os.ReadFile(dir + "/cmdline")
		if pid, _ := strconv.Atoi(filepath.Base(dir)); pid != os.Getpid() && bytes.Contains(args, []byte(p.conversation)) {
			return pid
		}
	}
	return 0
}

func note(n standin.Note) {
	dir, _ := os.Getwd()
	n.Folder, n.PID = filepath.Base(dir), os.Getpid()
	line, _ := json.Marshal(n)
	appendLine(standin.Evidence, line)
}

func appendLine(inHome string, line []byte) {
	path := filepath.Join(os.Getenv("HOME"), inHome)
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // The open says what is wrong.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer file.Close()
		_, err = file.Write(append(line, '\n'))
	}
	if err != nil {
		log.Fatal(err)
	}
}
