package modelapi

import (
	"strings"
	"testing"
)

func TestUnansweredPromptIsHistoryInAFork(t *testing.T) {
	l := log{outcomes: map[digest]outcome{}}
	for _, request := range []struct{ id, prompts, wantNew string }{
		{"parent", "cut-off", "cut-off"},
		{"fork", "cut-off next", "next"},
		{"stranger", "cut-off", "cut-off"},
		{"batch", "one two", "one two"},
		{"parent", "cut-off next last", "next last"},
	} {
		c := conversation{id: request.id}
		for prompt := range strings.FieldsSeq(request.prompts) {
			c.userSaid(prompt)
		}
		l.add(c, false)
		if got := strings.Join(l.requests[len(l.requests)-1].Prompts, " "); got != request.wantNew {
			t.Errorf("%+v: the new prompts are %q", request, got)
		}
	}
}
