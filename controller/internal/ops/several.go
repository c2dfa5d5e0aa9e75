package ops

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// matchTimeout is how long hosts get to list their sessions for a pattern. After it, those last seen count.
const matchTimeout = 10 * time.Second

// Selection is the sessions that some names and patterns stand for, each once.
type Selection []selected

// selected is a session, or a word that led to none.
type selected struct {
	word    string
	session wire.Session
	err     error
}

func isPattern(word string) bool { return strings.ContainsAny(word, "*?") }

// SelectSessions resolves names, and patterns such as fix-*, gpu1/* or @gpus/fix-?.
// A pattern matches a session that has moved only where it is now.
func (c *Client) SelectSessions(ctx context.Context, words []string) Selection {
	return c.selectSessions(ctx, words, false)
}

// SelectForRemoval is SelectSessions with patterns that also match what a move has left behind.
func (c *Client) SelectForRemoval(ctx context.Context, words []string) Selection {
	return c.selectSessions(ctx, words, true)
}

func (c *Client) selectSessions(ctx context.Context, words []string, withMoved bool) (selection Selection) {
	seen := map[string]bool{}
	for _, word := range words {
		var found []selected
		if c.NamesSeveral(ctx, word) {
			found = c.selectMatches(ctx, word, withMoved)
		} else {
			session, err := c.Find(ctx, word)
			found = append(found, selected{word: word, session: session, err: err})
		}
		for _, entry := range found {
			if entry.err != nil || !seen[entry.session.ID] {
				selection, seen[entry.session.ID] = append(selection, entry), true
			}
		}
	}
	return selection
}

// NamesSeveral reports whether words may stand for any number of sessions. A word that is a session's very name is no pattern.
func (c *Client) NamesSeveral(ctx context.Context, words ...string) bool {
	host, name := splitLabel(words[0])
	// Before a plain name, a group needs its @, since a host may have the group's name.
	if len(words) > 1 || host != "" && c.Several(host) && (c.Config.Group(host) == nil || isPattern(name)) {
		return true
	}
	if !isPattern(name) {
		return false
	}
	session, err := c.Quiet().Find(ctx, words[0])
	return wire.CodeOf(err) != wire.CodeAmbiguous && session.Name != name
}

// splitLabel takes HOST/NAME apart. The host is empty for a bare name.
func splitLabel(word string) (host, name string) {
	at := strings.LastIndexByte(word, '/')
	return word[:max(at, 0)], word[at+1:]
}

// escapeClasses leaves only * and ? special for path.Match.
var escapeClasses = strings.NewReplacer(`\`, `\\`, `[`, `\[`)

func (c *Client) selectMatches(ctx context.Context, word string, withMoved bool) (found []selected) {
	host, pattern := splitLabel(word)
	list := List{Timeout: matchTimeout}
	if host != "" {
		list.Hosts = []string{host}
	}
	hosts, err := c.List(ctx, list)
	if err != nil {
		return []selected{{word: word, err: err}}
	}
	for _, placed := range api.Sessions(hosts) {
		if fits, _ := path.Match(escapeClasses.Replace(pattern), placed.Name); fits && (withMoved || placed.MovedTo == nil) {
			found = append(found, selected{word: Label(placed.Session), session: *placed.Session})
		}
	}
	for _, silent := range hosts {
		// A host that has matches fails through those.
		if silent.Contact == api.Connected || slices.ContainsFunc(found, func(s selected) bool { return s.session.Host == silent.Name }) {
			continue
		}
		if host == "" {
			c.warn("%s did not answer, so sessions there that match %s may have been missed", silent.Name, word)
		} else {
			found = append(found, selected{word: silent.Name + "/" + pattern, err: wire.Errorf(wire.CodeHostUnreachable, "%s did not list its sessions: %s", silent.Name, silent.Reason)})
		}
	}
	if len(found) == 0 {
		found = append(found, selected{word: word, err: wire.Errorf(wire.CodeSessionNotFound, "no session matches %q; `orca-ctl ps --all` lists them", word)})
	}
	return found
}

// outcome is the entry's, before anything has been done.
func (s selected) outcome() Outcome {
	if s.err != nil {
		host, name := splitLabel(s.word)
		return Outcome{Host: host, Name: name, Error: wire.ErrorOf(s.err)}
	}
	return Outcome{Host: s.session.Host, Name: s.session.Name}
}

// commandID derives the entry's own id from that of the whole command, because on a host one id removes only one
// session. It rests on the word, which is all that a repeat knows of a removed session.
func (s selected) commandID(id string) string {
	if id == "" {
		return ""
	}
	_, name := splitLabel(s.word)
	return plain.Head(id, wire.MaxID/2) + "-" + digest(id + "/" + name)[:12]
}

// ChangeAll makes one change to each selected session, under one id.
func (c *Client) ChangeAll(ctx context.Context, selection Selection, id string, change Change) []Outcome {
	each := c.Copy()
	each.Progress = nil
	outcomes := make([]Outcome, len(selection))
	c.forEach(outcomes, "sessions", func(i int, o *Outcome) error {
		entry := selection[i]
		*o = entry.outcome()
		target := api.Of(entry.session)
		switch {
		case entry.err == nil:
		case id != "" && wire.CodeOf(entry.err) == wire.CodeSessionNotFound && !isPattern(entry.word):
			target = api.Target{Session: entry.word} // This id may be the one that removed it.
		default:
			return entry.err
		}
		result, err := change(each, ctx, Command{Session: target, ID: entry.commandID(id)})
		if result != nil {
			o.Result = *result
		}
		return err
	})
	return outcomes
}

// WaitAll is Wait for every selected session. With first, it returns only the first that meets the
// condition, or else the failures of all. If a word names no session, it does not wait.
func (c *Client) WaitAll(ctx context.Context, selection Selection, condition string, first bool) ([]Outcome, error) {
	if _, err := client.Condition(condition); err != nil {
		return nil, err
	}
	var outcomes, missing []Outcome
	for _, entry := range selection {
		if outcomes = append(outcomes, entry.outcome()); entry.err != nil {
			missing = append(missing, entry.outcome())
		}
	}
	if missing != nil {
		return missing, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	met := make(chan int, len(outcomes))
	var waiting sync.WaitGroup
	for i, entry := range selection {
		waiting.Go(func() {
			session, err := c.Await(ctx, entry.session, condition)
			o := &outcomes[i]
			if o.Session, o.Error, o.OK = &session, wire.ErrorOf(err), err == nil; o.OK && first {
				met <- i
				cancel()
			}
		})
	}
	if waiting.Wait(); len(met) > 0 {
		return []Outcome{outcomes[<-met]}, nil
	}
	return outcomes, nil
}
