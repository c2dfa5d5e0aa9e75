// Package visitor carries a logged-in browser from the server's guard to the page's handlers.
package visitor

import (
	"context"
	"net/http"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
)

// Visitor is the browser that made a request.
type Visitor struct {
	// Client can do and see only what Grant allows.
	Client *ops.Client
	// Grant is for deciding which controls to show. Client enforces it.
	Grant share.Grant
	// Name is what `pair ls` calls the browser.
	Name string
}

type contextKey struct{}

// With returns the request with its visitor.
func With(r *http.Request, v *Visitor) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), contextKey{}, v))
}

// From returns the visitor of a request under /api/. Any other request has none.
func From(r *http.Request) *Visitor {
	v, _ := r.Context().Value(contextKey{}).(*Visitor)
	return v
}
