//go:build unix

package modelapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/internal/drive"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

type fixture struct {
	*drive.Session
	api           *modelapi.Server
	provider, dir string
}

func start(t *testing.T, provider, codexParams string, args ...string) fixture {
	api := modelapi.Start(t)
	home, env := providers.Env(t, api.URL)
	cmd := exec.Command(filepath.Join(providers.Bin(t), provider), drive.Args[provider]...)
	cmd.Env, cmd.Dir = env, home
	cmd.Args = append(cmd.Args, args...)
	if provider == "claude" {
		cmd.Args = append(cmd.Args, "--effort", "low")
	}
	thread := `{"sandbox":"workspace-write",` + codexParams + `}`
	return fixture{drive.Start(t, provider, cmd, thread), api, provider, home}
}

func withBoth(t *testing.T, test func(*testing.T, fixture)) {
	t.Parallel()
	for _, provider := range providers.Names {
		t.Run(provider, func(t *testing.T) { test(t, start(t, provider, `"approvalPolicy":"untrusted"`)) })
	}
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestRepliesAndRecords(t *testing.T) {
	withBoth(t, func(t *testing.T, f fixture) {
		gate := modelapi.NewGate()
		f.api.On("first", modelapi.Think("hm", "m"), modelapi.Text("one ", "two "), gate, modelapi.Text("three"))
		f.Send("the first prompt")
		gate.Wait(t)
		want(t, "before the gate", f.Read("two "), drive.Turn{Text: "one two ", Thinking: "hmm"})
		gate.Release()
		want(t, "after the gate", f.Read(""), drive.Turn{Text: "three"})

		want(t, "unscripted", f.Ask("second", pixel), drive.Turn{Text: modelapi.Echo("second")})
		r, _ := f.api.Delivery("second")
		want(t, "provider", r.Provider, f.provider)
		want(t, "effort", r.Effort, "low")
		want(t, "has a model", r.Model != "", true)
		want(t, "images", len(r.Images), 1)
		want(t, "history", strings.Join(r.History, "|"), "the first prompt|one two three")
		want(t, "remembers the reply", r.Remembers("two three"), true)
		want(t, "remembers itself", r.Remembers("second"), false)

		f.Ask("second")
		want(t, "deliveries of the first", f.api.Deliveries("first"), 1)
		want(t, "deliveries of the second", f.api.Deliveries("second"), 2)
	})
}

func TestShellNeedsApproval(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ provider, policy string }{{"claude", "default"}, {"codex", "untrusted"}, {"codex", "on-request"}} {
		t.Run(c.provider+"/"+c.policy, func(t *testing.T) {
			f := start(t, c.provider, `"approvalPolicy":"`+c.policy+`"`)
			f.api.On("make", modelapi.Text("a"), modelapi.Shell("touch x"), modelapi.Text("b"), modelapi.Shell("mkdir -v y"))
			want(t, "turn", f.Ask("make files"), drive.Turn{Text: "ab" + modelapi.Done, Approvals: 2})
			if _, err := os.Stat(filepath.Join(f.dir, "x")); err != nil {
				t.Error(err)
			}
			if results := f.api.Results(); len(results) != 2 || !strings.Contains(results[1].Output, "created directory") {
				t.Errorf("results: %+v", results)
			}
			want(t, "deliveries", f.api.Deliveries("make files"), 1)
		})
	}
}

func TestNamedTool(t *testing.T) {
	withBoth(t, func(t *testing.T, f fixture) {
		f.api.On("edit", map[string]modelapi.Step{
			"claude": modelapi.Tool("Write", fmt.Sprintf(`{"file_path":%q,"content":"hi\n"}`, filepath.Join(f.dir, "x"))),
			"codex":  modelapi.Tool("exec_command", `{"cmd":"echo hi > x"}`),
		}[f.provider], modelapi.Text("written"))
		want(t, "text", f.Ask("edit").Text, "written")
		content, _ := os.ReadFile(filepath.Join(f.dir, "x"))
		want(t, "file", string(content), "hi\n")
	})
}

func TestMCPTool(t *testing.T) {
	t.Parallel()
	server, err := filepath.Abs("testdata/mcp.sh")
	want(t, "path", err, nil)
	for provider, args := range map[string][]string{
		"claude": {"--mcp-config", fmt.Sprintf(`{"mcpServers":{"sup":{"command":%q,"alwaysLoad":true}}}`, server)},
		"codex":  {"-c", fmt.Sprintf(`mcp_servers.sup={command=%q,required=true}`, server)},
	} {
		t.Run(provider, func(t *testing.T) {
			f := start(t, provider, `"approvalPolicy":"untrusted"`, args...)
			f.api.On("call", modelapi.MCP("sup", "report", `{}`))
			f.Ask("call")
			if results := f.api.Results(); len(results) != 1 || !strings.Contains(results[0].Output, "duly noted") {
				t.Errorf("results: %+v", results)
			}
		})
	}
}

func TestUnansweredPromptsCountOnce(t *testing.T) {
	withBoth(t, func(t *testing.T, f fixture) {
		for _, status := range []int{401, 429, 500} {
			prompt := fmt.Sprint("fail ", status)
			f.api.On(prompt, modelapi.Fail(status))
			want(t, prompt, f.Ask(prompt).Failed, true)
		}
		gate := modelapi.NewGate()
		f.api.On("hang", gate)
		f.Send("hang")
		gate.Wait(t)
		f.Interrupt()
		f.Read("")
		want(t, "next turn", f.Ask("go on"), drive.Turn{Text: modelapi.Echo("go on")})
		for _, prompt := range []string{"fail 401", "fail 429", "fail 500", "hang", "go on"} {
			want(t, "deliveries of "+prompt, f.api.Deliveries(prompt), 1)
		}
	})
}

func TestPromptDuringATurnCounts(t *testing.T) {
	withBoth(t, func(t *testing.T, f fixture) {
		gate := modelapi.NewGate()
		f.api.On("work", modelapi.Text("on it"), gate, modelapi.Shell("touch x"))
		f.Send("work")
		gate.Wait(t)
		f.Send("and this")
		gate.Release()
		f.Read(modelapi.Echo("and this"))
		want(t, "deliveries", f.api.Deliveries("and this"), 1)
	})
}

func TestModelThatCodexKnows(t *testing.T) {
	t.Parallel()
	f := start(t, "codex", `"approvalPolicy":"untrusted","model":"gpt-6-astra"`)
	want(t, "turn", f.Ask("hello"), drive.Turn{Text: modelapi.Echo("hello")})
	r, _ := f.api.Delivery("hello")
	want(t, "model", r.Model, "gpt-6-astra")
}

func TestWholeMessageAndSideRequest(t *testing.T) {
	api := modelapi.Start(t)
	for tools, text := range map[string]string{`[{"name":"Bash"}]`: modelapi.Echo("hi"), `[]`: modelapi.Done} {
		body := `{"tools":` + tools + `,"messages":[{"role":"user","content":"hi"}]}`
		resp, err := http.Post(api.URL+"/v1/messages", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		var message struct{ Content [1]struct{ Text string } }
		want(t, "decode", json.NewDecoder(resp.Body).Decode(&message), nil)
		resp.Body.Close()
		want(t, "text", message.Content[0].Text, text)
	}
	want(t, "deliveries", api.Deliveries("hi"), 1)
}
