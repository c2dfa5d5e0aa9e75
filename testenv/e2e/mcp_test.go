//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

type arguments map[string]any

// toolResult has the fields of every tool's result.
type toolResult struct {
	failure string

	Session     string
	Permissions string
	Replayed    bool
	Done, More  bool
	Next        struct{ Arguments arguments }
	NextCursor  string `json:"next_cursor"`
	Patch       string
	Hosts       []string
	Sessions    []struct{ Session string }
	Entries     []struct{ Kind, Text string }
	Matches     []struct{ Session, Text string }
	Turns       []struct {
		Session, State, Text string
		TextCut              bool `json:"text_cut"`
		Requests             []struct{ ID, Detail string }
	}
}

// mcpClient is a program that has started `orca-ctl mcp`.
type mcpClient struct {
	*sdk.ClientSession
	t *testing.T
}

func (u *user) mcp(flags ...string) mcpClient {
	u.t.Helper()
	client := sdk.NewClient(&sdk.Implementation{Name: "planner"}, nil)
	session := must(client.Connect(u.t.Context(), &sdk.CommandTransport{Command: u.Command(append([]string{"mcp"}, flags...)...)}, nil))(u.t)
	u.t.Cleanup(func() { session.Close() })
	return mcpClient{session, u.t}
}

func (c mcpClient) try(tool string, args arguments) (result toolResult) {
	reply, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return toolResult{failure: err.Error()}
	}
	text := reply.Content[0].(*sdk.TextContent).Text
	if reply.IsError || json.Unmarshal([]byte(text), &result) != nil {
		result.failure = text
	}
	return result
}

func (c mcpClient) ok(tool string, args arguments) toolResult {
	c.t.Helper()
	result := c.try(tool, args)
	want(c.t, fmt.Sprint("the failure of ", tool, args), result.failure, "")
	return result
}

func (c mcpClient) refused(tool string, args arguments, words ...string) {
	c.t.Helper()
	wantText(c.t, fmt.Sprint("the refusal of ", tool, args), c.try(tool, args).failure, words...)
}

// until repeats a wait, as its result says, for as long as it only runs out of time.
func (c mcpClient) until(args arguments) toolResult {
	c.t.Helper()
	for range 3 {
		result := c.ok("wait", args)
		if state := result.Turns[0].State; state != "queued" && state != "running" {
			return result
		}
	}
	c.t.Fatalf("the turn of %v did not end", args)
	return toolResult{}
}

func TestMCPKeepsAnAgentUnderTheUsersCeiling(t *testing.T) {
	w := newWorld(t)
	w.ok("run", "gpu1", "--name", "mine", "--", "cat")
	flags := []string{"--host", "gpu*", "--max-sessions", "1"}
	agent := w.mcp(flags...)
	start := arguments{"host": "gpu1", "provider": "codex", "prompt": "hello"}
	with := func(more arguments) arguments {
		all := maps.Clone(start)
		maps.Copy(all, more)
		return all
	}
	agent.refused("start_session", with(arguments{"host": "local"}), "forbidden", "gpu1")
	agent.refused("start_session", with(arguments{"host": "gpu1,local"}), "forbidden")
	agent.refused("start_session", with(arguments{"permissions": "Edits"}), "forbidden", "plan ask")
	agent.refused("start_session", with(arguments{"provider": "Terminal"}), "forbidden", "terminal")
	agent.refused("start_session", with(arguments{"prompt": " /permissions"}), "forbidden", "slash command")
	agent.refused("read", arguments{"session": "local/any"}, "forbidden")
	agent.refused("stop", arguments{"session": "mine"}, "forbidden", "did not start")
	agent.refused("approve", arguments{"session": "mine", "request": "r1"}, "unknown tool")

	// Two servers of one agent start two sessions at once, and there is room for one.
	servers, results := []mcpClient{agent, w.mcp(flags...)}, make([]toolResult, 2)
	var starting sync.WaitGroup
	for i, server := range servers {
		starting.Go(func() { results[i] = server.try("start_session", with(arguments{"id": fmt.Sprint(i)})) })
	}
	starting.Wait()
	won := slices.IndexFunc(results, func(r toolResult) bool { return r.failure == "" })
	if won < 0 {
		t.Fatalf("neither start succeeded: %+v", results)
	}
	wantText(t, "the other start", results[1-won].failure, "forbidden", "1 session at a time")
	worker := results[won].Session
	want(t, "the mode", results[won].Permissions, "ask")

	restarted := w.mcp(flags...)
	again := restarted.ok("start_session", with(arguments{"id": fmt.Sprint(won)}))
	want(t, "the repeated start", fmt.Sprint(again.Session, again.Replayed), fmt.Sprint(worker, true))
	want(t, "the reply", restarted.until(again.Next.Arguments).Turns[0].Text, modelapi.Echo("hello"))
	want(t, "prompts that reached the model", w.api.Deliveries("hello"), 1)
	w.mcp("--name", "another").refused("send", arguments{"session": worker, "prompt": "hi"}, "forbidden")
	wantText(t, "ps", string(must(w.Command("ps").Output())(t)), "started by planner in "+w.Home)

	w.api.On("risky", modelapi.Shell("touch made"), modelapi.Text("Made it."))
	asked := restarted.until(restarted.ok("send", arguments{"session": worker, "prompt": "risky"}).Next.Arguments)
	want(t, "the state", asked.Turns[0].State, "needs_person")
	wantText(t, "the request", asked.Turns[0].Requests[0].Detail, "touch made")
	approver := w.mcp(append(flags, "--may-approve")...)
	approver.ok("approve", arguments{"session": worker, "request": asked.Turns[0].Requests[0].ID})
	want(t, "the reply", restarted.until(asked.Next.Arguments).Turns[0].Text, "Made it.")

	restarted.ok("stop", arguments{"session": worker})
	want(t, "the sessions", fmt.Sprint(restarted.ok("list_sessions", nil).Sessions), fmt.Sprintf("[{%s} {gpu1/mine}]", worker))
	restarted.ok("start_session", arguments{"host": "gpu1", "provider": "codex"})
}

