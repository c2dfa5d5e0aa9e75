package holder

import (
	"slices"
	"sort"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// minSecret spares values such as 1 or true, which would garble all output.
	minSecret = 8
	// minSecretAnswer is lower, since the provider has said that the answer is a secret. It covers a PIN.
	minSecretAnswer = 4
	// visiblePrefix is how much of a variable's start may show, so that ordinary words are never kept waiting.
	visiblePrefix = 3
	// secretMask stands for the answer to a secret question.
	secretMask = "[secret]"
)

// redactor masks the secrets of a run in what is journaled; the provider always gets the originals.
// A secret is a variable that the user gave, one whose name says that it is one, or the answer to a secret question.
type redactor struct {
	*strings.Replacer
	secrets []maskedValue
	// mayShow is how many bytes of a secret's start may be passed on before the rest is known.
	mayShow int
	// tail is the end of a streamed text that could be the start of a secret,
	// since a model says one in pieces. Its first told bytes have been passed on.
	tail wire.Event
	told int
}

type maskedValue struct{ value, mask string }

func newRedactor(env, given []string) *redactor {
	r := &redactor{mayShow: visiblePrefix}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		secretName := slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(ending string) bool {
			return strings.HasSuffix(strings.ToUpper(name), ending)
		})
		if len(value) >= minSecret && (secretName || slices.Contains(given, name)) {
			r.add(value, "[$"+name+"]")
		}
	}
	r.compile()
	return r
}

// hideAnswer masks the answer to a secret question for the rest of the run.
func (r *redactor) hideAnswer(answer string) {
	if answer = strings.TrimSpace(answer); len(answer) >= minSecretAnswer {
		r.mayShow = 0
		r.add(answer, secretMask)
		r.compile()
	}
}

// add also takes the value as JSON writes it, which is how raw lines and tools' arguments have it.
func (r *redactor) add(value, mask string) {
	r.secrets = append(r.secrets, maskedValue{value, mask})
	for range 2 { // A tool's result may be JSON inside JSON.
		quoted, _ := wire.Marshal(value)
		if escaped := string(quoted[1 : len(quoted)-1]); escaped != value {
			value = escaped
			r.secrets = append(r.secrets, maskedValue{value, mask})
		}
	}
}

func (r *redactor) compile() {
	// Of two secrets that start alike the longer must match first.
	sort.SliceStable(r.secrets, func(a, b int) bool { return len(r.secrets[a].value) > len(r.secrets[b].value) })
	var pairs []string
	for _, secret := range r.secrets {
		pairs = append(pairs, secret.value, secret.mask)
	}
	r.Replacer = strings.NewReplacer(pairs...)
}

// pass takes the next event, and gives those that may be journaled now, in order.
func (r *redactor) pass(event wire.Event) []wire.Event {
	told := ""
	if tail := r.tail; tail.Kind == event.Kind && tail.ID == event.ID && tail.Parent == event.Parent {
		event.Text, told, r.tail, r.told = tail.Text+event.Text, tail.Text[:r.told], wire.Event{}, 0
	}
	events := r.release()
	eachText(&event, func(text *string, _ int) { *text = r.Replace(*text) })
	if !streamed(event) {
		return append(events, event)
	}
	text, from := event.Text, len(told)
	for !strings.HasPrefix(text, told[:from]) {
		from--
	}
	partialAt, upTo := len(text)-r.unfinished(text), len(text)
	if len(text)-partialAt > r.mayShow {
		upTo = max(partialAt, from)
	}
	r.tail, r.told = event, upTo-partialAt
	if r.tail.Text, event.Text = strings.Clone(text[partialAt:]), text[from:upTo]; event.Text == "" {
		return events
	}
	return append(events, event)
}

// release gives up what was held back, once nothing more can follow it.
func (r *redactor) release() []wire.Event {
	held := r.tail
	if held.Text, r.tail, r.told = held.Text[r.told:], (wire.Event{}), 0; held.Text == "" {
		return nil
	}
	return []wire.Event{held}
}

// unfinished is the length of the longest end of text that a secret starts with.
func (r *redactor) unfinished(text string) (longest int) {
	for _, secret := range r.secrets {
		for n := min(len(text), len(secret.value)-1); n > longest; n-- {
			if strings.HasSuffix(text, secret.value[:n]) {
				longest = n
			}
		}
	}
	return longest
}
