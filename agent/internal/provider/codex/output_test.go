package codex

import "testing"

func TestFailureShowsTheMessageOfAnErrorBody(t *testing.T) {
	for message, want := range map[string]string{
		`{"type":"error","error":{"type":"invalid_request_error","message":"too long"}}`: "too long",
		`{"detail":"no such model"}`: `{"detail":"no such model"}`,
		"stream closed":              "stream closed",
	} {
		if got := (failure{Message: message}).String(); got != want {
			t.Errorf("%s: got %q", message, got)
		}
	}
}
