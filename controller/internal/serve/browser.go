package serve

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
)

// browserKeyPrefix starts the Key of a browser or its code. No SSH fingerprint starts so.
const browserKeyPrefix = "browser:"

// ErrUnknownBrowser refuses a code or credentials that are wrong, used, expired or revoked.
var ErrUnknownBrowser = errors.New("no browser or open code has that secret")

// IsBrowser reports whether the device, or the offer, is a browser's.
func (d Device) IsBrowser() bool { return strings.HasPrefix(d.Key, browserKeyPrefix) }

// Credentials are a browser's two secrets. Neither is of use alone.
type Credentials struct {
	// Cookie is hidden from scripts, but browsers send it to every port of the host.
	Cookie string
	// Key is kept in the page's storage, which no other port can read.
	Key string
}

func (c Credentials) hash() string { return hashSecret(c.Cookie + "\n" + c.Key) }

// hashSecret needs no salt or stretching, since every secret has 130 random bits.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return browserKeyPrefix + hex.EncodeToString(sum[:])
}

// browserID is as long as the id of a paired device.
func browserID(key string) string { return strings.TrimPrefix(key, browserKeyPrefix)[:10] }

// OfferBrowser makes a code for the browser described, and gives it with the offer as it is listed.
func (s Store) OfferBrowser(offer Device, ttl time.Duration) (code string, _ Device, _ error) {
	code = rand.Text()
	offer.Key, offer.Expires = hashSecret(code), time.Now().Add(ttl).UTC()
	offer.ID = browserID(offer.Key)
	return code, offer, s.change(func(state *State) error {
		state.Offers = append(state.Offers, offer)
		return nil
	})
}

// EnrolBrowser turns a code into a browser, once. The browser gets the name unless the offer has one.
func (s Store) EnrolBrowser(code, name string) (device Device, credentials Credentials, err error) {
	// Look before locking, so that wrong codes cause no writes and hold up nobody.
	state, err := s.Read()
	if err != nil {
		return device, credentials, err
	}
	if withKey(state.Offers, hashSecret(code)) < 0 {
		return device, credentials, ErrUnknownBrowser
	}
	credentials = Credentials{Cookie: rand.Text(), Key: rand.Text()}
	err = s.change(func(state *State) error {
		at := withKey(state.Offers, hashSecret(code))
		if at < 0 {
			return ErrUnknownBrowser
		}
		device = state.accept(at, browserID(credentials.hash()), credentials.hash(), name)
		return nil
	})
	return device, credentials, err
}

// Remove takes a device or an offer off the list. Unlike Revoke, it does not wait for the connections to be cut.
func (s Store) Remove(device Device) error {
	return s.change(func(state *State) error {
		state.remove(device)
		return nil
	})
}

// pageAddress is where the page was last served.
type pageAddress struct {
	URL string `json:"url"`
}

func (s Store) pageFile() statefile.File[pageAddress] {
	return statefile.File[pageAddress]{Path: s.path("web.json"), Version: 1}
}

// PageURL returns the URL at which the page was last served, if it ever was.
func (s Store) PageURL() (string, error) {
	address, err := s.pageFile().Read()
	return address.URL, err
}

// Browsers admits the requests of browsers, and cuts those of one that is revoked. A store has one at a time.
type Browsers struct {
	store    Store
	links    links
	locks    []io.Closer
	stop     context.CancelFunc
	sweeping sync.WaitGroup
}

// OpenBrowsers fails if another process serves the store's browsers.
func OpenBrowsers(store Store, log *slog.Logger) (*Browsers, error) {
	if _, err := store.Read(); err != nil {
		return nil, err
	}
	owner, err := store.own(ForBrowsers)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	b := &Browsers{store: store, locks: []io.Closer{owner}, stop: stop}
	b.links = links{store: store, log: log, most: maxRequests, usePrecision: browserUsePrecision, present: map[string]*presence{}}
	b.sweeping.Go(func() { b.links.sweep(ctx) })
	return b, nil
}

// Announce tells the commands that the page is served, and where.
func (b *Browsers) Announce(url string) error {
	if err := b.store.pageFile().Change(func(address *pageAddress) { address.URL = url }); err != nil {
		return err
	}
	ready, err := lockfile.Take(b.store.lock(ForBrowsers, readyLock))
	if err == nil {
		b.locks = append(b.locks, ready)
	}
	return err
}

// Find returns the browser that has one of these credentials.
func (b *Browsers) Find(candidates []Credentials) (Device, error) {
	state, err := b.store.Read()
	if err != nil {
		return Device{}, err
	}
	for _, credentials := range candidates {
		if at := withKey(state.Devices, credentials.hash()); at >= 0 {
			return state.Devices[at], nil
		}
	}
	return Device{}, ErrUnknownBrowser
}

// Admit counts a request as open until release is called. The context that it returns ends when the browser is revoked,
// or when this is the oldest of too many requests.
func (b *Browsers) Admit(ctx context.Context, browser Device) (_ context.Context, release func(), _ error) {
	ctx, cancel := context.WithCancel(ctx)
	_, done, err := b.links.add(browser.Key, &openRequest{cancel})
	if err != nil {
		cancel()
		if errors.Is(err, errNoDevice) {
			err = ErrUnknownBrowser
		}
		return nil, nil, err
	}
	return ctx, func() {
		cancel()
		done()
	}, nil
}

type openRequest struct{ cancel context.CancelFunc }

func (r *openRequest) Close() error {
	r.cancel()
	return nil
}

// Close waits for the admitted requests, which must have been told to end.
func (b *Browsers) Close() {
	b.stop()
	b.sweeping.Wait()
	b.links.close()
	for _, lock := range slices.Backward(b.locks) {
		lock.Close()
	}
}
