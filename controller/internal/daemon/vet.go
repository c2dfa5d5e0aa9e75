package daemon

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// What is taken from one host. The sessions and the strays of one fit in a frame together.
const (
	// maxPublished is twice what an agent lets a host have.
	maxPublished = 10_000
	// maxPublishedSize bounds them together, as JSON.
	maxPublishedSize = 24 << 20
	// maxStraysSize bounds those that are remembered of the host's earlier state folders.
	maxStraysSize = 4 << 20
	// maxText is where a text of a session is cut, and maxItemID an id of something in it.
	maxText   = 16 << 10
	maxItemID = 256
	// maxRepoFile bounds the TOML that a host has the controller parse.
	maxRepoFile = 1 << 20
	// replyGrace is how long a command's reply is still awaited once its client has gone.
	replyGrace = time.Minute

	sessionIDLength = 16
)

// published is the size of each session that a link has told of.
type published struct {
	sizes map[string]int
	total int
}

// receive reads the host's next publication, and fails for one that could harm the view of other hosts.
func (p *published) receive(c *connection, update *wire.Update) error {
	var raw struct {
		*wire.Update
		Sessions []json.RawMessage `json:"sessions"`
	}
	raw.Update = update
	if err := c.updates.Receive(wire.TypeUpdate, &raw); err != nil {
		return err
	}
	if p.sizes != nil && update.Seq <= c.seq {
		return nil // It will not be applied.
	}
	if p.sizes == nil || update.Snapshot {
		*p = published{sizes: map[string]int{}}
	}
	tooMany := wire.Errorf(wire.CodeTooLarge, "the host lists more than %d sessions, or %d MiB about them; check what answers there", maxPublished, maxPublishedSize>>20)
	if len(raw.Sessions) > maxPublished {
		return tooMany
	}
	update.Sessions = make([]wire.Session, len(raw.Sessions))
	for i, text := range raw.Sessions {
		session := &update.Sessions[i]
		if err := json.Unmarshal(text, session); err != nil {
			return garbledSession(err.Error())
		}
		size, err := vetSession(session)
		if err != nil {
			return err
		}
		p.total += size - p.sizes[session.ID]
		p.sizes[session.ID] = size
	}
	for _, id := range update.Removed {
		p.total -= p.sizes[id]
		delete(p.sizes, id)
	}
	if len(p.sizes) > maxPublished || p.total > maxPublishedSize {
		return tooMany
	}
	return nil
}

// vetSession makes a host's session fit to pass on, and gives its size.
func vetSession(session *wire.Session) (int, error) {
	// An id goes before a name, so one that looked like a name would take the commands of another host's session.
	if len(session.ID) != sessionIDLength || strings.Trim(session.ID, "0123456789abcdef") != "" {
		return 0, garbledSession("its id is " + session.ID)
	}
	if session.Verdict != wire.Live && session.Verdict != wire.Exited {
		session.Verdict = wire.Unverifiable
	}
	session.Host, session.LastKnown = "", nil
	cutTexts(reflect.ValueOf(session), maxText)
	// Some times can be read and not written, and would fail every view that they were in.
	text, err := wire.Marshal(session)
	if err != nil {
		return 0, garbledSession(err.Error())
	}
	return len(text), nil
}

func garbledSession(how string) error {
	return wire.Errorf(wire.CodeBadFrame, "the host sent a garbled session (%s); check what answers there", plain.Brief(how, 200))
}

// cutTexts cuts every text in a value, whichever fields the wire gains.
func cutTexts(value reflect.Value, limit int) {
	switch value.Kind() {
	case reflect.String:
		if value.Len() > limit && value.CanSet() {
			value.SetString(cut(value.String(), limit))
		}
	case reflect.Pointer:
		cutTexts(value.Elem(), limit)
	case reflect.Slice:
		for i := range value.Len() {
			cutTexts(value.Index(i), limit)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			switch field := value.Field(i); {
			case !field.CanSet():
			case field.Kind() == reflect.String && field.Len() > maxItemID && value.Type().Field(i).Name == "ID" && value.Type() != reflect.TypeFor[wire.Workspace]():
				cutTexts(field, maxItemID)
			default:
				cutTexts(field, limit)
			}
		}
	}
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return plain.Head(text, limit) + "…"
}

// vetReply is vetSession for a reply.
func vetReply(reply wire.Reply) (err error) {
	if reply.RepoFile != nil && len(reply.RepoFile.Text) > maxRepoFile {
		return wire.Errorf(wire.CodeTooLarge, "%s is over the limit of %d MiB; shorten it", cut(reply.RepoFile.Path, maxText), maxRepoFile>>20)
	}
	if reply.Session != nil {
		_, err = vetSession(reply.Session)
	}
	return err
}

// boundStrays forgets the oldest strays of a host that answers with ever new state folders.
func (p *peer) boundStrays() {
	room := maxStraysSize
	for _, s := range slices.SortedFunc(maps.Values(p.Strays), func(a, b stray) int { return b.Time.Compare(a.Time) }) {
		if room >= 0 {
			text, _ := wire.Marshal(s)
			room -= len(text)
		}
		if room < 0 {
			delete(p.Strays, s.Session.ID)
		}
	}
}
