package holder

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// answer journals a decision, and only then gives it to the provider.
func (h *holder) answer(call Call) error {
	if err := h.checkConnected(); err != nil {
		return err
	}
	if name := h.record.Session.Name; h.run.adapter == nil {
		return wire.Remedy{Action: wire.ActionAttach, Session: name}.Errorf(wire.CodeUnsupported, "%s is a terminal session, and asks its questions there", name)
	}
	answer := *call.Answer
	asked, err := h.run.requests.find(answer.Request, h.state.Requests, h.record.Session.Name)
	if err != nil {
		return err
	}
	if err := fitAnswer(&answer, asked); err != nil {
		return err
	}
	secrets := secretAnswers(answer, asked)
	for _, secret := range secrets {
		h.run.redact.hideAnswer(secret)
	}
	err = h.recordCommand(call, func(command *journal.Command) {
		if len(secrets) > 0 {
			command.Hash = registry.Hash(withoutAnswers(call.Call))
		}
		h.emit(wire.Event{Kind: wire.KindResolution, ID: asked.id, State: answer.State, Text: h.run.redact.Replace(describeAnswer(answer, asked))})
	})
	if err != nil {
		return err
	}
	crash.At(crash.AnswerRecorded)
	h.run.requests.remove(asked.own)
	answer.Request = asked.own
	h.run.adapter.Answer(answer)
	return nil
}

// fitAnswer checks that an answer suits its request, and spells chosen labels as the provider did.
func fitAnswer(answer *wire.Answer, asked request) error {
	question := asked.Kind == wire.RequestQuestion
	switch {
	case answer.State == wire.StateDenied:
		answer.Answers = nil
		return nil
	case question && answer.State != wire.StateAnswered:
		return wire.Remedy{Action: wire.ActionAnswer}.Errorf(wire.CodeUsage, "request %s is a question (%s)", asked.id, asked.Summary)
	case !question && answer.State != wire.StateApproved:
		return wire.Remedy{Action: wire.ActionDecide}.Errorf(wire.CodeUsage, "request %s is not a question (%s)", asked.id, asked.Summary)
	case answer.Always && asked.Always == "":
		return wire.Errorf(wire.CodeUnsupported, "the provider cannot remember an approval of request %s; approve it just this once", asked.id)
	case !question:
		answer.Answers = nil
		return nil
	case len(answer.Answers) != len(asked.Questions):
		return wire.Errorf(wire.CodeUsage, "request %s has %d questions, and got %d answers; give one for each, in quotes if it has spaces", asked.id, len(asked.Questions), len(answer.Answers))
	}
	answer.Answers = slices.Clone(answer.Answers)
	for i, question := range asked.Questions {
		if strings.TrimSpace(strings.Join(answer.Answers[i], "")) == "" {
			return wire.Errorf(wire.CodeUsage, "the answer to %q is empty; give one, or deny the request", question.Text)
		}
		answer.Answers[i] = chosen(question, asked.original.Questions[i], answer.Answers[i])
	}
	return nil
}

// chosen gives the provider's own labels for the choices that the words name: by label, by number
// or in any letter case and, where several may be chosen, separated by commas. Anything else is free text.
func chosen(shown, original wire.Question, words []string) []string {
	if labels, ok := labelsOf(shown, original, words); ok {
		return labels
	}
	if labels, ok := labelsOf(shown, original, strings.Split(words[0], ",")); ok && shown.Multiple && len(words) == 1 {
		return labels
	}
	// Free text can come together with ticked choices.
	words = slices.Clone(words)
	for i, word := range words {
		if at := slices.IndexFunc(shown.Choices, func(c wire.Choice) bool { return c.Label == word }); at >= 0 {
			words[i] = original.Choices[at].Label
		}
	}
	return words
}

func labelsOf(shown, original wire.Question, words []string) (labels []string, ok bool) {
	for _, word := range words {
		at := choiceNamed(shown, original, word)
		if at < 0 {
			return nil, false
		}
		labels = append(labels, original.Choices[at].Label)
	}
	return labels, true
}

// choiceNamed gives the index of the choice that a word names, or a negative number.
func choiceNamed(shown, original wire.Question, word string) int {
	exact := func(c wire.Choice) bool { return c.Label == word }
	loose := func(c wire.Choice) bool { return strings.EqualFold(c.Label, strings.TrimSpace(word)) }
	for _, matches := range []func(wire.Choice) bool{exact, loose} {
		for _, question := range []wire.Question{shown, original} {
			if at := slices.IndexFunc(question.Choices, matches); at >= 0 {
				return at
			}
		}
	}
	// Where a label is a number itself, a number is what it says.
	numeric := func(c wire.Choice) bool { return strings.ContainsAny(plain.Head(c.Label, 1), "0123456789") }
	if n, err := strconv.Atoi(strings.TrimSpace(word)); err == nil && n >= 1 && n <= len(shown.Choices) && !slices.ContainsFunc(shown.Choices, numeric) {
		return n - 1
	}
	return -1
}

// secretAnswers gives the free text with which a fitted answer meets secret questions.
// A choice is in the journal already, and masking it everywhere would tell which was chosen.
func secretAnswers(answer wire.Answer, asked request) (secrets []string) {
	for i, words := range answer.Answers {
		question := asked.original.Questions[i]
		for _, word := range words {
			if question.Secret && !slices.ContainsFunc(question.Choices, func(c wire.Choice) bool { return c.Label == word }) {
				secrets = append(secrets, word)
			}
		}
	}
	return secrets
}

// withoutAnswers is the call whose hash is stored for a secret answer, since a short secret could be guessed from its own.
func withoutAnswers(call wire.Call) wire.Call {
	if call.Answer != nil && call.Answer.State == wire.StateAnswered {
		call.Answer = new(*call.Answer)
		call.Answer.Answers = nil
	}
	return call
}

// describeAnswer gives the text of a fitted answer's resolution.
func describeAnswer(answer wire.Answer, asked request) string {
	if answer.Always && answer.State == wire.StateApproved {
		return "for the rest of this run"
	}
	var each []string
	for i, words := range answer.Answers {
		if asked.Questions[i].Secret {
			words = []string{secretMask}
		}
		each = append(each, strings.Join(words, ", "))
	}
	return cmp.Or(answer.Reason, strings.Join(each, "; "))
}
