package modelapi

import (
	"crypto/sha256"
	"slices"
	"strings"
)

// A Request is what a provider sent in one call.
type Request struct {
	Provider   string // "claude", "codex" or "gemini".
	Model      string
	Effort     string
	Tools      []string // The names on offer.
	Side       bool     // It offers no tools: a title, a summary or a model check.
	Subscriber bool     // It came with a subscription's login, not an API key.

	Prompts []string // User texts that are new in this request.
	Images  []string // Data URLs since the model last spoke.
	Results []Result // Tool results since the model last spoke.
	History []string // User and assistant texts before Prompts.
	Body    []byte
}

// A Result is what a tool call gave back.
type Result struct {
	ID      string
	Output  string
	IsError bool // Only Claude says.
}

// Remembers reports whether an earlier prompt or reply in the request contains text.
func (r Request) Remembers(text string) bool { return count(r.History, text) > 0 }

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log.requests)
}

// Deliveries counts the prompts containing match that reached the model as new.
// History, tool follow-ups, side requests and retries after Fail do not count.
func (s *Server) Deliveries(match string) int {
	n := 0
	for _, r := range s.Requests() {
		n += count(r.Prompts, match)
	}
	return n
}

// Delivery returns the latest request that Deliveries counts for match.
func (s *Server) Delivery(match string) (Request, bool) {
	for _, r := range slices.Backward(s.Requests()) {
		if count(r.Prompts, match) > 0 {
			return r, true
		}
	}
	return Request{}, false
}

// Results returns every tool result once, oldest first.
func (s *Server) Results() []Result {
	var all []Result
	for _, r := range s.Requests() {
		for _, result := range r.Results {
			if !slices.Contains(all, result) {
				all = append(all, result)
			}
		}
	}
	return all
}

func count(texts []string, match string) int {
	n := 0
	for _, text := range texts {
		if strings.Contains(text, match) {
			n++
		}
	}
	return n
}

// A conversation is a request while it is read, message by message.
type conversation struct {
	Request
	id       string
	prompts  []string // Every user text, without those the provider made up.
	answered int      // How many of them the model has spoken after.
}

func (c *conversation) userSaid(text string) {
	c.prompts = append(c.prompts, text)
	c.History = append(c.History, text)
}

func (c *conversation) modelSaid(text string) {
	c.answered, c.Images, c.Results = len(c.prompts), nil, nil
	if text != "" {
		c.History = append(c.History, text)
	}
}

type digest [sha256.Size]byte

// anyID stands for the id of whichever conversation a fork was copied from.
const anyID = "*"

// upTo identifies the conversation with that id as it was with n prompts. Claude adds a
// newline to a prompt once another follows it.
func (c *conversation) upTo(id string, n int) digest {
	texts := []string{id}
	for _, prompt := range c.prompts[:n] {
		texts = append(texts, strings.TrimSpace(prompt))
	}
	return sha256.Sum256(marshal(texts))
}

type outcome int

const (
	unseen outcome = iota
	served
	refused
)

type log struct {
	requests []Request
	outcomes map[digest]outcome
}

// add works out which prompts are new. A prompt whose turn failed or was
// interrupted has no reply after it, yet is history in the next request, and in a fork's first.
func (l *log) add(c conversation, failed bool) {
	all := len(c.prompts)
	old := all
	if !c.Side {
		key, start, earlier := c.upTo(c.id, all), c.upTo(c.id, 0), c.id
		if l.outcomes[start] == unseen {
			earlier = anyID
		}
		if l.outcomes[key] != refused {
			old = max(all-1, c.answered)
			for old > c.answered && l.outcomes[c.upTo(earlier, old)] == unseen {
				old--
			}
		}
		l.outcomes[start], l.outcomes[key], l.outcomes[c.upTo(anyID, all)] = served, served, served
		if failed {
			l.outcomes[key] = refused
		}
	}
	c.Prompts = c.prompts[old:]
	c.History = c.History[:len(c.History)-len(c.Prompts)]
	l.requests = append(l.requests, c.Request)
}
