package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
)

// keyHeader carries the secret from the page's storage.
const keyHeader = "Orca-Key"

// cookieName differs for each login, so that two servers on one host keep their cookies apart.
func cookieName(key string) string { return fmt.Sprintf("orca-%.4x", sha256.Sum256([]byte(key))) }

// credentialsOf returns a candidate for each cookie of the right name, since another port can set one beside ours.
func credentialsOf(r *http.Request) (candidates []serve.Credentials) {
	key := r.Header.Get(keyHeader)
	for _, cookie := range r.CookiesNamed(cookieName(key)) {
		candidates = append(candidates, serve.Credentials{Cookie: cookie.Value, Key: key})
	}
	return candidates
}

// setCookie deletes the key's cookie if value is empty.
func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, key, value string) {
	from := r.Header.Get("Origin")
	cookie := &http.Cookie{
		Name: cookieName(key), Value: value, Path: apiPrefix, MaxAge: int(cookieLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: strings.HasPrefix(from, "https:") || from == "" && strings.HasPrefix(s.URL, "https:"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

type loginRequest struct {
	// Code may be a whole link.
	Code string `json:"code"`
}

type loginReply struct {
	Key string `json:"key"`
}

// login trades a code for credentials. A browser that is logged in already gives up its old ones.
func (s *Server) login(w http.ResponseWriter, r *http.Request) {
	var request loginRequest
	if !readJSON(w, r, maxLoginBody, &request) {
		return
	}
	code := request.Code[strings.LastIndexByte(request.Code, '#')+1:]
	code = strings.ToUpper(strings.Join(strings.Fields(code), ""))
	browser, credentials, err := s.store.EnrolBrowser(code, browserName(r.UserAgent()))
	if errors.Is(err, serve.ErrUnknownBrowser) {
		s.refuseCode(w, r)
		return
	} else if err != nil {
		s.refuse(w, err)
		return
	}
	s.options.Log.Info("logged in", "device", browser.Label(), "scope", browser.Scope, "from", r.RemoteAddr)
	if old, err := s.browsers.Find(credentialsOf(r)); err == nil {
		if err := errors.Join(s.pushes.Transfer(r.Context(), old, browser), s.store.Remove(old)); err != nil {
			s.options.Log.Warn("cannot replace the browser's earlier login", "device", old.Label(), "error", err)
		}
		s.setCookie(w, r, r.Header.Get(keyHeader), "")
	}
	s.setCookie(w, r, credentials.Key, credentials.Cookie)
	writeJSON(w, loginReply{credentials.Key})
}

// refuseCode answers a wrong code. A right one never comes here, so no number of wrong ones locks the user out.
func (s *Server) refuseCode(w http.ResponseWriter, r *http.Request) {
	if !s.failures.add() {
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", strconv.Itoa(int(loginWindow.Seconds())))
		http.Error(w, "Too many wrong codes have been tried, and this is one more. A right one still works.", http.StatusTooManyRequests)
		return
	}
	s.options.Log.Warn("refused a code", "from", r.RemoteAddr)
	http.Error(w, "That code is wrong, used or expired. Get a new one from orca-ctl web link.", http.StatusUnauthorized)
}

// failedLogins counts wrong codes in the current loginWindow.
type failedLogins struct {
	mu    sync.Mutex
	since time.Time
	count int
}

// add reports whether one more is within the limit.
func (f *failedLogins) add() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.since) > loginWindow {
		f.since, f.count = time.Now(), 0
	}
	f.count++
	return f.count <= maxFailedLogins
}

func (s *Server) logout(w http.ResponseWriter, r *http.Request) {
	browser := browserOf(r)
	if err := errors.Join(s.pushes.Unsubscribe(browser), s.store.Remove(browser)); err != nil {
		writeError(w, err)
		return
	}
	s.options.Log.Info("logged out", "device", browser.Label())
	s.setCookie(w, r, r.Header.Get(keyHeader), "")
	w.WriteHeader(http.StatusNoContent)
}

// browserName gives a name such as "Safari on iPhone". It uses no text of the browser's own.
func browserName(userAgent string) string {
	first := func(otherwise string, marksAndNames ...string) string {
		for i := 0; i < len(marksAndNames); i += 2 {
			if strings.Contains(userAgent, marksAndNames[i]) {
				return marksAndNames[i+1]
			}
		}
		return otherwise
	}
	return first("browser", "Edg", "Edge", "Firefox/", "Firefox", "FxiOS/", "Firefox", "Chrome/", "Chrome", "CriOS/", "Chrome", "AppleWebKit/", "Safari") +
		first("", "iPhone", " on iPhone", "iPad", " on iPad", "Android", " on Android", "Windows", " on Windows", "Macintosh", " on Mac", "Linux", " on Linux")
}
