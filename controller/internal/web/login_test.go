//go:build unix

package web

import (
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
)

func TestDataNeedsBothTheCookieAndTheKey(t *testing.T) {
	f := newFixture(t, Options{})
	b, other := f.loggedIn("control"), f.loggedIn("control")
	if !b.cookie.HttpOnly || b.cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %v", b.cookie)
	}
	for _, intruder := range []*browser{
		f.stranger(), b.with(keyHeader, ""), b.with("Cookie", ""), b.with(keyHeader, b.cookie.Value),
		b.with("Cookie", b.cookie.Name+"="+other.cookie.Value), b.with("Cookie", b.cookie.Name+"="+f.link("control").Code),
	} {
		for _, path := range []string{"/api/who", "/api/stream", "/api/push", "/api/login", "/api/", "/%61pi/who"} {
			intruder.want(http.StatusUnauthorized, path, "")
		}
		intruder.want(http.StatusUnauthorized, "/api/logout", "{}")
		intruder.want(http.StatusNotFound, "/x/../api/who", "")
		intruder.want(http.StatusMethodNotAllowed, "/", "{}")
	}
	if got := b.want(http.StatusOK, "/", ""); got != "visitor: false" {
		t.Errorf("a public path got %q", got)
	}
	// A server on another port can set a cookie of the same name, which comes first.
	b.with("Cookie", b.cookie.Name+"=planted; "+b.header.Get("Cookie")).want(http.StatusOK, "/api/who", "")
	f.restart()
	b.want(http.StatusOK, "/api/who", "")
}

func TestCodeLetsInOneBrowserAndIsNeverStored(t *testing.T) {
	f := newFixture(t, Options{})
	link := f.link("watch")
	if base, code, _ := strings.Cut(link.URL, "#"); base != f.URL+"/login" || code != link.Code {
		t.Errorf("the link is %s", link.URL)
	}
	var racing sync.WaitGroup
	var winner atomic.Pointer[browser]
	for range 8 {
		racing.Go(func() {
			// As pasted by hand.
			if b := f.stranger(); b.login(" "+strings.ToLower(link.Code[:5])+" "+link.Code[5:]+"\n") == http.StatusOK && winner.Swap(b) != nil {
				t.Error("the code worked twice")
			}
		})
	}
	racing.Wait()
	secrets := []string{winner.Load().cookie.Value, winner.Load().header.Get(keyHeader), f.link("watch").Code}
	err := filepath.WalkDir(string(f.store), func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		for _, secret := range secrets {
			if strings.Contains(string(content), secret) {
				t.Errorf("%s holds a secret", path)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestExpiredAndWithdrawnCodesAreRefused(t *testing.T) {
	f := newFixture(t, Options{})
	expired, err := f.client.LinkBrowser(t.Context(), ops.Offer{Scope: "watch", TTL: time.Nanosecond})
	if err != nil {
		t.Fatal(err)
	}
	withdrawn := f.link("watch")
	if _, err := f.client.Revoke(t.Context(), withdrawn.ID); err != nil {
		t.Fatal(err)
	}
	for _, code := range []string{expired.Code, withdrawn.Code, ""} {
		if status := f.stranger().login(code); status != http.StatusUnauthorized {
			t.Errorf("%q: status %d", code, status)
		}
	}
}

func TestStrangerCannotLockTheUserOut(t *testing.T) {
	f := newFixture(t, Options{})
	stream := f.loggedIn("watch").stream("/api/stream")
	cut := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, stream)
		close(cut)
	}()
	for i := range maxFailedLogins + 5 {
		if status := f.stranger().login("wrong"); (status == http.StatusTooManyRequests) != (i >= maxFailedLogins) {
			t.Fatalf("wrong code %d: status %d", i+1, status)
		}
	}
	var silent []net.Conn
	for range 200 {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", f.Address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		silent = append(silent, conn)
	}
	_ = silent[0].SetReadDeadline(time.Now().Add(headerTimeout - time.Second))
	if _, err := silent[0].Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("silent connections pile up")
	}
	f.transport = &http.Transport{}
	f.loggedIn("watch").want(http.StatusOK, "/api/who", "")
	select {
	case <-cut:
		t.Error("the flood cut a browser's stream")
	default:
	}
}

func TestBrowserIsHeldToItsGrant(t *testing.T) {
	f := newFixture(t, Options{})
	for _, c := range []struct {
		*browser
		path, refusal string
	}{
		{f.loggedIn("control"), "/api/stop/two", ""},
		{f.loggedIn("answer"), "/api/stop/one", "forbidden"},
		{f.loggedIn("control", "one"), "/api/stop/one", ""},
		{f.loggedIn("control", "one"), "/api/stop/two", "session_not_found"},
		{f.loggedIn("control"), "/api/link", "forbidden"},
	} {
		if got := c.want(http.StatusOK, c.path, "{}"); got != c.refusal {
			t.Errorf("%s: %q, want %q", c.path, got, c.refusal)
		}
	}
}

func TestRevokingCutsThatBrowsersStreams(t *testing.T) {
	f := newFixture(t, Options{})
	b, other := f.loggedIn("watch"), f.loggedIn("watch")
	streams := []io.Reader{b.stream("/api/stream"), b.stream("/api/flood"), b.stream("/api/work")}
	b.revoke()
	close(f.finishWork)
	for _, stream := range streams {
		if _, err := io.Copy(io.Discard, stream); err == nil {
			t.Error("the stream ended as if it were complete")
		}
	}
	b.want(http.StatusUnauthorized, "/api/who", "")
	other.want(http.StatusOK, "/api/who", "")
}

func TestLoggingOutOrInAgainEndsTheOldLogin(t *testing.T) {
	f := newFixture(t, Options{})
	b := f.loggedIn("watch").with("User-Agent", "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15")
	before := b.with("X", "")
	if status := b.login(f.link("control").Code); status != http.StatusOK {
		t.Fatalf("status %d", status)
	}
	before.want(http.StatusUnauthorized, "/api/who", "")
	if state, _ := f.store.Read(); len(state.Devices) != 1 || state.Devices[0].Name != "Safari on iPhone" {
		t.Errorf("the devices are %+v", state.Devices)
	}
	b.want(http.StatusNoContent, "/api/logout", "{}")
	b.want(http.StatusUnauthorized, "/api/who", "")
}

func TestBrowserIsOpenedWithNoCodeInItsArguments(t *testing.T) {
	f := newFixture(t, Options{})
	opened := filepath.Join(t.TempDir(), "opened")
	program := filepath.Join(t.TempDir(), "browser")
	if err := os.WriteFile(program, []byte("#!/bin/sh\necho \"$@\" >"+opened+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	f.client.Origin.Env = []string{"BROWSER=" + program}
	link := f.link("control")
	if err := Launch(t.Context(), f.client, link); err != nil {
		t.Fatal(err)
	}
	var arguments []byte
	eventually(t, "the browser starts", func() bool {
		arguments, _ = os.ReadFile(opened)
		return len(arguments) > 0
	})
	file := strings.TrimSpace(strings.TrimPrefix(string(arguments), "file://"))
	content, _ := os.ReadFile(file)
	if info, err := os.Stat(file); err != nil || info.Mode() != 0o600 || strings.Contains(file, link.Code) || !strings.Contains(string(content), link.URL) {
		t.Errorf("the browser got %s, which holds %s (%v)", arguments, content, err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out until %s", what)
		}
	}
}
