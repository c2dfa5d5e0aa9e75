//go:build unix

package known_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/wire"
)

var recording = flag.Bool("record", false, "rewrite testdata with what the real providers say")

// record keeps the lines seen so far, with long strings and lists cut short.
func (r *run) record() {
	if !*recording {
		return
	}
	var out bytes.Buffer
	for _, line := range r.seen {
		var message any
		r.must(json.Unmarshal([]byte(strings.NewReplacer(r.cwd, "/home/dev/app", r.home, "/home/dev").Replace(string(line))), &message))
		r.must(json.NewEncoder(&out).Encode(shorten(message)))
	}
	r.must(os.WriteFile(filepath.Join("testdata", r.name+".jsonl"), out.Bytes(), 0o644))
}

func shorten(value any) any {
	switch value := value.(type) {
	case string:
		if len(value) > 80 || strings.Contains(value, strings.TrimPrefix(os.TempDir(), "/")) {
			return "…"
		}
	case []any:
		value = value[:min(len(value), 4)]
		for i := range value {
			value[i] = shorten(value[i])
		}
		return value
	case map[string]any:
		for name := range value {
			value[name] = shorten(value[name])
		}
	}
	return value
}

func recorded(t testing.TB, name string) []byte {
	lines, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

// replay feeds an adapter lines. It prompts whenever it may, and approves everything.
type replay struct {
	*ledger
	adapter       provider.Adapter
	prompts, read int
}

func newReplay(t testing.TB, name string, spec provider.Spec) *replay {
	p, err := known.Lookup(name, wire.Program{ACP: name == "custom"})
	if err != nil {
		t.Fatal(err)
	}
	r := &replay{ledger: &ledger{t: t}}
	if r.adapter, err = p.Open(spec, r.ledger); err != nil {
		t.Fatal(err)
	}
	r.adapter.Start()
	return r
}

// feed returns the events that the lines caused. The line "interrupt" is one.
func (r *replay) feed(lines ...string) []wire.Event {
	from := len(r.events)
	for _, line := range lines {
		if line == "interrupt" && r.ready {
			r.adapter.Interrupt()
		} else if r.failure == nil {
			r.adapter.Handle([]byte(line))
		}
		for ; r.read < len(r.events); r.read++ {
			if e := r.events[r.read]; e.Kind == wire.KindRequest {
				r.adapter.Answer(wire.Answer{Request: e.ID, State: wire.StateApproved})
			}
		}
		if _, settled := r.find(0, unblocksNext(fmt.Sprint("p", r.prompts))); r.ready && (settled || r.prompts == 0) {
			r.prompts++
			r.adapter.Prompt(provider.Prompt{ID: fmt.Sprint("p", r.prompts), Key: key(r.prompts), Prompt: wire.Prompt{Text: "go"}})
		}
	}
	return r.events[from:]
}

// midTurn replays a real session up to its first request.
func midTurn(t *testing.T, name string) (r *replay, rest []string) {
	r = newReplay(t, name, provider.Spec{Options: wire.Options{Permissions: wire.PermitAsk}})
	rest = strings.Split(string(recorded(t, name)), "\n")
	for asked := false; !asked; rest = rest[1:] {
		asked = slices.ContainsFunc(r.feed(rest[0]), is(wire.KindRequest))
	}
	return r, rest
}

func fuzz(f *testing.F, name string) {
	lines := recorded(f, name)
	f.Add(lines)
	f.Add(slices.Concat(lines[:len(lines)/2], []byte("\ninterrupt\n"), lines[len(lines)/2:]))
	f.Fuzz(func(t *testing.T, lines []byte) {
		r := newReplay(t, name, provider.Spec{Options: wire.Options{Permissions: wire.PermitAsk}})
		if _, err := json.Marshal(r.feed(strings.Split(string(lines), "\n")...)); err != nil {
			t.Errorf("the events cannot be journaled: %v", err)
		}
	})
}

func FuzzClaude(f *testing.F) { fuzz(f, "claude") }
func FuzzCodex(f *testing.F)  { fuzz(f, "codex") }
func FuzzACP(f *testing.F)    { fuzz(f, "opencode") }

func TestUnknownLinesAreJournaledAndHarmNothing(t *testing.T) {
	for _, name := range every {
		r, rest := midTurn(t, name)
		request := `{"id":"novel","method":"crystal/ball"}`
		if name == "claude" {
			request = `{"type":"control_request","request_id":"novel","request":{"subtype":"crystal_ball"}}`
		}
		huge := `{"type":"novelty","method":"novelty","text":"` + strings.Repeat("x", 20<<20) + `"}`
		for _, line := range []string{"Segmentation fault", `{"type":"result"`, "null", "[1]", "\xff", huge, request} {
			if got := r.feed(line); len(got) != 1 || got[0].Kind != wire.KindRaw || got[0].Text != line {
				t.Errorf("%s: %.40q gave %d events", name, line, len(got))
			}
		}
		if reply := string(r.written[len(r.written)-1]); !strings.Contains(reply, `"novel"`) || !strings.Contains(reply, `"error"`) {
			t.Errorf("%s: an unknown request was answered with %s", name, reply)
		}
		r.feed(rest...)
		if end, _ := r.find(0, unblocksNext("p2")); end.State != wire.StateCompleted {
			t.Errorf("%s: the session did not go on: %+v", name, end)
		}
	}
}

func TestTextOf20MBThatComesWholeIsKept(t *testing.T) {
	text := strings.Repeat("word ", 4<<20)
	for name, format := range map[string]string{
		"claude":   `{"type":"assistant","message":{"id":"big","content":[{"type":"text","text":"TEXT"}]}}`,
		"codex":    `{"method":"item/completed","params":{"threadId":"THREAD","item":{"type":"agentMessage","id":"big","text":"TEXT"}}}`,
		"opencode": `{"method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"TEXT"}}}}`,
	} {
		r, _ := midTurn(t, name)
		if got := joined(r.feed(strings.NewReplacer("TEXT", text, "THREAD", r.conversation).Replace(format)), wire.KindText); got != text {
			t.Errorf("%s: %d of %d bytes", name, len(got), len(text))
		}
	}
}

// Only a subscription gives a reset time, and only older versions lack the
// cost of a turn, so these lines follow the SDK's types.
func TestClaudeLimitAndRunningTotal(t *testing.T) {
	r, _ := midTurn(t, "claude")
	r.feed(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1900000000}}`,
		`{"type":"assistant","error":"rate_limit","message":{}}`,
		`{"type":"result","subtype":"success","is_error":true,"total_cost_usd":2,"usage":{"input_tokens":1},"errors":"of another type"}`)
	if limited, _ := r.find(0, is(wire.KindStatus, wire.StateRateLimited)); !limited.Until.Equal(time.Unix(1900000000, 0)) {
		t.Errorf("limited = %+v", limited)
	}
	from := len(r.events)
	r.feed(`{"type":"result","subtype":"success","total_cost_usd":2.5,"usage":{"input_tokens":1,"cache_read_input_tokens":9},"user_message_uuids":["` + key(2) + `"]}`)
	if e, ok := r.find(from, is(wire.KindUsage)); !ok || *e.Usage != (wire.Usage{InputTokens: 10, CachedTokens: 9, CostUSD: 0.5}) {
		t.Errorf("usage = %+v", e.Usage)
	}
}

func TestBareACPAgentRefusesByName(t *testing.T) {
	const hello = `{"id":1,"result":{"protocolVersion":1}}`
	for _, spec := range []provider.Spec{{Conversation: "c"}, {Conversation: "c", Fork: true}} {
		r := newReplay(t, "custom", spec)
		if r.feed(hello); wire.CodeOf(r.failure) != wire.CodeUnsupported {
			t.Errorf("%+v gave %v", spec, r.failure)
		}
	}
	r := newReplay(t, "custom", provider.Spec{Args: []string{"serve"}, Options: wire.Options{Permissions: wire.PermitAsk}})
	r.feed(hello, `{"id":2,"result":{"sessionId":"s"}}`)
	if args, _ := r.adapter.Command(); !r.ready || !slices.Equal(args, []string{"serve"}) {
		t.Errorf("ready %v, arguments %q", r.ready, args)
	}
	if err := r.adapter.CheckPrompt(wire.Prompt{Images: make([]wire.Image, 1)}); wire.CodeOf(err) != wire.CodeUnsupported {
		t.Errorf("an image gave %v", err)
	}
	if got := r.feed(`{"id":3,"error":{"code":-32602,"message":"Invalid params"}}`); len(got) != 1 || got[0].State != wire.StateRejected {
		t.Errorf("a refused prompt gave %+v", got)
	}
}

func TestUnknownProviderNamesTheKnown(t *testing.T) {
	if _, err := known.Lookup("clyde", wire.Program{}); wire.CodeOf(err) != wire.CodeUsage || !strings.Contains(err.Error(), "claude, codex, gemini, opencode") {
		t.Errorf("got %v", err)
	}
}
