//go:build unix

package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
	"orca-ctl.invalid/orca-ctl/wire"
)

var testSession = wire.Session{ID: "s1", Host: "gpu1", Name: "one", Route: wire.Structured}

// journal is a host that answers reads. A read that follows ends with the events, as after an exit.
type journal struct {
	client *ops.Client

	mu     sync.Mutex
	events []wire.Event
	// coming are added once a read follows.
	coming []wire.Event
	// sent counts the events that were read.
	sent int
}

func newJournal(t *testing.T) *journal {
	j := new(journal)
	j.client = &ops.Client{Client: clienttest.New(t, j.answer)}
	return j
}

func (j *journal) set(events []wire.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events, j.sent = events, 0
}

func (j *journal) answer(x clienttest.Exchange) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if x.Call.Op == wire.OpOutcome {
		at := slices.IndexFunc(j.events, func(e wire.Event) bool { return e.Kind == wire.KindPrompt && e.ID == x.Call.ID })
		x.Reply(wire.Reply{Delivery: &wire.Delivery{Cursor: cursorAt(at)}})
		return
	}
	read := x.Call.Read
	if read == nil {
		x.Reply(wire.Reply{Session: &testSession})
		return
	}
	from, _ := strconv.Atoi(string(read.After))
	to, err := strconv.Atoi(string(read.Until))
	if err != nil {
		to = len(j.events)
	}
	if read.Follow {
		j.events, j.coming = append(j.events, j.coming...), nil
		to = len(j.events)
	}
	if read.Tail != nil {
		from = max(from, to-int(*read.Tail))
	}
	x.Reply(wire.Reply{Session: &testSession, After: cursorAt(from)})
	for batch := range slices.Chunk(j.events[from:to], 7) {
		x.Events(batch...)
	}
	j.sent += to - from
	x.Reply(wire.Reply{})
}

func cursorAt(seq int) wire.Cursor { return wire.Cursor(strconv.Itoa(seq)) }

func numbered(events []wire.Event) []wire.Event {
	for i := range events {
		events[i].Seq, events[i].Cursor = uint64(i+1), cursorAt(i+1)
	}
	return events
}

type logElement struct{ id, html string }

// browserLog does with a chat's updates what the script does.
type browserLog struct {
	elements []logElement
	resume   string
	// older is the address that loads more, or empty.
	older string
}

var (
	entryStart = regexp.MustCompile(`<(?:div|details|ul|p) id="([ekt][0-9a-f]+(?:-\d+)?)"`)
	olderURL   = regexp.MustCompile(`data-load="([^"]+)"`)
)

func elementsOf(markup string) (elements []logElement) {
	for _, at := range slices.Backward(entryStart.FindAllStringSubmatchIndex(markup, -1)) {
		elements = slices.Insert(elements, 0, logElement{markup[at[2]:at[3]], strings.TrimSpace(markup[at[0]:])})
		markup = markup[:at[0]]
	}
	return elements
}

func (b *browserLog) index(id string) int {
	return slices.IndexFunc(b.elements, func(e logElement) bool { return e.id == id })
}

func (b *browserLog) apply(t rapid.TB, u update) {
	switch u.Op + " " + u.ID {
	case "set log":
		b.elements = elementsOf(u.HTML)
	case "put log":
		for _, e := range elementsOf(u.HTML) {
			if at := b.index(e.id); at >= 0 {
				b.elements[at] = e
			} else {
				b.elements = append(b.elements, e)
			}
		}
	case "prepend log":
		b.elements = append(slices.DeleteFunc(elementsOf(u.HTML), func(e logElement) bool { return b.index(e.id) >= 0 }), b.elements...)
	case "resume log":
		b.resume = u.Text
	case "set older":
		if b.older = ""; olderURL.MatchString(u.HTML) {
			b.older = html.UnescapeString(olderURL.FindStringSubmatch(u.HTML)[1])
		}
	case "end ":
		if u.Failed {
			t.Fatal(u.Text)
		}
	}
}

func (b *browserLog) request(t rapid.TB, j *journal, h http.Handler, address string) {
	response := httptest.NewRecorder()
	guest := &visitor.Visitor{Client: j.client, Grant: share.Grant{Scope: share.Watch}}
	h.ServeHTTP(response, visitor.With(httptest.NewRequest(http.MethodGet, address, nil), guest))
	if strings.Contains(response.Body.String(), "render-error") {
		t.Fatal(response.Body)
	}
	for message := range strings.SplitSeq(strings.TrimSpace(response.Body.String()), "\n\n") {
		var updates []update
		if err := json.Unmarshal([]byte(strings.TrimPrefix(message, "data: ")), &updates); err != nil {
			t.Fatal(err, message)
		}
		for _, u := range updates {
			b.apply(t, u)
		}
	}
}