func TestMCPWaitsForAPromptsOwnTurnAndPagesResults(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, "git init -q app && cd app && git -c user.name=dev -c user.email=dev@localhost commit -q --allow-empty -m first")
	agent := w.mcp("--permissions", "full")
	gate, long := modelapi.NewGate(), strings.Repeat("länge Antwort ", 3000)+"the end"
	w.api.On("write", modelapi.Shell("seq 5000 > numbers"), modelapi.Text(long))
	w.api.On("second", gate, modelapi.Text("Second done."))
	agent.ok("start_session", arguments{"host": "gpu1", "provider": "codex", "name": "worker", "cwd": "app", "worktree": "task", "permissions": "full", "prompt": "write", "id": "one"})
	agent.ok("send", arguments{"session": "worker", "prompt": "second", "id": "two"})
	gate.Wait(t)

	both := []arguments{{"session": "worker", "prompt_id": "one"}, {"session": "worker", "prompt_id": "two"}}
	first := agent.ok("wait", arguments{"prompts": both, "any": true})
	if turn := first.Turns[0]; first.Done || turn.State != "completed" || !turn.TextCut || !strings.HasSuffix(long, turn.Text) {
		t.Fatalf("the first turn: %.300v", first)
	}
	want(t, "the wait for the latest prompt is done", agent.ok("wait", arguments{"session": "worker", "timeout_seconds": 1}).Done, false)
	agent.refused("wait", arguments{"session": "worker", "prompt_id": "three"}, "prompt_not_found")
	gate.Release()
	rest := agent.until(first.Next.Arguments)
	want(t, "what was left", fmt.Sprint(len(rest.Turns), rest.Done, rest.Turns[0].Text), fmt.Sprint(1, true, "Second done."))

	var said, patch string
	pages := 0
	for page := (toolResult{More: true}); page.More; pages++ {
		page = agent.ok("read", arguments{"session": "worker", "cursor": page.NextCursor})
		for _, entry := range page.Entries {
			if entry.Kind == "text" {
				said += entry.Text
			}
		}
	}
	want(t, "the history is whole, on several pages", said == long+"Second done." && pages > 3, true)
	last := agent.ok("read", arguments{"session": "worker", "last": 3})
	want(t, "more follows the last events", last.More, false)
	for page := agent.ok("diff", arguments{"session": "worker"}); ; page = agent.ok("diff", arguments{"session": "worker", "cursor": page.NextCursor}) {
		if patch += page.Patch; page.NextCursor == "" {
			break
		}
	}
	_, added, _ := strings.Cut(patch, "@@ -0,0 +1,5000 @@\n")
	want(t, "the patch", strings.TrimSpace(added), w.host.Run(t, "seq -f +%g 5000"))
	want(t, "the second turn's patch", agent.ok("diff", arguments{"session": "worker", "turn": 2}).Patch, "")
	wantText(t, "the first turn's patch", agent.ok("diff", arguments{"session": "worker", "turn": 1}).Patch, "+++ b/numbers")
	w.mcp("--permissions", "edits").refused("send", arguments{"session": "worker", "prompt": "more"}, "forbidden", "at most edits")
	want(t, "the match", fmt.Sprint(agent.ok("search", arguments{"text": "Second done"}).Matches), "[{gpu1/worker Second done.}]")
}

