//go:build unix

package web

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestOtherHostsAndOriginsAreRefused(t *testing.T) {
	f := newFixture(t, Options{})
	b := f.loggedIn("control")
	_, port, _ := net.SplitHostPort(f.Address)
	code := f.link("control").Code
	for _, from := range []*browser{
		b.with("Host", "rebound.example:"+port), b.with("Host", "127.0.0.1:1"), b.with("Host", "localhost"), b.with("Host", "localhost.example:"+port),
		b.with("Origin", "http://127.0.0.1:1"), b.with("Origin", "null"), b.with("Origin", "https://"+f.Address), b.with("Origin", f.URL+".example"),
		b.with("Sec-Fetch-Site", "same-site"),
	} {
		from.want(http.StatusForbidden, "/api/stream", "")
		from.want(http.StatusForbidden, "/api/stop/one", "{}")
		from.want(http.StatusForbidden, loginPath, `{"code":"`+code+`"}`)
	}
	b.with("Host", "rebound.example:"+port).want(http.StatusForbidden, "/", "")
	b.with("Content-Type", "text/plain").want(http.StatusUnsupportedMediaType, loginPath, `{"code":"`+code+`"}`)
	b.with("Sec-Fetch-Site", "cross-site").want(http.StatusOK, "/", "")
	b.with("Host", "LOCALHOST:"+port).with("Origin", "http://localhost:"+port).want(http.StatusOK, "/api/who", "")
}

func TestResponsesAreCompressedAndCarryThePolicy(t *testing.T) {
	b := newFixture(t, Options{}).loggedIn("watch")
	for _, path := range []string{"/", "/api/stream", "/x/../y"} {
		response := b.send(http.MethodGet, path, nil)
		response.Body.Close()
		h := response.Header
		if policy := h.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") ||
			h.Get("X-Content-Type-Options") != "nosniff" || h.Get("Cache-Control") != "no-store" || response.Uncompressed != (response.StatusCode == http.StatusOK) {
			t.Errorf("%s: %v, compressed %v", path, h, response.Uncompressed)
		}
	}
	if got := b.with("Accept-Encoding", "gzip;q=0, br").want(http.StatusOK, "/", ""); got != "visitor: false" {
		t.Errorf("a browser that refuses gzip got %q", got)
	}
}

func TestBodiesAndStreamsAreBounded(t *testing.T) {
	f := newFixture(t, Options{})
	guest, large := f.loggedIn("answer"), strings.Repeat(" ", maxGuestBody+1)
	f.stranger().want(http.StatusRequestEntityTooLarge, loginPath, large[:maxLoginBody+1])
	f.loggedIn("control").want(http.StatusOK, "/api/upload", large)
	// The reader hides the length, so the body comes in chunks.
	response := guest.send(http.MethodPost, "/api/upload", io.MultiReader(strings.NewReader(large)))
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a guest's large body: status %d", response.StatusCode)
	}
	oldest := guest.stream("/api/stream")
	for range 64 {
		guest.stream("/api/stream")
	}
	if _, err := io.Copy(io.Discard, oldest); err == nil {
		t.Error("the oldest stream was not cut")
	}
}
