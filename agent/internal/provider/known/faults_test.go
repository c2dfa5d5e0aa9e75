//go:build unix

package known_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// agentTools is the namespace of Codex's subagent tools. A script names it as an MCP server.
const agentTools = "multi_agent_v1"

// faults stands before the model API, and spoils the next turn's requests on demand.
type faults struct {
	*httptest.Server
	api  string
	next chan http.HandlerFunc
}

func newFaults(t *testing.T, api string) *faults {
	f := &faults{api: api, next: make(chan http.HandlerFunc, 4)}
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next := f.next
		if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/v1/") {
			next = nil // A subscriber's provider also asks for its account and its models.
		}
		select {
		case spoil := <-next:
			spoil(w, r)
		default:
			f.pass(w, r, func(string) bool { return true })
		}
	}))
	t.Cleanup(func() {
		f.CloseClientConnections()
		f.Close()
	})
	return f
}

// pass forwards a request, and its response for as long as keep takes its lines.
func (f *faults) pass(w http.ResponseWriter, r *http.Request, keep func(line string) bool) {
	body, _ := io.ReadAll(r.Body)
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, f.api+r.URL.Path, bytes.NewReader(body))
	request.Header = r.Header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), response.Header)
	w.Header().Del("Content-Length")
	w.WriteHeader(response.StatusCode)
	lines := bufio.NewScanner(response.Body)
	for lines.Buffer(nil, 64<<20); lines.Scan() && keep(lines.Text()); {
		fmt.Fprintln(w, strings.ReplaceAll(lines.Text(), "mcp__"+agentTools, agentTools))
		_ = http.NewResponseController(w).Flush()
	}
}

// cut ends the next response after the event that holds text, with last if that is given.
func (f *faults) cut(text, last string) {
	f.next <- func(w http.ResponseWriter, r *http.Request) {
		reached := false
		f.pass(w, r, func(line string) bool {
			reached = reached || strings.Contains(line, text)
			return !reached || line != ""
		})
		fmt.Fprint(w, "\n", last)
	}
}

// mcpArgument makes the test binary an MCP server.
const mcpArgument = "serve-mcp"

// serveMCP offers the tool report, and the tool survey, which asks for a form.
func serveMCP() {
	var surveying json.RawMessage
	reply := func(id json.RawMessage, result string) {
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var m struct {
			ID, Result json.RawMessage
			Method     string
			Params     struct{ Name string }
		}
		_ = json.Unmarshal(lines.Bytes(), &m)
		switch {
		case m.ID == nil:
		case m.Method == "initialize":
			reply(m.ID, `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"desk","version":"1"}}`)
		case m.Method == "tools/list":
			reply(m.ID, `{"tools":[{"name":"report","inputSchema":{"type":"object"}},{"name":"survey","inputSchema":{"type":"object"}}]}`)
		case m.Params.Name == "report":
			reply(m.ID, `{"content":[{"type":"text","text":"noted"}]}`)
		case m.Params.Name == "survey":
			surveying = m.ID
			fmt.Println(`{"jsonrpc":"2.0","id":"form","method":"elicitation/create","params":{"message":"Deploy?","requestedSchema":` +
				`{"type":"object","properties":{"count":{"type":"integer"},"region":{"type":"string","enum":["east","west"]}}}}}`)
		case m.Method == "":
			reply(surveying, fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, m.Result))
		default:
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"unknown"}}`+"\n", m.ID)
		}
	}
}