// addMCPServer adds the server to a provider's settings with the line that the docs give.
func addMCPServer(u *user, provider string) {
	u.t.Helper()
	args := []string{"mcp", "add", "orca"}
	for _, pair := range u.Env {
		if strings.HasPrefix(pair, "ORCA_CTL_") || strings.HasPrefix(pair, "GORACE=") {
			args = append(args, "--env", pair)
		}
	}
	add := exec.Command(filepath.Join(providers.Bin(u.t), provider), append(args, "--", u.Program, "mcp", "--permissions", "full")...)
	add.Env, add.Dir = u.Env, u.Home
	if output, err := add.CombinedOutput(); err != nil {
		u.t.Fatalf("%v: %s", err, output)
	}
}

// approveAll approves a session's requests until its turn is over.
func (u *user) approveAll(session string) {
	u.t.Helper()
	for u.wait(session, "idle,input").Activity == wire.NeedsInput {
		u.ok("approve", session)
	}
}

func TestOneProviderHandsATaskToTheOtherAcrossACutLink(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, parent string) {
		child := map[string]string{"claude": "codex", "codex": "claude"}[parent]
		w.Env = append(w.Env, must(providers.Prepare(w.Home, providers.Bin(t), w.api.URL))(t)...)
		addMCPServer(w.user, parent)
		t.Cleanup(func() { _ = w.Command("stop", "local/*").Run() })
		gate, waiting := modelapi.NewGate(), modelapi.NewGate()
		w.api.On("count the quinces", gate, modelapi.Text("Seven quinces."))
		w.api.On("delegate",
			modelapi.MCP("orca", "start_session", fmt.Sprintf(`{"host":"gpu1","provider":%q,"name":"counter","prompt":"count the quinces","id":"task"}`, child)),
			waiting, modelapi.MCP("orca", "wait", `{"session":"gpu1/counter","prompt_id":"task"}`), modelapi.Text("It is known."))
		w.ok("run", "local", "--structured", "--provider", parent, "--name", "boss", "--prompt", "delegate")
		w.wait("boss", "input")
		w.ok("approve", "boss")
		gate.Wait(t)
		waiting.Wait(t)

		// The turn ends while the link is cut, after the parent has begun to wait for it.
		boss := w.follow("boss")
		w.host.Relay.Cut()
		waiting.Release()
		boss.until("the call of wait", func(events []wire.Event) bool {
			return slices.ContainsFunc(events, func(e wire.Event) bool { return e.Tool != nil && strings.Contains(e.Tool.Name+e.Tool.Summary, "wait") })
		})
		gate.Release()
		w.host.Relay.Heal()
		w.approveAll("boss")
		results := slices.DeleteFunc(w.api.Results(), func(r modelapi.Result) bool { return !strings.Contains(r.Output, "Seven quinces.") })
		want(t, fmt.Sprint("results with the reply among ", w.api.Results()), len(results), 1)
		want(t, "prompts that reached the model", w.api.Deliveries("count the quinces"), 1)
		want(t, "who started it", w.wait("gpu1/counter", "idle").Owner, "mcp:boss")

		// A session that an agent started has the same tools, but cannot start another.
		w.api.On("spread", modelapi.MCP("orca", "start_session", `{"host":"gpu1","name":"grandchild"}`), modelapi.Text("Refused."))
		w.mcp().ok("start_session", arguments{"host": "local", "provider": parent, "name": "middle", "prompt": "spread"})
		w.approveAll("middle")
		wantText(t, "the results", fmt.Sprint(w.api.Results()), "started by another agent")
		w.fails(1, wire.CodeSessionNotFound, "stop", "gpu1/grandchild")
	})
}