// connect streams the chat as far as the journal goes.
func (b *browserLog) connect(t rapid.TB, j *journal, query url.Values) {
	b.request(t, j, handler(func(v *view) error {
		row := sessionRow{Placed: api.Placed{Session: &testSession, On: &api.Host{Name: testSession.Host}}}
		return newChat(v, sessionPage{sessionRow: row, v: v}, b.resume).follow(v.ctx)
	}), "/?"+query.Encode())
}

func (b *browserLog) text() string {
	var all strings.Builder
	for _, e := range b.elements {
		all.WriteString(e.html + "\n")
	}
	return all.String()
}

// conversationOf makes events in any order that a journal can have them in.
func conversationOf(t *rapid.T) []wire.Event {
	var events []wire.Event
	var waiting, sent, running, asking []string
	block := 0
	take := func(from *[]string) (id string) {
		id, *from = (*from)[0], (*from)[1:]
		return id
	}
	for i, step := range rapid.SliceOfN(rapid.IntRange(0, 15), 1, 60).Draw(t, "steps") {
		id := fmt.Sprint("id", i)
		switch {
		case step == 0:
			waiting = append(waiting, id)
			events = append(events, wire.Event{Kind: wire.KindPrompt, ID: id, Text: id}, wire.Event{Kind: wire.KindDelivery, ID: id, State: wire.StateQueued})
		case step == 1 && len(waiting) > 0:
			sent = append(sent, waiting[0])
			events = append(events, wire.Event{Kind: wire.KindDelivery, ID: take(&waiting), State: wire.StateSent})
		case step == 2 && len(sent) > 0:
			events = append(events, wire.Event{Kind: wire.KindDelivery, ID: take(&sent), State: wire.StateAccepted})
		case step == 3:
			running = append(running, id)
			events = append(events, wire.Event{Kind: wire.KindTool, ID: id, State: wire.StateStarted, Tool: &wire.Tool{Name: "Bash", Summary: id}})
		case (step == 4 || step == 5) && len(running) > 0:
			id = take(&running)
			events = append(events, wire.Event{Kind: wire.KindTool, ID: id, State: wire.StateCompleted, Tool: &wire.Tool{Name: "Bash", Summary: id}})
		case step == 6:
			asking = append(asking, id)
			events = append(events, wire.Event{Kind: wire.KindRequest, ID: id, Request: &wire.Request{Kind: wire.RequestPlan, Detail: id}})
		case (step == 7 || step == 8) && len(asking) > 0:
			events = append(events, wire.Event{Kind: wire.KindResolution, ID: take(&asking), State: wire.StateApproved})
		case step == 9:
			running = nil
			events = append(events, wire.Event{Kind: wire.KindTurn, State: wire.StateCompleted})
		case step == 10:
			events = append(events, wire.Event{Kind: wire.KindStatus, State: wire.StateWarning, Text: id})
		case step == 11:
			block++
			events = append(events, wire.Event{Kind: wire.KindThinking, ID: id, Text: id})
		case step == 12:
			block++
			fallthrough
		default:
			text := id + rapid.SampledFrom([]string{" ", "\n", "\n\n", "\n```\n", "\n- "}).Draw(t, "text")
			events = append(events, wire.Event{Kind: wire.KindText, ID: fmt.Sprint("block", block), Text: text})
		}
	}
	return numbered(events)
}

func TestChatIsTheSameWhereverItsStreamBreaks(t *testing.T) {
	j := newJournal(t)
	rapid.Check(t, func(t *rapid.T) {
		events := conversationOf(t)
		var unbroken, broken browserLog
		for end := 0; end < len(events); {
			end = min(end+rapid.IntRange(0, 12).Draw(t, "events until the break"), len(events))
			j.set(events[:end])
			broken.connect(t, j, nil)
		}
		unbroken.connect(t, j, nil)
		// An empty piece of text takes no room.
		empty := regexp.MustCompile(`<div id="[^"]+" class="prose"></div>\n`)
		if got, want := empty.ReplaceAllString(broken.text(), ""), empty.ReplaceAllString(unbroken.text(), ""); got != want {
			t.Fatalf("after breaks:\n%s\nin one go:\n%s", got, want)
		}
	})
}

// longChat has all its prompts queued at the start, as for a night's work.
func longChat(turns int) (events []wire.Event) {
	for turn := range turns {
		id := fmt.Sprint("p", turn)
		events = append(events, wire.Event{Kind: wire.KindPrompt, ID: id, Text: fmt.Sprintf("(%d.0)", turn)}, wire.Event{Kind: wire.KindDelivery, ID: id, State: wire.StateQueued})
	}
	for turn := range turns {
		id := fmt.Sprint("p", turn)
		events = append(events, wire.Event{Kind: wire.KindDelivery, ID: id, State: wire.StateSent}, wire.Event{Kind: wire.KindTurn, State: wire.StateStarted})
		for _, state := range []wire.State{wire.StateStarted, wire.StateCompleted} {
			events = append(events, wire.Event{Kind: wire.KindTool, ID: id, State: state, Tool: &wire.Tool{Name: "Bash", Summary: fmt.Sprintf("(%d.1)", turn)}})
		}
		for word := 2; word < wordsInTurn; word++ {
			events = append(events, wire.Event{Kind: wire.KindText, ID: id, Text: fmt.Sprintf("(%d.%d) ", turn, word)})
		}
		events = append(events, wire.Event{Kind: wire.KindTurn, State: wire.StateCompleted})
	}
	return numbered(events)
}

