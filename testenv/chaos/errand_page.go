//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// page sends a prompt as the page's script does, again and again under one id.
func (t *task) page() {
	t.serving.Lock()
	defer t.serving.Unlock()
	server, err := t.user.ServePage()
	if !t.must(err) {
		return
	}
	defer func() { _ = server.Close() }() // A crash point may have killed it.
	link, err := server.Link("--scope", "control")
	if !t.must(err) {
		return
	}
	phone, err := logIn(link)
	if !t.must(err) {
		return
	}
	t.makeRepo()
	t.startChat()
	order := t.order(standin.Say, t.rng)
	t.history.add(call{who: t.user.name, op: "page", host: t.session.host.Name, session: t.name, prompt: order.ID, began: t.history.now(), ended: t.history.now()})
	tap := func() {
		if err := phone.post(fmt.Sprintf("/api/s/%s/%s/send", t.session.host.Name, t.state().ID), "id", order.ID, "text", order.String()); err != nil {
			t.broke(Broken, "the page: %v", err)
		}
	}
	var prompts int
	count := func() bool {
		events, err := t.user.Events(t.address())
		prompts = len(slices.DeleteFunc(events, func(e wire.Event) bool { return e.Kind != wire.KindPrompt }))
		return err == nil && prompts > 0
	}
	t.until("the host has the page's prompt", func() bool { tap(); return count() })
	tap()
	t.rest()
	if t.until("the history is read", count); prompts != 1 {
		t.broke(Twice, "the page's %s is in the journal %d times", order.ID, prompts)
	}
	t.finish()
}

// A browser has logged in to the page.
type browser struct {
	http.Client
	origin string
	Key    string `json:"key"`
}

func logIn(link string) (*browser, error) {
	origin, code, _ := strings.Cut(link, "/login#")
	b := &browser{origin: origin}
	b.Jar, _ = cookiejar.New(nil)
	reply, err := b.do("/api/login", "application/json", strings.NewReader(fmt.Sprintf(`{"code":%q}`, code)))
	if err != nil {
		return nil, err
	}
	return b, json.Unmarshal(reply, b)
}

// post sends a form of names and values.
func (b *browser) post(path string, fields ...string) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for field := range slices.Chunk(fields, 2) {
		_ = form.WriteField(field[0], field[1])
	}
	_ = form.Close()
	_, err := b.do(path, form.FormDataContentType(), &body)
	return err
}

func (b *browser) do(path, contentType string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequest(http.MethodPost, b.origin+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {contentType}, "Origin": {b.origin}, "Orca-Key": {b.Key}}
	response, err := b.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s: %s: %s", path, response.Status, reply))
	}
	return reply, err
}
