package web

import (
	"encoding/json"
	"errors"
	"mime"
	"net/http"

	"orca-ctl.invalid/orca-ctl/controller/internal/web/push"
	"orca-ctl.invalid/orca-ctl/wire"
)

// routes are for browsers that are logged in. The server answers those about the browser itself.
func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(apiPrefix, s.options.Page)
	mux.HandleFunc("POST /api/logout", s.logout)
	mux.HandleFunc("GET /api/push", func(w http.ResponseWriter, r *http.Request) { s.showPush(w, r, nil) })
	mux.HandleFunc("POST /api/push", func(w http.ResponseWriter, r *http.Request) {
		var subscription push.Subscription
		if readJSON(w, r, push.MaxSubscription, &subscription) {
			s.showPush(w, r, s.pushes.Subscribe(r.Context(), browserOf(r), subscription))
		}
	})
	mux.HandleFunc("POST /api/push/off", func(w http.ResponseWriter, r *http.Request) { s.showPush(w, r, s.pushes.Unsubscribe(browserOf(r))) })
	mux.HandleFunc("POST /api/push/test", func(w http.ResponseWriter, r *http.Request) {
		s.showPush(w, r, s.pushes.SendTest(r.Context(), browserOf(r)))
	})
	return mux
}

// showPush answers with the browser's notification settings, unless changing them has failed.
func (s *Server) showPush(w http.ResponseWriter, r *http.Request, failure error) {
	if failure != nil {
		writeError(w, failure)
		return
	}
	status, err := s.pushes.Status(browserOf(r))
	if err != nil {
		writeError(w, err)
		return
	}
	writeJSON(w, status)
}

// readJSON answers the request itself if its body cannot be read.
func readJSON(w http.ResponseWriter, r *http.Request, limit int64, into any) bool {
	// No form can send this type, and no script of another origin without asking first.
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		http.Error(w, "Send application/json.", http.StatusUnsupportedMediaType)
		return false
	}
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, limit)).Decode(into)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "That is too large to send.", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "The request is not the JSON that belongs here.", http.StatusBadRequest)
	}
	return err == nil
}

func writeJSON(w http.ResponseWriter, reply any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(reply)
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if wire.CodeOf(err) == wire.CodeUsage {
		status = http.StatusBadRequest
	}
	http.Error(w, err.Error(), status)
}
