//go:build unix

package page

import (
	"bytes"
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
	"orca-ctl.invalid/orca-ctl/wire"
)

// post sends a form about the test's session, and returns the update that ends the answer.
func post(t *testing.T, action, fields string, host func(clienttest.Exchange)) update {
	t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	values, _ := url.ParseQuery(fields)
	for name := range values {
		for _, value := range values[name] {
			_ = form.WriteField(name, value)
		}
	}
	_ = form.Close()
	request, response := httptest.NewRequest(http.MethodPost, "/api/s/gpu1/s1/"+action, &body), httptest.NewRecorder()
	request.Header.Set("Content-Type", form.FormDataContentType())
	New().ServeHTTP(response, visitor.With(request, &visitor.Visitor{Client: &ops.Client{Client: clienttest.New(t, host)}, Grant: share.Grant{Scope: share.Control}}))
	var updates []update
	text := response.Body.String()
	if err := json.Unmarshal([]byte(text[strings.LastIndex(text, "data: ")+len("data: "):]), &updates); err != nil {
		t.Fatal(err, text)
	}
	return updates[0]
}

func TestPromptArrivesAsItWasTyped(t *testing.T) {
	end := post(t, "send", "id=first&text=a%0D%0Ab&steer=1&hold=1", func(x clienttest.Exchange) {
		if want := (wire.Prompt{Text: "a\nb", Steer: true}); x.Call.ID != "first" || !reflect.DeepEqual(*x.Call.Prompt, want) {
			t.Errorf("the host got %q: %+v", x.Call.ID, x.Call.Prompt)
		}
		x.Reply(wire.Reply{Session: &testSession, Delivery: &wire.Delivery{State: wire.StateQueued}})
	})
	if end.Failed {
		t.Error(end.Text)
	}
}

func TestFormKeepsItsIDForAsLongAsItMayHaveArrived(t *testing.T) {
	for _, c := range []struct {
		again           string
		code            wire.Code
		failed, unknown bool
	}{
		{"", wire.CodeOutcomeUnknown, true, true},
		{"", wire.CodeDiskFull, true, false},
		{"1", wire.CodeDiskFull, true, true},
		{"1", wire.CodeSessionExited, true, false},
		{"1", wire.CodeConflict, false, false},
	} {
		end := post(t, "send", "id=first&text=a&again="+c.again, func(x clienttest.Exchange) { x.Refuse(c.code) })
		if end.Failed != c.failed || end.Unknown != c.unknown {
			t.Errorf("%+v ends with %+v", c, end)
		}
	}
}

func TestAnswerGoesOnlyToTheRequestThatWasShown(t *testing.T) {
	questions := []wire.Question{
		{Choices: []wire.Choice{{Label: "red"}, {Label: "blue"}}},
		{Choices: []wire.Choice{{Label: "a"}, {Label: "b"}}, Multiple: true},
		{Secret: true},
	}
	for fields, want := range map[string]string{
		"cursor=7&decision=always": `{"request":"r1","state":"approved","always":true}`,
		"cursor=3&decision=always": "", // An earlier run's request had the same id.
		"cursor=7&decision=answer&choice0=1&choice1=0&choice1=1&text1=c&text2=+pw": `{"request":"r1","state":"answered","answers":[["blue"],["a","b","c"],[" pw"]]}`,
		"cursor=7&decision=answer&choice0=1&choice1=9&text2=pw":                    "",
	} {
		var answers clienttest.Log
		end := post(t, "answer", "request=r1&"+fields, func(x clienttest.Exchange) {
			if x.Call.Answer != nil {
				answer, _ := json.Marshal(x.Call.Answer)
				answers.Add(string(answer))
			}
			x.Reply(wire.Reply{Session: &wire.Session{ID: "s1", Host: "gpu1", Pending: []wire.Pending{{ID: "r1", Cursor: "7"}}}})
			if x.Call.Read != nil {
				x.Events(wire.Event{Kind: wire.KindRequest, ID: "r1", Request: &wire.Request{Questions: questions}})
			}
		})
		if got := strings.Join(answers.Entries(), ""); got != want || end.Failed != (want == "") {
			t.Errorf("%s: the host got %s, and the browser %+v", fields, got, end)
		}
	}
}

func TestRevertNamesTheChangeThatWasShown(t *testing.T) {
	end := post(t, "revert", "id=first&turn=2&path=a%2520b&from=c&digest=shown&hunk=3", func(x clienttest.Exchange) {
		if want := (wire.Review{Path: "a b", From: "c", Digest: "shown", Hunk: 3}); !reflect.DeepEqual(*x.Call.Review, want) || x.Call.Turns.First != 2 {
			t.Errorf("the host got %+v of %+v", x.Call.Review, x.Call.Turns)
		}
		x.Refuse(wire.CodeFileChanged)
	})
	if !end.Failed {
		t.Error("a refused revert counts as done")
	}
}
