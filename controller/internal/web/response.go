package web

import (
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// compressors saves the megabyte that each gzip writer allocates.
var compressors sync.Pool

// response compresses text, also across flushes, and gives each write a deadline.
type response struct {
	http.ResponseWriter
	control     *http.ResponseController
	acceptsGzip bool
	started     bool
	// gzip is nil unless the body is compressed.
	gzip *gzip.Writer

	mu sync.Mutex
	// ended is set once the request has been cut, or its handler has returned.
	ended bool
}

func newResponse(w http.ResponseWriter, r *http.Request) *response {
	accepts := false
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q=")
		accepts = accepts || name == "gzip" && (weight == "" || strings.Trim(weight, "0.") != "")
	}
	return &response{ResponseWriter: w, control: http.NewResponseController(w), acceptsGzip: accepts && r.Method != http.MethodHead}
}

// Unwrap is for http.ResponseController.
func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	if w.started {
		return
	}
	w.started = true
	h := w.Header()
	h.Add("Vary", "Accept-Encoding")
	if w.acceptsGzip && status == http.StatusOK && isText(h.Get("Content-Type")) {
		h.Set("Content-Encoding", "gzip")
		h.Del("Content-Length")
		if w.gzip, _ = compressors.Get().(*gzip.Writer); w.gzip == nil {
			w.gzip = gzip.NewWriter(nil)
		}
		w.gzip.Reset(w.ResponseWriter)
	}
	w.ResponseWriter.WriteHeader(status)
}

func isText(contentType string) bool {
	return strings.HasPrefix(contentType, "text/") || strings.Contains(contentType, "json") || strings.Contains(contentType, "xml")
}

func (w *response) Write(p []byte) (n int, err error) {
	if !w.started && w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", http.DetectContentType(p))
	}
	w.WriteHeader(http.StatusOK)
	var body io.Writer = w.ResponseWriter
	if w.gzip != nil {
		body = w.gzip
	}
	err = w.withDeadline(func() error {
		n, err = body.Write(p)
		return err
	})
	return n, err
}

// FlushError is for http.ResponseController.
func (w *response) FlushError() error {
	w.WriteHeader(http.StatusOK)
	return w.withDeadline(func() error {
		if w.gzip != nil {
			if err := w.gzip.Flush(); err != nil {
				return err
			}
		}
		return w.control.Flush()
	})
}

// withDeadline clears the deadline afterwards, since HTTP/2 would end a quiet stream at it.
func (w *response) withDeadline(write func() error) error {
	if !w.setDeadline(time.Now().Add(writeTimeout)) {
		return net.ErrClosed
	}
	defer w.setDeadline(time.Time{})
	return write()
}

func (w *response) setDeadline(deadline time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended {
		_ = w.control.SetWriteDeadline(deadline)
	}
	return !w.ended
}

// cut fails the handler's reads and writes, also those that it is blocked in.
func (w *response) cut() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.ended {
		w.ended = true
		_ = w.control.SetReadDeadline(time.Now())
		_ = w.control.SetWriteDeadline(time.Now())
	}
}

// finish ends the body. Its deadline stays, for what the server still has to write.
func (w *response) finish() {
	open := w.setDeadline(time.Now().Add(writeTimeout))
	w.mu.Lock()
	w.ended = true
	w.mu.Unlock()
	if w.gzip != nil {
		if open {
			_ = w.gzip.Close()
		}
		compressors.Put(w.gzip)
	}
}
