package holder

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestProviderGetsItsOwnLabels(t *testing.T) {
	long := strings.Repeat("x", maxLabel+1)
	original := &wire.Request{Kind: wire.RequestQuestion, Questions: []wire.Question{{
		Multiple: true, Choices: []wire.Choice{{Label: "staging"}, {Label: "production"}, {Label: long}},
	}}}
	masked := newRedactor([]string{"NODE_ENV=production"}, []string{"NODE_ENV"}).pass(wire.Event{Kind: wire.KindRequest, Request: original})
	asked := request{Request: appendFitted(nil, masked[0])[0].Request, original: original}
	for _, c := range [][2][]string{
		{{"[$NODE_ENV]"}, {"production"}},
		{{"[$node_env]"}, {"production"}},
		{{"Production"}, {"production"}},
		{{"2"}, {"production"}},
		{{"1, [$NODE_ENV]"}, {"staging", "production"}},
		{{"[$NODE_ENV]", "my own"}, {"production", "my own"}},
		{{long[:maxLabel]}, {long}},
		{{"0"}, {"0"}},
	} {
		answer := wire.Answer{State: wire.StateAnswered, Answers: [][]string{c[0]}}
		if err := fitAnswer(&answer, asked); err != nil || !reflect.DeepEqual(answer.Answers[0], c[1]) {
			t.Errorf("%.40q gave %.40q, %v", c[0], answer.Answers, err)
		}
	}
}

func TestNoPartOfASecretAnswerIsEchoed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRedactor(nil, nil)
		r.hideAnswer(`p"1n`)
		var got strings.Builder
		for rest := `it is p"1n, or {"pin":"p\"1n"}.`; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			for _, event := range r.pass(wire.Event{Kind: wire.KindText, Text: rest[:n]}) {
				got.WriteString(event.Text)
			}
			rest = rest[n:]
		}
		if want := `it is [secret], or {"pin":"[secret]"}.`; got.String() != want {
			t.Fatalf("got %q", got.String())
		}
	})
}
