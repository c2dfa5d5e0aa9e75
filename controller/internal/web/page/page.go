// Package page is the front end for browsers. Like the panel, it only parses, calls the operations and draws.
//
// Every address gives the same static document, which holds no data. Its script asks for the screen at /api/screen
// and the same path. Screens, parts of screens and forms are all answered in one way: by a stream of patches, which
// are mostly HTML from the templates. So all that an agent, a host or a repository wrote is escaped here.
//
// The server in front of this handler does the login, and refuses /api/ to anyone without one.
package page

import (
	"net/http"
	"net/url"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
)

// New returns the handler for all of the page's paths. It does no work until its first request.
func New() http.Handler {
	mux := sync.OnceValue(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { mux().ServeHTTP(w, r) })
}

// ItemPath is the address that shows an item of the inbox. It names neither the host nor the session.
func ItemPath(item inbox.Item) string { return "/open/" + url.PathEscape(item.Session) }

func sessionPath(host, id string) string {
	return "/s/" + url.PathEscape(host) + "/" + url.PathEscape(id)
}
