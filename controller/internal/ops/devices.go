package ops

import (
	"cmp"
	"context"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// A code is a secret that stays behind in terminals and chats, so it expires soon.
	CodeTTL, maxCodeTTL = 10 * time.Minute, time.Hour
	// ServerStartTimeout is how long making a code waits for a server that has just been started.
	ServerStartTimeout = 2 * time.Second
	// maxDeviceName is in bytes.
	maxDeviceName = 64
)

var errNotOwner = wire.Errorf(wire.CodeForbidden, "no browser may let devices in or shut them out; use the command line")

// Restrict returns a client that can do and see only what the grant allows.
func (c *Client) Restrict(grant share.Grant) *Client {
	return &Client{Client: c.Client.Restrict(grant)}
}

// Offer describes the device or browser that a code lets in.
type Offer struct {
	Scope string
	// Name is empty to use the one that the device gives.
	Name string
	// Sessions, if set, are the only ones that it sees, as the user wrote them.
	Sessions []string
	// TTL is how long the code is good.
	TTL time.Duration
}

// Device checks the offer, and returns the device that it describes, without its sessions.
func (o Offer) Device() (device serve.Device, err error) {
	device.Name = plain.Line(o.Name)
	device.Scope, err = share.ParseScope(o.Scope)
	switch {
	case err != nil:
	case o.TTL <= 0 || o.TTL > maxCodeTTL:
		err = wire.Errorf(wire.CodeUsage, "--expires takes a time of up to %.0f minutes", maxCodeTTL.Minutes())
	case len(device.Name) > maxDeviceName:
		err = wire.Errorf(wire.CodeUsage, "--name takes up to %d bytes; shorten it", maxDeviceName)
	}
	return device, err
}

// Link lets one browser in. Scripts depend on its JSON fields.
type Link struct {
	// URL has the code in its fragment, which a browser sends to no server.
	URL     string      `json:"url"`
	Code    string      `json:"code"`
	Expires time.Time   `json:"expires"`
	ID      string      `json:"id"`
	Scope   share.Scope `json:"scope"`
	// Sessions are the only ones that the browser will see. With none, it sees all.
	Sessions []serve.Session `json:"sessions,omitempty"`
	// Serving says that `orca-ctl web` is running.
	Serving bool `json:"serving"`
}

// DefaultPageAddress is where the page is served unless the user says otherwise.
const DefaultPageAddress = "127.0.0.1:7423"

// LinkBrowser makes a one-use link to the page, at the URL where that was last served.
func (c *Client) LinkBrowser(ctx context.Context, offer Offer) (*Link, error) {
	if c.Restricted() {
		return nil, errNotOwner
	}
	browser, err := offer.Device()
	if err != nil {
		return nil, err
	}
	for _, word := range offer.Sessions {
		if strings.TrimSpace(word) == "" {
			return nil, wire.Errorf(wire.CodeUsage, "a session's name cannot be empty; `orca-ctl ps --all` lists them")
		}
		session, err := c.Show(ctx, api.Target{Session: word})
		if err != nil {
			return nil, err
		}
		browser.Sessions = append(browser.Sessions, serve.Session{ID: session.ID, Name: session.Name, Host: session.Host})
	}
	store := serve.In(c.Config.Paths.State)
	serving := store.Running(ctx, serve.ForBrowsers, ServerStartTimeout)
	base, err := store.PageURL()
	if err != nil {
		return nil, err
	}
	code, browser, err := store.OfferBrowser(browser, offer.TTL)
	if err != nil {
		return nil, err
	}
	url := cmp.Or(base, "http://"+DefaultPageAddress) + "/login#" + code
	return &Link{URL: url, Code: code, Expires: browser.Expires, ID: browser.ID, Scope: browser.Scope, Sessions: browser.Sessions, Serving: serving}, nil
}

// Revoke shuts out a device or a browser, or withdraws an open code, given its id, the start of that, or its name.
// It returns once the connections have been cut.
func (c *Client) Revoke(ctx context.Context, word string) (serve.Device, error) {
	if c.Restricted() {
		return serve.Device{}, errNotOwner
	}
	return serve.In(c.Config.Paths.State).Revoke(ctx, strings.TrimSpace(word))
}
