//go:build unix

package web

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/web/push"
	"orca-ctl.invalid/orca-ctl/wire"
)

// pushService stands in for a browser's push service on the loopback, and decrypts as the browser would.
type pushService struct {
	t         *testing.T
	key       *ecdh.PrivateKey
	auth      []byte
	transport *http.Transport
	// statuses are the answers to the next messages. After them, all are accepted.
	statuses chan int
	// accepted gets the path and the plain text of each message.
	accepted chan string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPushService(t *testing.T) *pushService {
	p := &pushService{t: t, key: must(ecdh.P256().GenerateKey(rand.Reader)), auth: []byte("sixteen bytes..."), statuses: make(chan int, 10), accepted: make(chan string, 100)}
	server := httptest.NewTLSServer(p)
	t.Cleanup(server.Close)
	p.transport = server.Client().Transport.(*http.Transport)
	p.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return p
}

func (p *pushService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.verify(r.Header.Get("Authorization"))
	if r.Header.Get("TTL") == "" || r.Header.Get("Content-Encoding") != "aes128gcm" || r.ContentLength > 4096 {
		p.t.Errorf("a message came with %v", r.Header)
	}
	text := p.decrypt(must(io.ReadAll(r.Body)))
	select {
	case status := <-p.statuses:
		w.Header().Set("Location", "/redirected")
		w.WriteHeader(status)
	default:
		p.accepted <- r.URL.Path + " " + text
		w.WriteHeader(http.StatusCreated)
	}
}

func (p *pushService) verify(authorization string) {
	decode := func(text string) []byte { return must(base64.RawURLEncoding.DecodeString(text)) }
	token, key, _ := strings.Cut(strings.TrimPrefix(authorization, "vapid t="), ", k=")
	parts := strings.Split(token, ".")
	digest, signature := sha256.Sum256([]byte(parts[0]+"."+parts[1])), decode(parts[2])
	public := must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), decode(key)))
	if !ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])) ||
		!strings.Contains(string(decode(parts[1])), `"aud":"https://example.com"`) {
		p.t.Errorf("the signature or the claims %s are wrong", decode(parts[1]))
	}
}

func (p *pushService) decrypt(body []byte) string {
	salt, sender, sealed := body[:16], body[21:86], body[86:]
	shared := must(p.key.ECDH(must(ecdh.P256().NewPublicKey(sender))))
	secret := must(hkdf.Key(sha256.New, shared, p.auth, "WebPush: info\x00"+string(p.key.PublicKey().Bytes())+string(sender), 32))
	gcm := must(cipher.NewGCM(must(aes.NewCipher(must(hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16))))))
	padded := must(gcm.Open(nil, must(hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)), sealed, nil))
	return strings.TrimSuffix(strings.TrimRight(string(padded), "\x00"), "\x02")
}

func (p *pushService) subscription(endpoint string, detail push.Detail) string {
	encode := base64.RawURLEncoding.EncodeToString
	return string(must(json.Marshal(push.Subscription{Endpoint: endpoint, Detail: detail, Keys: push.Keys{P256dh: encode(p.key.PublicKey().Bytes()), Auth: encode(p.auth)}})))
}

func (p *pushService) subscribe(b *browser, path string, detail push.Detail) {
	p.t.Helper()
	b.want(http.StatusOK, "/api/push", p.subscription("https://example.com"+path, detail))
}

// want waits for the next message, which must contain the text. Since a browser's come in order, it also shows that
// none was sent for an earlier item.
func (p *pushService) want(text string) {
	p.t.Helper()
	select {
	case got := <-p.accepted:
		if !strings.Contains(got, text) {
			p.t.Fatalf("got %s, want %s", got, text)
		}
	case <-time.After(time.Minute):
		p.t.Fatalf("no message with %s", text)
	}
}

// ask makes a session wait for an approval.
func (f *fixture) ask(session int, id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sessions[session].Pending = append(f.sessions[session].Pending, wire.Pending{ID: id, Kind: wire.RequestApproval, Summary: "rm -rf build", Time: time.Now()})
}

func TestNotificationSaysNoMoreThanTheUserChose(t *testing.T) {
	p := newPushService(t)
	f := newFixture(t, Options{PushTransport: p.transport})
	b := f.loggedIn("answer")
	for _, c := range []struct {
		detail   push.Detail
		id, want string
	}{
		{"", "a", `{"title":"An agent needs you","path":"/open/one/a"}`},
		{push.Names, "b", `{"title":"gpu1/name-one","body":"approval","path":"/open/one/b"}`},
		{push.Summary, "c", `{"title":"gpu1/name-one","body":"approval: rm -rf build","path":"/open/one/c"}`},
	} {
		p.subscribe(b, "/phone", c.detail)
		f.ask(0, c.id)
		p.want(c.want)
	}
}

func TestEachItemWithinTheGrantIsSentOnce(t *testing.T) {
	p := newPushService(t)
	f := newFixture(t, Options{PushTransport: p.transport})
	b := f.loggedIn("watch", "one")
	f.ask(0, "before-subscribing")
	p.subscribe(b, "/phone", "")
	f.ask(1, "outside-the-grant")
	f.ask(0, "first")
	p.want("one/first")

	f.Close()
	f.ask(0, "while-down")
	f.open(f.options)
	p.want("one/while-down")

	p.statuses <- http.StatusServiceUnavailable
	f.ask(0, "refused-at-first")
	p.want("one/refused-at-first")

	p.statuses <- http.StatusTemporaryRedirect
	f.ask(0, "redirected")
	f.ask(0, "after-the-redirect")
	p.want("one/after-the-redirect")

	if status := b.login(f.link("control").Code); status != http.StatusOK {
		t.Fatalf("status %d", status)
	}
	f.ask(1, "after-a-new-login")
	p.want("two/after-a-new-login")
}

func TestSubscriptionEndsWithItsBrowserOrAtThePushService(t *testing.T) {
	p := newPushService(t)
	f := newFixture(t, Options{PushTransport: p.transport})
	revoked, expired := f.loggedIn("watch"), f.loggedIn("watch")
	p.subscribe(revoked, "/revoked", "")
	p.subscribe(expired, "/expired", "")
	state := must(f.store.Read())
	revoked.revoke()
	p.statuses <- http.StatusGone
	f.ask(0, "a")
	for _, browser := range state.Devices {
		eventually(t, "the subscription is dropped", func() bool { return must(f.pushes.Status(browser)).Endpoint == "" })
	}
	if len(p.accepted) > 0 {
		t.Errorf("%s was sent", <-p.accepted)
	}
}

func TestBadSubscriptionsAreRefused(t *testing.T) {
	p := newPushService(t)
	b := newFixture(t, Options{PushTransport: p.transport}).loggedIn("watch")
	for _, subscription := range []string{p.subscription("http://example.com/x", ""), p.subscription("https://example.com/x", "all"), `{"endpoint":"https://example.com/x"}`} {
		b.want(http.StatusBadRequest, "/api/push", subscription)
	}
}
