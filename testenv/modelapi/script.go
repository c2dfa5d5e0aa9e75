package modelapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"
)

// A Step is one part of a scripted reply. A tool call ends the response; the
// steps after it answer the request that brings the tool's result.
type Step interface{ step() }

type (
	speech struct {
		kind   blockKind
		chunks []string
	}
	pause   time.Duration
	failure struct {
		status int
		reset  time.Time // Of a usage limit.
	}
	call struct {
		server, name string
		args         json.RawMessage
	}
	shell string
)

func (speech) step()  {}
func (pause) step()   {}
func (failure) step() {}
func (call) step()    {}
func (shell) step()   {}
func (*Gate) step()   {}

// Text streams each chunk as one delta. Text steps with only gates and pauses
// between them form one message.
func Text(chunks ...string) Step { return speech{textBlock, chunks} }

// Think streams thinking, which Codex calls a reasoning summary.
func Think(chunks ...string) Step { return speech{thinkingBlock, chunks} }

// Pause paces a reply for a person to watch. Tests use a Gate.
func Pause(d time.Duration) Step { return pause(d) }

// Fail answers with an HTTP error, and so does every retry. It must come first
// in a script or straight after a tool call.
func Fail(status int) Step { return failure{status: status} }

// UsageLimit answers that a subscription is used up until reset, which is kept
// to the second. It goes where Fail may.
func UsageLimit(reset time.Time) Step { return failure{http.StatusTooManyRequests, reset} }

// Shell calls the provider's shell tool. A command that writes, such as
// "touch x", needs approval in Claude's default mode and under Codex's
// untrusted and on-request policies; one that only reads may run unasked.
func Shell(command string) Step { return shell(command) }

// Tool calls a tool by the provider's own name for it. It panics unless args
// is JSON.
func Tool(name, args string) Step { return MCP("", name, args) }

// MCP calls a tool of an MCP server, named as each provider expects.
func MCP(server, tool, args string) Step {
	if !json.Valid([]byte(args)) {
		panic(fmt.Sprintf("arguments of %s are not JSON: %s", tool, args))
	}
	return call{server, tool, json.RawMessage(args)}
}

// A Gate is a step that holds the reply until Release, and never again after.
type Gate struct {
	reached, released chan struct{}
	reach, release    sync.Once
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	return &Gate{reached: make(chan struct{}), released: make(chan struct{})}
}

// Reached is closed once all that precedes the gate was sent to a provider.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Wait blocks until the gate is reached.
func (g *Gate) Wait(t testing.TB) {
	t.Helper()
	select {
	case <-g.reached:
	case <-time.After(waitTimeout):
		t.Fatalf("no reply reached the gate in %v", waitTimeout)
	}
}

// Release lets the reply go on.
func (g *Gate) Release() { g.release.Do(func() { close(g.released) }) }
