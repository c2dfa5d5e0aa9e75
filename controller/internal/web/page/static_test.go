package page

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func get(address string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	New().ServeHTTP(response, httptest.NewRequest(http.MethodGet, address, nil))
	return response
}

// A module that the document does not name would be found only by the one that imports it, a round trip later.
func TestEveryScreenHasTheSameDocumentWhichNamesEveryModule(t *testing.T) {
	shell := get("/").Body.String()
	if other := get("/s/gpu1/abc").Body.String(); other != shell {
		t.Errorf("a session's document differs: %s", other)
	}
	for _, address := range regexp.MustCompile(`/assets/[^"]+`).FindAllString(shell, -1) {
		if response := get(address); response.Code != http.StatusOK || !strings.Contains(response.Header().Get("Cache-Control"), "immutable") {
			t.Errorf("%s: status %d, headers %v", address, response.Code, response.Header())
		}
	}
	scripts, _ := fs.Glob(files, "assets/*.js")
	imports := 0
	for _, script := range scripts {
		content, _ := files.ReadFile(script)
		if !strings.Contains(shell, path.Base(script)) {
			continue
		}
		for _, imported := range regexp.MustCompile(`(?m)^import .*"\.(/\w+\.js)"`).FindAllSubmatch(content, -1) {
			if imports++; !strings.Contains(shell, string(imported[1])) {
				t.Errorf("the document does not preload %s, which %s imports", imported[1], script)
			}
		}
	}
	if imports == 0 {
		t.Error("no import was found")
	}
}