const wordsInTurn = 300

func TestOlderHistoryComesOnDemandWithNothingLostOrTwice(t *testing.T) {
	const turns = 30
	j, events := newJournal(t), longChat(turns)
	j.set(events)
	var b browserLog
	b.connect(t, j, nil)
	if strings.Contains(b.text(), "(20.0)") || !strings.Contains(b.text(), "(29.0)") {
		t.Fatalf("the chat opens with %s", b.text())
	}
	for b.older != "" {
		b.request(t, j, New(), b.older)
	}
	words := regexp.MustCompile(`\(\d+\.\d+\)`).FindAllString(b.text(), -1)
	for i := range max(len(words), turns*wordsInTurn) {
		if want := fmt.Sprintf("(%d.%d)", i/wordsInTurn, i%wordsInTurn); i >= len(words) || words[i] != want {
			t.Fatalf("%s is missing after %q", want, words[max(i-3, 0):min(i+1, len(words))])
		}
	}
}

func TestOpeningAChatReadsOnlyItsEnd(t *testing.T) {
	j := newJournal(t)
	var events []wire.Event
	for i := range 50_000 {
		events = append(events, wire.Event{Kind: wire.KindText, ID: fmt.Sprint(i / 20), Text: "some words "})
	}
	j.set(numbered(events)[:10])
	var b browserLog
	b.connect(t, j, nil)
	j.set(events)
	b.connect(t, j, nil)
	if b.older == "" || b.index("e1-0") >= 0 || b.index("e49981-0") < 0 {
		t.Errorf("a browser that is far behind must start again from the end, and has %s", b.text())
	}
	j.set(events)
	new(browserLog).connect(t, j, nil)
	if j.mu.Lock(); j.sent > firstRead {
		t.Errorf("%d events were read", j.sent)
	}
	j.mu.Unlock()
}

func TestChatOpensAtAMatch(t *testing.T) {
	j, events := newJournal(t), longChat(10)
	j.set(events)
	match := events[slices.IndexFunc(events, func(e wire.Event) bool { return e.Text == "(4.100) " })]
	var b browserLog
	b.connect(t, j, url.Values{"at": {string(match.Cursor)}})
	marked := slices.DeleteFunc(b.elements, func(e logElement) bool { return !strings.Contains(e.html, "data-match") })
	if len(marked) != 1 || !strings.Contains(marked[0].html, "(4.100) (4.101)") || b.resume != "" {
		t.Errorf("marked %v, and would resume from %q", marked, b.resume)
	}
}

func TestRewindTakesTurnsOutOfTheLog(t *testing.T) {
	events := numbered([]wire.Event{
		{Kind: wire.KindText, ID: "a", Text: "kept"}, {Kind: wire.KindTurn, State: wire.StateCompleted},
		{Kind: wire.KindText, ID: "b", Text: "regretted"}, {Kind: wire.KindTurn, State: wire.StateCompleted},
		{Kind: wire.KindRewind, Rewound: &wire.Rewound{To: 1, Conversation: true, Abandoned: wire.Spans{{First: 3, Last: 4}}}},
	})
	j := newJournal(t)
	j.set(events[:4])
	var asleep, watching browserLog
	asleep.connect(t, j, nil)
	j.mu.Lock()
	j.coming = events[4:]
	j.mu.Unlock()
	watching.connect(t, j, nil)
	asleep.connect(t, j, nil)
	for _, log := range []string{watching.text(), asleep.text()} {
		if !strings.Contains(log, "kept") || strings.Contains(log, "regretted") || !strings.Contains(log, "Rewound") {
			t.Errorf("the log is %s", log)
		}
	}
}

func TestOpenSessionFollowsAMove(t *testing.T) {
	c := &ops.Client{Client: clienttest.New(t, func(x clienttest.Exchange) {
		x.Hosts(
			api.Host{Name: "gpu1", Contact: api.Connected, Sessions: []wire.Session{{ID: "old", Verdict: wire.Exited, MovedTo: &wire.Location{Host: "another name", ID: "new"}}}},
			api.Host{Name: "vps", Contact: api.Connected, Sessions: []wire.Session{{ID: "new", Verdict: wire.Live}}},
		)
	})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		New().ServeHTTP(w, visitor.With(r, &visitor.Visitor{Client: c}))
	}))
	defer server.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/api/screen/s/gpu1/old", nil)
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), `{"op":"moved","id":"new","text":"/s/vps/new"}`) {
			return
		}
		if strings.Contains(lines.Text(), `"id":"main"`) {
			break
		}
	}
	t.Error("the browser was not sent to the new session")
}
