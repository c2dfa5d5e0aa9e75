//go:build unix

package web

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
	"orca-ctl.invalid/orca-ctl/wire"
)

// fixture is a real server, in front of a small page and a scripted controller.
type fixture struct {
	*Server
	t      *testing.T
	client *ops.Client
	// base and transport are how browsers reach the server.
	base       string
	transport  http.RoundTripper
	finishWork chan struct{}

	mu       sync.Mutex
	sessions []wire.Session
}

func newFixture(t *testing.T, options Options) *fixture {
	t.Helper()
	f := &fixture{t: t, transport: &http.Transport{}, finishWork: make(chan struct{})}
	for _, id := range []string{"one", "two"} {
		f.sessions = append(f.sessions, wire.Session{ID: id, Host: "gpu1", Name: "name-" + id, Verdict: wire.Live})
	}
	f.client = &ops.Client{Client: clienttest.New(t, func(x clienttest.Exchange) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if x.Op == api.OpCall {
			x.Reply(wire.Reply{Session: &wire.Session{ID: x.Target.Session, Host: "gpu1"}})
			return
		}
		// A watch breaks after each view, and so sees every later change.
		if x.Hosts(api.Host{Name: "gpu1", Contact: api.Connected, Sessions: f.sessions}); x.Op == api.OpHosts {
			x.Reply(wire.Reply{})
		}
	})}
	options.Client, options.Page, options.Log = f.client, testPage(f.finishWork), slog.New(slog.NewTextHandler(t.Output(), nil))
	options.ItemPath = func(item inbox.Item) string { return "/open/" + item.Key() }
	options.Listen = cmp.Or(options.Listen, "127.0.0.1:0")
	f.open(options)
	t.Cleanup(func() { f.Close() })
	return f
}

func (f *fixture) open(options Options) {
	f.t.Helper()
	server, err := Open(options)
	if err != nil {
		f.t.Fatal(err)
	}
	f.Server, f.base = server, server.URL
}

func (f *fixture) restart() {
	f.t.Helper()
	f.Close()
	f.open(f.options)
}

func testPage(finishWork <-chan struct{}) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "visitor: %v%s", visitor.From(r) != nil, strings.Repeat(" ", 5000))
	})
	mux.HandleFunc("/api/who", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, visitor.From(r).Name) })
	mux.HandleFunc("/api/stop/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, err := visitor.From(r).Client.Stop(r.Context(), ops.On(wire.Session{Host: "gpu1", ID: r.PathValue("id")}))
		if err != nil {
			fmt.Fprint(w, wire.CodeOf(err))
		}
	})
	mux.HandleFunc("/api/link", func(w http.ResponseWriter, r *http.Request) {
		_, err := visitor.From(r).Client.LinkBrowser(r.Context(), ops.Offer{Scope: "control", TTL: ops.CodeTTL})
		fmt.Fprint(w, wire.CodeOf(err))
	})
	mux.HandleFunc("/api/upload", func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
	})
	mux.HandleFunc("/api/stream", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	// This one goes on with its work, as a move does.
	mux.HandleFunc("/api/work", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-finishWork
	})
	// This one pays no heed to its context, and is soon blocked by a browser that does not read.
	mux.HandleFunc("/api/flood", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		for _, err := fmt.Fprintln(w, "first"); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	})
	return mux
}

func (f *fixture) link(scope string, sessions ...string) *ops.Link {
	f.t.Helper()
	link, err := f.client.LinkBrowser(f.t.Context(), ops.Offer{Scope: scope, Sessions: sessions, TTL: ops.CodeTTL})
	if err != nil {
		f.t.Fatal(err)
	}
	return link
}

// browser sends the headers that it has been given or has earned.
type browser struct {
	*fixture
	header http.Header
	cookie *http.Cookie
}

func (f *fixture) stranger() *browser {
	return &browser{fixture: f, header: http.Header{"Content-Type": {"application/json"}}}
}

func (f *fixture) loggedIn(scope string, sessions ...string) *browser {
	f.t.Helper()
	b := f.stranger()
	if status := b.login(f.link(scope, sessions...).URL); status != http.StatusOK {
		f.t.Fatalf("login: status %d", status)
	}
	return b
}

// with returns a copy of the browser that sends another value of a header.
func (b *browser) with(name, value string) *browser {
	other := &browser{fixture: b.fixture, header: b.header.Clone()}
	other.header.Set(name, value)
	return other
}

func (b *browser) login(code string) int {
	b.t.Helper()
	body, _ := json.Marshal(loginRequest{code})
	response := b.send(http.MethodPost, loginPath, strings.NewReader(string(body)))
	defer response.Body.Close()
	var reply loginReply
	if cookies := response.Cookies(); json.NewDecoder(response.Body).Decode(&reply) == nil {
		b.cookie = cookies[len(cookies)-1]
		b.header.Set(keyHeader, reply.Key)
		b.header.Set("Cookie", b.cookie.Name+"="+b.cookie.Value)
	}
	return response.StatusCode
}

func (b *browser) send(method, path string, body io.Reader) *http.Response {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, b.base+path, body)
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header, request.Host = b.header.Clone(), cmp.Or(b.header.Get("Host"), request.Host)
	response, err := b.transport.RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	return response
}

// want makes a request, a POST if it has a body, and returns the body of the response, which must have this status.
func (b *browser) want(status int, path, body string) string {
	b.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	response := b.send(method, path, strings.NewReader(body))
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode != status || err != nil {
		b.t.Fatalf("%s %s with %v: status %d, want %d: %.200s (%v)", method, path, b.header, response.StatusCode, status, text, err)
	}
	return strings.TrimSpace(string(text))
}

// stream opens a stream, and returns its rest once the first line has arrived.
func (b *browser) stream(path string) io.Reader {
	b.t.Helper()
	response := b.send(http.MethodGet, path, nil)
	b.t.Cleanup(func() { response.Body.Close() })
	rest := bufio.NewReader(response.Body)
	if line, err := rest.ReadString('\n'); line != "first\n" {
		b.t.Fatalf("the stream begins with %q: %v", line, err)
	}
	return rest
}

// revoke shuts the browser out as another process would, and returns once its requests have ended.
func (b *browser) revoke() {
	b.t.Helper()
	label := b.want(http.StatusOK, "/api/who", "")
	if _, err := b.client.Revoke(b.t.Context(), strings.TrimSuffix(label[strings.Index(label, "(")+1:], ")")); err != nil {
		b.t.Fatal(err)
	}
}
