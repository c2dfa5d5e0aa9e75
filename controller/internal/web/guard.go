package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
)

const (
	apiPrefix = "/api/"
	loginPath = apiPrefix + "login"

	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; " +
		"manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// serve is the way in for every request.
func (s *Server) serve(raw http.ResponseWriter, r *http.Request) {
	w := newResponse(raw, r)
	defer w.finish()
	defer s.logPanic(r)
	s.setHeaders(w.Header())
	limitBody(w, r, headerTimeout)
	switch {
	case !s.knowsHost(r.Host):
		http.Error(w, "This page is not served under that name. Open the URL that `orca-ctl web` printed, or give it this one with --url.", http.StatusForbidden)
	case !s.fromOwnPage(r):
		http.Error(w, "Only the page itself may ask for that. Behind a proxy, give `orca-ctl web` the page's address with --url.", http.StatusForbidden)
	case strings.TrimSuffix(r.URL.Path, "/") != strings.TrimSuffix(path.Clean("/"+r.URL.Path), "/"):
		http.NotFound(w, r) // A router further on might clean the path into one under /api/.
	case r.URL.Path == loginPath && r.Method == http.MethodPost:
		s.login(w, r)
	case strings.HasPrefix(r.URL.Path, apiPrefix):
		s.serveBrowser(w, r)
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		s.options.Page.ServeHTTP(w, r)
	default:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "That can only be read.", http.StatusMethodNotAllowed)
	}
}

func (s *Server) logPanic(r *http.Request) {
	if cause := recover(); cause != nil {
		if cause != http.ErrAbortHandler { //nolint:errorlint // It is never wrapped.
			s.options.Log.Error("a request ended in a panic", "path", r.URL.Path, "panic", cause, "stack", string(debug.Stack()))
		}
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) setHeaders(h http.Header) {
	h.Set("Content-Security-Policy", contentSecurityPolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Permissions-Policy", "geolocation=(), microphone=(), payment=(), usb=()")
	h.Set("Cache-Control", "no-store")
	h.Set("X-Accel-Buffering", "no") // nginx would hold a stream back.
	// This header binds every port of the name, so it is sent only where the page has the main one.
	if public, err := url.Parse(s.URL); err == nil && public.Scheme == "https" && public.Port() == "" && !isLoopbackName(public.Hostname()) {
		h.Set("Strict-Transport-Security", "max-age=31536000")
	}
}

// limitBody sets the time in which a request's body must arrive. The deadline would end a stream that has no body.
func limitBody(w http.ResponseWriter, r *http.Request, timeout time.Duration) {
	if r.ContentLength != 0 {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(timeout))
	}
}

// knowsHost refuses a name that someone else has pointed at this address.
func (s *Server) knowsHost(host string) bool {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.Trim(host, "[]")
	}
	if slices.Contains(s.origins, origin("https", name, port)) || slices.Contains(s.origins, origin("http", name, port)) {
		return true
	}
	// Proxies often pass on the name without its port.
	public, err := url.Parse(s.options.URL)
	return err == nil && port == "" && name != "" && strings.EqualFold(name, public.Hostname())
}

// fromOwnPage refuses what another origin asks for, even one on the same host. Anyone may link to the page.
func (s *Server) fromOwnPage(r *http.Request) bool {
	if slices.ContainsFunc(r.Header.Values("Origin"), func(origin string) bool { return !slices.Contains(s.origins, origin) }) {
		return false
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return site == "" || site == "same-origin" || !strings.HasPrefix(r.URL.Path, apiPrefix)
}

type browserKey struct{}

func browserOf(r *http.Request) serve.Device { return r.Context().Value(browserKey{}).(serve.Device) }

// serveBrowser passes a logged-in browser's request to its handler, and ends it if the browser is revoked.
func (s *Server) serveBrowser(w *response, r *http.Request) {
	browser, err := s.browsers.Find(credentialsOf(r))
	if err != nil {
		s.refuse(w, err)
		return
	}
	ctx, release, err := s.browsers.Admit(r.Context(), browser)
	if err != nil {
		s.refuse(w, err)
		return
	}
	// A cut request is over at once, even if its handler goes on with work that must not stop halfway.
	end := sync.OnceFunc(func() {
		if ctx.Err() != nil {
			w.cut()
		}
		release()
	})
	defer end()
	defer context.AfterFunc(ctx, end)()
	s.releaseConn(ctx.Value(connKey{}).(net.Conn))

	limit := int64(maxGuestBody)
	if browser.Scope == share.Control {
		limit = maxBody
	}
	if r.ContentLength > limit {
		http.Error(w, "That is too large to send.", http.StatusRequestEntityTooLarge)
		return
	}
	limitBody(w, r, bodyTimeout)
	r = r.WithContext(context.WithValue(ctx, browserKey{}, browser))
	r.Body = http.MaxBytesReader(w.ResponseWriter, r.Body, limit)
	s.api.ServeHTTP(w, visitor.With(r, &visitor.Visitor{Client: s.clientOf(browser), Grant: browser.Grant(), Name: browser.Label()}))
}

func (s *Server) refuse(w http.ResponseWriter, err error) {
	if errors.Is(err, serve.ErrUnknownBrowser) {
		http.Error(w, "This browser is not logged in. Get a code from `orca-ctl web link`.", http.StatusUnauthorized)
		return
	}
	// Not 401, which would make every browser think that it has been revoked.
	s.options.Log.Error("cannot tell who may log in", "error", err)
	http.Error(w, "The list of browsers cannot be read. See the log of `orca-ctl web`.", http.StatusServiceUnavailable)
}

// clientOf returns a client that is held to the browser's grant, with config.toml as it is now.
func (s *Server) clientOf(browser serve.Device) *ops.Client {
	restricted, _ := s.clients.LoadOrStore(browser.Key, s.options.Client.Restrict(browser.Grant()))
	client := restricted.(*ops.Client).Copy()
	client.Config, _ = config.LoadOrLast(client.Config.Paths)
	return client
}
