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

// Limits on what is accepted from one host. Its sessions and its orphans together fit in one frame.
const (
	// maxPublished is twice what an agent lets a host have.
	maxPublished = 10_000
	// maxPublishedSize bounds the total size of a host's sessions, as JSON.
	maxPublishedSize = 24 << 20
	// maxOrphansSize bounds the sessions that are kept from the host's earlier state folders.
	maxOrphansSize = 4 << 20
	// Each string in a session is truncated to maxText, and the id of an item in it to maxItemID.
	maxText   = 16 << 10
	maxItemID = 256
	// maxRepoFile bounds the TOML that a host has the controller parse.
	maxRepoFile = 1 << 20
	// replyGrace is how long a command's reply is still awaited once its client has gone.
	replyGrace = time.Minute

	sessionIDLength = 16
)

// published tracks the size of each session that a link has reported.
type published struct {
	sizes map[string]int
	total int
}

// receive reads the host's next update, and rejects one that could break the view of other hosts.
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
		size, err := sanitizeSession(session)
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

// sanitizeSession validates and truncates a host's session so that it is safe to forward, and returns its size.
func sanitizeSession(session *wire.Session) (int, error) {
	// Ids are matched before names, so an id that looked like a name would capture the commands for another host's
	// session.
	if len(session.ID) != sessionIDLength || strings.Trim(session.ID, "0123456789abcdef") != "" {
		return 0, garbledSession("its id is " + session.ID)
	}
	if session.Verdict != wire.Live && session.Verdict != wire.Exited {
		session.Verdict = wire.Unverifiable
	}
	session.Host, session.LastKnown = "", nil
	truncateStrings(reflect.ValueOf(session), maxText)
	// Some timestamps can be decoded but not encoded, and would break every view that contained them.
	text, err := wire.Marshal(session)
	if err != nil {
		return 0, garbledSession(err.Error())
	}
	return len(text), nil
}

func garbledSession(how string) error {
	return wire.Errorf(wire.CodeBadFrame, "the host sent a garbled session (%s); check what answers there", plain.Brief(how, 200))
}

// truncateStrings truncates every string in a value. It uses reflection to cover fields that the wire gains later.
func truncateStrings(value reflect.Value, limit int) {
	switch value.Kind() {
	case reflect.String:
		if value.Len() > limit && value.CanSet() {
			value.SetString(truncate(value.String(), limit))
		}
	case reflect.Pointer:
		truncateStrings(value.Elem(), limit)
	case reflect.Slice:
		for i := range value.Len() {
			truncateStrings(value.Index(i), limit)
		}
	case reflect.Struct:
		for i := range value.NumField() {
			switch field := value.Field(i); {
			case !field.CanSet():
			case field.Kind() == reflect.String && field.Len() > maxItemID && value.Type().Field(i).Name == "ID" && value.Type() != reflect.TypeFor[wire.Workspace]():
				truncateStrings(field, maxItemID)
			default:
				truncateStrings(field, limit)
			}
		}
	}
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return plain.Head(text, limit) + "…"
}

// sanitizeReply is sanitizeSession for a reply.
func sanitizeReply(reply wire.Reply) (err error) {
	if reply.RepoFile != nil && len(reply.RepoFile.Text) > maxRepoFile {
		return wire.Errorf(wire.CodeTooLarge, "%s is over the limit of %d MiB; shorten it", truncate(reply.RepoFile.Path, maxText), maxRepoFile>>20)
	}
	if reply.Session != nil {
		_, err = sanitizeSession(reply.Session)
	}
	return err
}

// trimOrphans drops the oldest orphans over the size limit, in case a host keeps changing its state folder.
func (r *remote) trimOrphans() {
	room := maxOrphansSize
	for _, s := range slices.SortedFunc(maps.Values(r.Orphans), func(a, b orphan) int { return b.Time.Compare(a.Time) }) {
		if room >= 0 {
			text, _ := wire.Marshal(s)
			room -= len(text)
		}
		if room < 0 {
			delete(r.Orphans, s.Session.ID)
		}
	}
}
