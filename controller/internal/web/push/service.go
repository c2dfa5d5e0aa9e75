// Package push sends Web Push notifications. Each browser is told of the inbox's items within its grant, at most once
// each, and only through a public HTTPS address.
package push

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// MaxSubscription bounds a subscription's JSON. Real ones have about 400 bytes.
const MaxSubscription = 8 << 10

// Subscription is what a browser's PushManager gives, and the user's choice of detail.
type Subscription struct {
	Endpoint string `json:"endpoint"`
	Keys     Keys   `json:"keys"`
	Detail   Detail `json:"detail"`
}

// state is the stored file.
type state struct {
	// Key signs this server's messages. A subscription is bound to it.
	Key []byte `json:"key,omitempty"`
	// Subscriptions has one for each browser's id.
	Subscriptions map[string]Subscription `json:"subscriptions,omitempty"`
}

// Options say whose notifications a Service sends.
type Options struct {
	// Client is the user's own.
	Client *ops.Client
	Store  serve.Store
	// PageURL is given to push services as the contact.
	PageURL string
	// ItemPath gives the path that an item's notification opens.
	ItemPath func(inbox.Item) string
	Log      *slog.Logger
	// Transport is nil outside tests.
	Transport http.RoundTripper
}

// Service watches the inbox for each browser that has subscribed.
type Service struct {
	options Options
	file    statefile.File[state]
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// watchers ends the watcher of each browser's id.
	watchers map[string]context.CancelFunc
}

// Start resumes the stored subscriptions. Without any, it contacts no host.
func Start(options Options) *Service {
	if options.Transport == nil {
		options.Transport = publicTransport()
	}
	s := &Service{options: options, watchers: map[string]context.CancelFunc{}}
	s.file = statefile.File[state]{Path: s.path("subscriptions.json"), Version: 1}
	s.ctx, s.stop = context.WithCancel(context.Background())
	if stored, err := s.file.Read(); err != nil {
		options.Log.Warn("no notifications are sent", "error", err)
	} else {
		s.syncWatchers(stored)
	}
	return s
}

// Close stops the watchers, and waits for them.
func (s *Service) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Service) path(name string) string {
	return filepath.Join(string(s.options.Store), "push", name)
}

func (s *Service) ledgerPath(browser string) string { return s.path("sent-" + browser + ".json") }

// change edits the subscriptions, and starts and stops watchers to match.
func (s *Service) change(edit func(map[string]Subscription)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changed state
	err := s.file.Change(func(stored *state) {
		if stored.Subscriptions == nil {
			stored.Subscriptions = map[string]Subscription{}
		}
		edit(stored.Subscriptions)
		changed = *stored
	})
	if err == nil && s.ctx.Err() == nil {
		s.syncWatchers(changed)
	}
	return err
}

func (s *Service) syncWatchers(stored state) {
	for id, stop := range s.watchers {
		if _, subscribed := stored.Subscriptions[id]; !subscribed {
			stop()
			delete(s.watchers, id)
			_ = os.Remove(s.ledgerPath(id))
			_ = os.Remove(s.ledgerPath(id) + ".lock")
		}
	}
	for id := range stored.Subscriptions {
		if s.watchers[id] == nil {
			ctx, stop := context.WithCancel(s.ctx)
			s.watchers[id] = stop
			s.running.Go(func() { s.watch(ctx, id) })
		}
	}
}

// signingKey is made on first use.
func (s *Service) signingKey() (*ecdsa.PrivateKey, error) {
	stored, err := s.file.Read()
	if err == nil && stored.Key != nil {
		return ecdsa.ParseRawPrivateKey(elliptic.P256(), stored.Key)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	raw, err := key.Bytes()
	if err != nil {
		return nil, err
	}
	err = s.file.Change(func(stored *state) {
		if stored.Key == nil {
			stored.Key = raw
		}
		raw = stored.Key
	})
	if err != nil {
		return nil, err
	}
	return ecdsa.ParseRawPrivateKey(elliptic.P256(), raw)
}

// Status is a browser's notification settings.
type Status struct {
	// Key is the application server key to subscribe with, in base64url.
	Key string `json:"key"`
	// Endpoint is empty while notifications are off.
	Endpoint string `json:"endpoint"`
	Detail   Detail `json:"detail"`
}

// Status returns the browser's settings.
func (s *Service) Status(browser serve.Device) (Status, error) {
	key, err := s.signingKey()
	if err != nil {
		return Status{}, err
	}
	public, keyErr := key.PublicKey.Bytes()
	stored, err := s.file.Read()
	own := stored.Subscriptions[browser.ID]
	return Status{Key: encode(public), Endpoint: own.Endpoint, Detail: cmp.Or(own.Detail, Nothing)}, errors.Join(keyErr, err)
}

// Subscribe turns a browser's notifications on, or changes them. What is in its inbox already causes none.
func (s *Service) Subscribe(ctx context.Context, browser serve.Device, subscription Subscription) error {
	if subscription.Detail = cmp.Or(subscription.Detail, Nothing); !slices.Contains([]Detail{Nothing, Names, Summary}, subscription.Detail) {
		return wire.Errorf(wire.CodeUsage, "%.40q is not a level of detail; use nothing, names or summary", subscription.Detail)
	}
	_, _, keysErr := subscription.Keys.parse()
	if err := cmp.Or(checkEndpoint(subscription.Endpoint), keysErr); err != nil {
		return err
	}
	if err := s.skipPresentItems(ctx, browser); err != nil {
		return err
	}
	return s.change(func(all map[string]Subscription) {
		// A browser that has lost its login and got a new one would otherwise be told everything twice.
		maps.DeleteFunc(all, func(_ string, other Subscription) bool { return other.Endpoint == subscription.Endpoint })
		all[browser.ID] = subscription
	})
}

// skipPresentItems records the inbox as notified, for a browser that has no subscription yet.
func (s *Service) skipPresentItems(ctx context.Context, browser serve.Device) error {
	stored, _ := s.file.Read()
	if _, subscribed := stored.Subscriptions[browser.ID]; subscribed {
		return nil
	}
	hosts, err := s.options.Client.Restrict(browser.Grant()).Hosts(ctx)
	if err != nil {
		return err
	}
	_, err = inbox.NewLedger(s.ledgerPath(browser.ID)).Claim(inbox.Items(inbox.Sessions(hosts)))
	return err
}

// Unsubscribe turns a browser's notifications off.
func (s *Service) Unsubscribe(browser serve.Device) error {
	return s.change(func(all map[string]Subscription) { delete(all, browser.ID) })
}

// Transfer moves a subscription, if there is one, to the browser's new login.
func (s *Service) Transfer(ctx context.Context, from, to serve.Device) error {
	stored, err := s.file.Read()
	if subscription, subscribed := stored.Subscriptions[from.ID]; subscribed {
		return s.Subscribe(ctx, to, subscription)
	}
	return err
}

// SendTest sends the browser a notification of nothing.
func (s *Service) SendTest(ctx context.Context, browser serve.Device) error {
	stored, err := s.file.Read()
	subscription, subscribed := stored.Subscriptions[browser.ID]
	if !subscribed {
		return cmp.Or[error](err, wire.Errorf(wire.CodeUsage, "notifications are off; turn them on first"))
	}
	return s.send(ctx, subscription, message{Title: "Notifications work", Path: "/"})
}
