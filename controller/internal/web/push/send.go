package push

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	dialTimeout = 10 * time.Second
	sendTimeout = 30 * time.Second
	// timeToLive is how many seconds a push service keeps a message for a phone that is off.
	timeToLive = "86400"
	// paddedSize is the size of a message, so that a push service cannot tell one kind from another. It takes up to 3,993.
	paddedSize = 2048
	// maxTitle and maxSummary are in bytes, and keep a message within that even if JSON escapes all of it.
	maxTitle, maxSummary = 120, 200
)

var (
	// errNotSent says that the message has surely not reached the browser, and may do so later.
	errNotSent = errors.New("the push service did not take the notification")
	errExpired = errors.New("the browser's subscription has ended; turn notifications on again")
)

// Detail is how much a notification says. A locked phone shows it to anyone.
type Detail string

// The levels of detail.
const (
	// Nothing says only that an agent needs the user.
	Nothing Detail = "nothing"
	// Names adds the host, the session and the kind of item.
	Names Detail = "names"
	// Summary adds the command, the question or the last line.
	Summary Detail = "summary"
)

// message is what the service worker gets.
type message struct {
	Title string `json:"title"`
	Body  string `json:"body,omitempty"`
	// Path is what a tap opens.
	Path string `json:"path"`
}

func describe(item inbox.Item, detail Detail, path string) message {
	m := message{Title: "An agent needs you", Path: path}
	if detail == Names || detail == Summary {
		m.Title, m.Body = plain.Brief(item.Host+"/"+item.Name, maxTitle), plain.Brief(item.Words(), maxTitle)
	}
	if detail == Summary && item.Line() != "" {
		m.Body += ": " + plain.Brief(item.Line(), maxSummary)
	}
	return m
}

// send posts one message. After an error other than errNotSent, it must not be sent again.
func (s *Service) send(ctx context.Context, to Subscription, m message) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	var wrote atomic.Bool
	request, err := s.newRequest(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { wrote.Store(true) }}), to, m)
	if err != nil {
		return err
	}
	// A RoundTripper follows no redirects.
	reply, err := s.options.Transport.RoundTrip(request)
	if err != nil {
		if wrote.Load() || errors.Is(err, errNotPublic) {
			return err
		}
		return fmt.Errorf("%w: %w", errNotSent, err)
	}
	reply.Body.Close()
	switch status := reply.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusNotFound || status == http.StatusGone:
		return errExpired
	case status == http.StatusTooManyRequests || status == http.StatusInternalServerError || status == http.StatusServiceUnavailable:
		return fmt.Errorf("%w: status %d", errNotSent, status)
	default:
		return fmt.Errorf("the push service answered with status %d", status)
	}
}

func (s *Service) newRequest(ctx context.Context, to Subscription, m message) (*http.Request, error) {
	if err := checkEndpoint(to.Endpoint); err != nil {
		return nil, err
	}
	body, err := seal(m, to.Keys)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	key, err := s.signingKey()
	if err != nil {
		return nil, err
	}
	// A push service demands a contact, and Apple's refuses one on the loopback.
	contact := s.options.PageURL
	if !strings.HasPrefix(contact, "https:") || checkEndpoint(contact) != nil {
		contact = "mailto:orca-ctl@example.org"
	}
	proof, err := authorization(key, (&url.URL{Scheme: "https", Host: request.URL.Host}).String(), contact)
	request.Header = http.Header{
		"Authorization": {proof}, "Content-Encoding": {"aes128gcm"}, "Content-Type": {"application/octet-stream"}, "Ttl": {timeToLive}, "Urgency": {"high"},
	}
	return request, err
}

func seal(m message, to Keys) ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	own, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	return encrypt(text, max(0, paddedSize-len(text)), to, own, salt)
}
