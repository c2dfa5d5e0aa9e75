package wire

import (
	"bytes"
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Check refuses a call that is malformed or past a limit. A client calls it
// before sending, and a host before acting.
func (c *Call) Check() error {
	if len(c.ID) > MaxID {
		return Errorf(CodeTooLarge, "the command id has %d bytes; use at most %d", len(c.ID), MaxID)
	}
	if !utf8.ValidString(c.ID) {
		return Errorf(CodeUsage, "the command id is not UTF-8 text; choose another")
	}
	if op := operations[c.Op]; op.changes && c.ID == "" || op.validCall != nil && !op.validCall(c) {
		return Errorf(CodeUsage, "the %s call lacks its id or its payload", c.Op)
	}
	switch {
	case len(c.Keys) > MaxKeys:
		return Errorf(CodeTooLarge, "the text is over the limit of %d MiB; type it in parts", MaxKeys>>20)
	case c.Tab != nil && c.Tab.Title != nil && len(*c.Tab.Title) > MaxTitle:
		return Errorf(CodeTooLarge, "the title has %d bytes; use at most %d", len(*c.Tab.Title), MaxTitle)
	}
	return cmp.Or(c.Start.check(), c.Prompt.check(), c.Options.check(), c.Answer.check(), c.Move.check(), c.Land.check(), c.Race.check(), c.Comment.check(c.Op), c.Search.check(), c.Rewind.check(), c.Turns.check())
}

// CheckReply refuses a successful reply that lacks what callers of this operation rely on.
func (c *Call) CheckReply(reply *Reply) error {
	if validReply := operations[c.Op].validReply; validReply != nil && !validReply(c, reply) {
		return Errorf(CodeBadFrame, "the host's answer to %s is incomplete; connect again", c.Op)
	}
	return nil
}

func (s *Start) check() error {
	if s == nil {
		return nil
	}
	if err := s.Race.check(); err != nil {
		return err
	}
	if len(s.Name) > MaxName {
		return Errorf(CodeTooLarge, "the name has %d bytes; use at most %d", len(s.Name), MaxName)
	}
	if len(s.Title) > MaxTitle || len(s.Owner) > MaxTitle {
		return Errorf(CodeTooLarge, "a title or owner has at most %d bytes; shorten it", MaxTitle)
	}
	if s.At != nil && (s.Fork == "" || *s.At < 0) {
		return Errorf(CodeUsage, "a fork starts at a turn, which is numbered from 1, or at 0 for the state before the first")
	}
	unfit := func(r rune) bool { return r == '/' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if strings.ContainsFunc(s.Name, unfit) || strings.HasPrefix(s.Name, "-") || strings.TrimSpace(s.Name) != s.Name {
		return Errorf(CodeUsage, "%q cannot name a session; use printable text without a slash, a leading dash or spaces at its ends", s.Name)
	}
	return cmp.Or(s.Prompt.check(), s.Options.check(), s.OnLimit.check())
}

func (p *Prompt) check() error {
	switch {
	case p == nil:
		return nil
	case strings.TrimSpace(p.Text) == "" && len(p.Images) == 0:
		return Errorf(CodeUsage, "the prompt is empty; give it some text")
	case len(p.Text) > MaxPrompt:
		return Errorf(CodeTooLarge, "the prompt is over the limit of %d MiB; put the text in a file on the host and name the file", MaxPrompt>>20)
	case len(p.Images) > maxImageCount:
		return Errorf(CodeTooLarge, "the prompt has %d images; send at most %d", len(p.Images), maxImageCount)
	case !utf8.ValidString(p.Text):
		return Errorf(CodeUsage, "the prompt is not UTF-8 text; save it as UTF-8")
	}
	total := 0
	for _, image := range p.Images {
		if len(image.Data) > MaxImage {
			return Errorf(CodeTooLarge, "the image %s is over the limit of %d MiB; scale it down", image.Name, MaxImage>>20)
		}
		total += len(image.Data)
	}
	if total > MaxImages {
		return Errorf(CodeTooLarge, "the images are over the limit of %d MiB for one prompt; send fewer", MaxImages>>20)
	}
	return nil
}

func (a *Answer) check() error {
	if a == nil {
		return nil
	}
	size := len(a.Reason)
	for _, words := range a.Answers {
		size += len(strings.Join(words, ""))
	}
	if size > maxAnswer {
		return Errorf(CodeTooLarge, "the answer is over the limit of %d MiB; put the text in a file on the host and name the file", maxAnswer>>20)
	}
	return nil
}

func (o *Options) check() error {
	if o == nil {
		return nil
	}
	if len(o.Model) > maxOption || len(o.Effort) > maxOption {
		return Errorf(CodeTooLarge, "a model or an effort has at most %d bytes; `orca-ctl models` lists them", maxOption)
	}
	switch o.Permissions {
	case "", PermitAsk, PermitEdits, PermitPlan, PermitFull:
		return nil
	}
	return Errorf(CodeUsage, "%q is not a permission mode; use ask, edits, plan or full", o.Permissions)
}

// Check refuses a frame that would take far more memory once decoded than it has bytes. Decode calls it.
func (f Frame) Check() error {
	switch f.Type {
	case TypeHello:
		if len(f.Payload) > maxHello {
			return Errorf(CodeTooLarge, "a greeting of %d bytes is over the limit of %d KiB; check what answers there", len(f.Payload), maxHello>>10)
		}
	case TypeCall, TypeReply, TypeUpdate, TypeEvents, TypeFound:
		if len(f.Payload) > maxItems && countItems(f.Payload) > maxItems {
			return Errorf(CodeTooLarge, "a frame lists more than %d things, which is the limit; ask for less at once", maxItems)
		}
	}
	return nil
}

// countItems counts the lines of JSON text and the items of its lists. While the count is within the limit, it may
// overestimate.
func countItems(text []byte) (count int) {
	for _, mark := range []string{"\n", "[", ","} {
		count += bytes.Count(text, []byte(mark))
	}
	if count <= maxItems {
		return count
	}
	var open []byte
	count = bytes.Count(text, []byte("\n"))
	for at, inString := 0, false; at < len(text); at++ {
		switch b := text[at]; {
		case b == '\\':
			at++
		case b == '"':
			inString = !inString
		case inString:
		case b == '[' || b == '{':
			if open = append(open, b); b == '[' {
				count++
			}
		case len(open) == 0:
		case b == ']' || b == '}':
			open = open[:len(open)-1]
		case b == ',' && open[len(open)-1] == '[':
			count++
		}
	}
	return count
}
