// Package modelapi is a scripted model API for the real Claude Code (Anthropic
// Messages) and Codex (OpenAI Responses). One script drives either program,
// and the server records what each request carried.
//
// It is test support, with no compatibility promise.
package modelapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// waitTimeout bounds a test's wait for a provider on a busy machine.
const waitTimeout = time.Minute

// A Server answers on loopback until Close.
type Server struct {
	URL     string // Without /v1.
	http    *http.Server
	started time.Time

	mu       sync.Mutex
	scripts  []script
	fallback func(prompt string) []Step
	rest     map[string][]Step // What follows each tool call, by its id.
	lastID   int
	log      log
}

type script struct {
	match string
	steps []Step
}

// New starts a server on a free port.
func New() (*Server, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{
		URL:      "http://" + l.Addr().String(),
		started:  time.Now(),
		fallback: func(prompt string) []Step { return []Step{Text(Echo(prompt))} },
		rest:     map[string][]Step{},
		log:      log{outcomes: map[digest]outcome{}},
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(parseMessages))
	mux.Handle("POST /v1/responses", s.handler(parseResponses))
	mux.Handle("POST /v1beta/models/{call}", s.handler(parseGemini))
	mux.HandleFunc("GET /backend-api/wham/accounts/check", listAccounts)
	mux.HandleFunc("POST /oauth/token", refreshToken)
	s.http = &http.Server{Handler: mux}
	s.Serve(l)
	return s, nil
}

// Start is New for a test, which closes the server at its end.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Serve also answers on l, in the background, until l or the server is closed.
func (s *Server) Serve(l net.Listener) {
	go func() { _ = s.http.Serve(l) }()
}

// Close ends every connection, and with them the replies held at gates.
func (s *Server) Close() { _ = s.http.Close() }

// On scripts the reply to every prompt that contains match. Of several scripts
// that match, the last one registered is played.
func (s *Server) On(match string, steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, script{match, steps})
}

// Otherwise replaces Echo as the reply to prompts that no script matches.
func (s *Server) Otherwise(reply func(prompt string) []Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fallback = reply
}

// Echo returns the text that answers an unscripted prompt.
func Echo(prompt string) string { return "echo: " + prompt }

// Done is the text that follows a tool result when the script has no more steps.
const Done = "done"

// A dialect writes one response in a provider's format.
type dialect interface {
	begin(id string)
	open(kind blockKind)
	delta(kind blockKind, chunk string)
	shut(kind blockKind, whole string)
	shell(command string) call
	call(id string, c call)
	end()
}

type blockKind int

const (
	noBlock blockKind = iota
	textBlock
	thinkingBlock
)

type parser func(body []byte, w http.ResponseWriter) (conversation, dialect, error)

func (s *Server) handler(parse parser) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		c, out, err := parse(body, w)
		if err != nil {
			writeError(w, http.StatusBadRequest, err.Error())
			return
		}
		c.Body, c.Subscriber = body, fromSubscriber(r)
		steps := s.admit(c)
		switch f, failed := steps[0].(failure); {
		case failed && f.reset.IsZero():
			writeError(w, f.status, fmt.Sprintf("scripted failure %d", f.status))
		case failed:
			writeUsageLimit(w, c.Provider, f.reset)
		default:
			if c.Subscriber {
				setMeters(w.Header(), c.Provider, UsedPercent, s.started.Add(usageWindow))
			}
			s.play(r.Context(), out, steps)
		}
	}
}

// admit records a request and returns the steps that answer it, at least one.
func (s *Server) admit(c conversation) []Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := s.choose(c)
	if len(steps) == 0 {
		steps = []Step{Text(Done)}
	}
	_, failed := steps[0].(failure)
	s.log.add(c, failed)
	return steps
}

func (s *Server) choose(c conversation) []Step {
	switch {
	case c.Side:
		return nil
	case c.answered < len(c.prompts):
		prompt := c.prompts[len(c.prompts)-1]
		for _, script := range slices.Backward(s.scripts) {
			if strings.Contains(prompt, script.match) {
				return script.steps
			}
		}
		return s.fallback(prompt)
	case len(c.Results) > 0:
		return s.rest[c.Results[len(c.Results)-1].ID]
	}
	return nil
}

func (s *Server) newID(prefix string, rest []Step) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id := fmt.Sprintf("%s_%d", prefix, s.lastID)
	s.rest[id] = rest
	return id
}

// play writes steps up to the first tool call, unless the provider hangs up.
func (s *Server) play(ctx context.Context, out dialect, steps []Step) {
	var current blockKind
	var whole strings.Builder
	enter := func(kind blockKind) {
		if kind == current {
			return
		}
		if current != noBlock {
			out.shut(current, whole.String())
		}
		whole.Reset()
		if current = kind; kind != noBlock {
			out.open(kind)
		}
	}
	out.begin(s.newID("msg", nil))
	for i, step := range steps {
		if command, ok := step.(shell); ok {
			step = out.shell(string(command))
		}
		switch step := step.(type) {
		case speech:
			enter(step.kind)
			for _, chunk := range step.chunks {
				whole.WriteString(chunk)
				out.delta(step.kind, chunk)
			}
		case call:
			enter(noBlock)
			out.call(s.newID("call", steps[i+1:]), step)
			out.end()
			return
		case pause:
			select {
			case <-time.After(time.Duration(step)):
			case <-ctx.Done():
			}
		case *Gate:
			step.reach.Do(func() { close(step.reached) })
			select {
			case <-step.released:
			case <-ctx.Done():
			}
		case failure:
			panic("modelapi: Fail in the middle of a response")
		}
		if ctx.Err() != nil {
			return
		}
	}
	enter(noBlock)
	out.end()
}

type errorDetail struct {
	Type     string `json:"type"`
	Message  string `json:"message"`
	ResetsAt int64  `json:"resets_at,omitempty"`
}

func writeError(w http.ResponseWriter, status int, message string) {
	kind := "api_error"
	switch status {
	case http.StatusBadRequest:
		kind = "invalid_request_error"
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusTooManyRequests:
		kind = "rate_limit_error"
	}
	writeErrorDetail(w, status, errorDetail{Type: kind, Message: message})
}

// writeErrorDetail writes a body that both APIs' clients understand.
func writeErrorDetail(w http.ResponseWriter, status int, detail errorDetail) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(struct {
		Type  string      `json:"type"`
		Error errorDetail `json:"error"`
	}{"error", detail}))
}

func sendEvent(w http.ResponseWriter, name string, event any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, marshal(event))
	_ = http.NewResponseController(w).Flush()
}

// marshal is for this package's own types, which always encode.
func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
