package push

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
)

// maxRetryDelay bounds the pause after a failure, of the push service or of the controller.
const maxRetryDelay = time.Minute

var errRevoked = errors.New("the browser is revoked")

func newBackoff() *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(backoff.WithMaxInterval(maxRetryDelay), backoff.WithMaxElapsedTime(0))
}

// watch notifies one browser, until ctx ends or the browser or its subscription is gone.
func (s *Service) watch(ctx context.Context, id string) {
	ledger := inbox.NewLedger(s.ledgerPath(id))
	_ = backoff.Retry(func() error {
		err := s.follow(ctx, id, ledger)
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, errRevoked) || errors.Is(err, errExpired) {
			s.options.Log.Info("notifications have ended", "device", id, "reason", err)
			return s.Unsubscribe(serve.Device{ID: id})
		}
		s.options.Log.Warn("notifications are delayed", "device", id, "error", err)
		return err
	}, backoff.WithContext(newBackoff(), ctx))
}

// follow sends a notification for each new item, and returns at the first failure that is worth a retry.
func (s *Service) follow(ctx context.Context, id string, ledger *inbox.Ledger) error {
	browser, _, err := s.recipient(id)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Only the newest inbox waits for a slow push service, so what is answered in the meantime is not sent.
	newest := make(chan []inbox.Item, 1)
	watching.Go(func() {
		for hosts, err := range s.options.Client.Restrict(browser.Grant()).Watch(ctx) {
			if err != nil {
				cancel(err)
				return
			}
			select {
			case <-newest:
			default:
			}
			newest <- inbox.Items(inbox.Sessions(hosts))
		}
	})
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case items := <-newest:
			if err := s.notify(ctx, id, ledger, items); err != nil {
				return err
			}
		}
	}
}

// notify records items before it sends them, so that a crash cannot make it send one twice.
func (s *Service) notify(ctx context.Context, id string, ledger *inbox.Ledger, items []inbox.Item) error {
	items, err := ledger.Claim(items)
	if err != nil {
		s.options.Log.Warn("cannot record a notification, so it may be sent again after a restart", "error", err)
	}
	for i, item := range items {
		_, subscription, err := s.recipient(id)
		if err == nil {
			err = s.send(ctx, subscription, describe(item, subscription.Detail, s.options.ItemPath(item)))
			if err != nil && !errors.Is(err, errNotSent) && !errors.Is(err, errExpired) {
				s.options.Log.Warn("a notification may be lost", "device", id, "error", err)
				continue
			}
		}
		if err != nil {
			return errors.Join(err, ledger.Release(items[i:]))
		}
	}
	return nil
}

// recipient reads the browser and its subscription afresh, since another process may have revoked it.
func (s *Service) recipient(id string) (serve.Device, Subscription, error) {
	listed, err := s.options.Store.Read()
	if err != nil {
		return serve.Device{}, Subscription{}, err
	}
	at := slices.IndexFunc(listed.Devices, func(d serve.Device) bool { return d.ID == id && d.IsBrowser() })
	if at < 0 {
		return serve.Device{}, Subscription{}, errRevoked
	}
	stored, err := s.file.Read()
	subscription, subscribed := stored.Subscriptions[id]
	if err == nil && !subscribed {
		err = errExpired
	}
	return listed.Devices[at], subscription, err
}
