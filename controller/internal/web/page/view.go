package page

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// heartbeat lets the script tell a quiet stream from a dead one.
	heartbeat = 5 * time.Second
	// formMemory is above the server's limit on a body, so that no upload goes to disk.
	formMemory = 64 << 20
)

// update is one patch: a change to the document. assets/api.js has the other side.
type update struct {
	// Op is one of:
	//   set       make HTML the content of the element ID
	//   put       update the elements of HTML that exist, and append the others to ID
	//   prepend   put the elements of HTML that do not exist at the start of ID
	//   resume    keep Text on the element ID, and send it with the next request for this screen
	//   moved     go to the address Text for good, and give the draft to the session ID
	//   title, toast, navigate, refresh
	//   end       the handler has returned; Text is its error
	Op   string `json:"op"`
	ID   string `json:"id,omitempty"`
	HTML string `json:"html,omitempty"`
	Text string `json:"text,omitempty"`
	// Failed says that a form has not been carried out.
	Failed bool `json:"failed,omitempty"`
	// Unknown says that a form's command may have taken effect, so the next try must have the same id.
	Unknown bool `json:"unknown,omitempty"`
}

// errAsked ends a form that has drawn a question. The form keeps its content, and no error is shown.
var errAsked = errors.New("the user has been asked a question")

// handler draws a screen or a part of one, or carries out a form. Its error is shown to the user.
type handler func(*view) error

// view is one request, and the stream of patches that answers it. Its methods are safe for concurrent use.
type view struct {
	// ctx ends when the browser goes away or is shut out.
	ctx     context.Context
	request *http.Request
	client  *ops.Client
	grant   share.Grant
	// watcher is set for a screen.
	watcher *watcher
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	mu sync.Mutex
	// out is nil once the request has been answered.
	out http.ResponseWriter
	// shown holds what set has last sent, by element.
	shown map[string]string
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	guest := visitor.From(r)
	ctx, cancel := context.WithCancel(r.Context())
	v := &view{ctx: ctx, cancel: cancel, request: r, client: guest.Client.Quiet(), grant: guest.Grant, out: w, shown: map[string]string{}}
	v.client.Warn = v.toast
	defer v.close()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	w.Header().Set("Orca-Version", version())

	// HTTP/1 cannot read a body once the response has begun.
	err := v.readForm()
	if err == nil {
		v.spawn(v.beat)
		err = h(v)
	}
	if r.Context().Err() == nil {
		v.send(v.ending(err))
	}
}

// readForm parses the query too, so that several goroutines can read its fields.
func (v *view) readForm() error {
	if v.request.Method != http.MethodPost {
		return v.request.ParseForm()
	}
	if err := v.request.ParseMultipartForm(formMemory); err != nil {
		return wire.Errorf(wire.CodeTooLarge, "the form was too large or did not arrive whole (%v); send less at once", err)
	}
	return nil
}

func (v *view) ending(err error) update {
	attempt := ops.Attempt{Unknown: v.field("again") != ""}
	if errors.Is(err, errAsked) {
		return update{Op: "end", Failed: true, Unknown: attempt.Unknown}
	}
	attempt.End(err)
	end := update{Op: "end", Failed: err != nil, Unknown: attempt.Unknown}
	if wire.CodeOf(err) == wire.CodeOutcomeUnknown {
		end.Text = "The host did not confirm that. Trying again is safe: it takes effect only once."
	} else if err != nil {
		end.Text = sentence(err.Error())
	}
	return end
}

// spawn runs a task that must end with v.ctx. The request waits for it.
func (v *view) spawn(task func()) { v.tasks.Go(task) }

func (v *view) close() {
	v.cancel()
	v.tasks.Wait()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.out = nil
}

func (v *view) beat() {
	for pause(v.ctx, heartbeat) {
		v.send()
	}
}

// pause reports whether ctx has outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// send writes patches that the browser applies together or not at all. A failure ends v.ctx.
func (v *view) send(updates ...update) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.write(updates)
}

func (v *view) write(updates []update) {
	if v.out == nil {
		return
	}
	var message strings.Builder
	message.WriteString("data: ")
	encoder := json.NewEncoder(&message)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(append([]update{}, updates...))
	if _, err := v.out.Write([]byte(message.String() + "\n")); err != nil || http.NewResponseController(v.out).Flush() != nil {
		v.cancel()
	}
}

// set makes a template the content of an element, unless it is that already. The script changes only what differs,
// and leaves alone what is inside an element marked data-region.
func (v *view) set(id, template string, data any) {
	html := render(template, data)
	v.mu.Lock()
	defer v.mu.Unlock()
	if last, sent := v.shown[id]; sent && last == html {
		return
	}
	if id == "main" {
		// Its regions may be new elements now.
		maps.DeleteFunc(v.shown, func(region, _ string) bool { return region != "nav" })
	}
	v.shown[id] = html
	v.write([]update{{Op: "set", ID: id, HTML: html}})
}

func (v *view) title(text string)    { v.send(update{Op: "title", Text: text}) }
func (v *view) toast(text string)    { v.send(update{Op: "toast", Text: sentence(text)}) }
func (v *view) navigate(path string) { v.send(update{Op: "navigate", Text: path}) }

// refresh has the browser ask for its screen again.
func (v *view) refresh() { v.send(update{Op: "refresh"}) }

// field returns a value of the form or of the query, with its line ends as they were typed.
func (v *view) field(name string) string {
	return strings.ReplaceAll(v.request.FormValue(name), "\r\n", "\n")
}

// target is the session that the path names.
func (v *view) target() api.Target {
	return api.Target{Host: v.request.PathValue("host"), Session: v.request.PathValue("id")}
}

// command has the id that the script gave the form.
func (v *view) command() ops.Command { return ops.Command{Session: v.target(), ID: v.field("id")} }
