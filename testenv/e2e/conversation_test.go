//go:build unix

package e2e

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// wantRemembered checks whether a session's model is reminded of the kumquat.
func (w *world) wantRemembered(session string, remembered bool) {
	w.t.Helper()
	prompt := fmt.Sprintf("recall %d.", len(w.api.Requests()))
	w.talk(session, prompt)
	want(w.t, session+" remembers", w.modelRequestFor(prompt).Remembers("kumquat"), remembered)
}

func TestOptionsAndRootStayWithAConversation(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		model, args := "mock-model", `["-c", "developer_instructions='be terse'"]`
		if provider == "claude" {
			model, args = "claude-sonnet-5-5", `["--append-system-prompt", "be terse"]`
		}
		w.host.Run(t, "cp -r ."+provider+" work-root")
		w.configure(fmt.Sprintf("[hosts.gpu1.providers.%s]\nroot = \"~/work-root\"\nargs = %s\n", provider, args))
		offered := w.ok("models", "gpu1", provider).Models
		w.refused(1, wire.CodeBadOption, []string{"run", "gpu1", "--provider", provider, "--model", "hal-9000"}, "hal-9000", offered[len(offered)-1].Name)

		session := w.start(provider, "--model", model, "--effort", "low")
		want(t, "the root", session.Root, w.host.Home+"/work-root")
		w.talk(provider, "remember the kumquat")
		first := w.modelRequestFor("kumquat")
		want(t, "the options at the start", first.Model+" "+first.Effort, model+" low")
		w.wantModelReceived("be terse")
		w.refused(1, wire.CodeBadOption, []string{"set", provider, "--effort", "heroic"}, "heroic", "high")
		want(t, "the effort", w.ok("set", provider, "--effort", "high").Session.Options.Effort, "high")

		w.configure("")
		fork := w.ok("fork", provider, "--name", "branch").Session
		want(t, "the fork has a conversation of its own", fork.Conversation != session.Conversation, true)
		wantText(t, "the fork's history", laptop.Said(w.events("branch")), modelapi.Echo("remember the kumquat"))
		w.wantRemembered("branch", true)

		w.ok("stop", provider)
		want(t, "the root after a resume", w.ok("resume", provider).Session.Root, session.Root)
		w.talk(provider, "once more")
		again := w.modelRequestFor("once more")
		want(t, "the options after a resume", again.Model+" "+again.Effort, model+" high")
		want(t, "it remembers its own past", again.Remembers("kumquat"), true)
		want(t, "it remembers the fork's", again.Remembers("recall "), false)

		w.talk(provider, "/clear")
		w.wantRemembered(provider, false)
		cleared := w.ps(session).Conversation
		want(t, "/clear changed the conversation", cleared != session.Conversation, true)
		w.ok("stop", provider)
		want(t, "the conversation that is resumed", w.ok("resume", provider).Session.Conversation, cleared)
	})
}

func TestUnpromptedSessionResumesAndForks(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.start(provider)
		w.ok("stop", provider)
		w.ok("fork", provider, "--name", "branch")
		w.talk("branch", "remember the kumquat")
		w.ok("resume", provider)
		w.wantRemembered(provider, false)
	})
}

func TestAdoptedConversationMovesToTheRealInterfaceAndBack(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		outside := map[string]string{"claude": "claude -p", "codex": "codex exec --skip-git-repo-check"}[provider]
		w.host.Run(t, ". ./.profile && "+outside+" 'remember the kumquat' < /dev/null")
		found := w.ok("adopt", "gpu1").Conversations
		want(t, "conversations", len(found), 1)
		wantText(t, "the summary", found[0].Summary, "kumquat")
		session := w.ok("adopt", "gpu1", found[0].ID[:8], "--name", "ours").Session
		wantText(t, "the history", laptop.Said(w.events("ours")), modelapi.Echo("remember the kumquat"))
		want(t, "conversations left to adopt", len(w.ok("adopt", "gpu1").Conversations), 0)
		w.fails(1, wire.CodeConversationInUse, "adopt", "gpu1", found[0].ID)

		want(t, "the route", w.ok("resume", "ours", "--terminal").Session.Route, wire.Terminal)
		want(t, "the earlier process is there", w.host.Command(fmt.Sprint("kill -0 ", session.PID)).Run() == nil, false)
		term, gate := w.terminal("attach", "ours"), modelapi.NewGate()
		w.api.On("and the quince", gate, modelapi.Text("Both noted."))
		term.Wait(modelapi.Echo("remember the kumquat"))
		term.Paste("and the quince")
		term.Wait("and the quince")
		term.Keys("Enter")
		gate.Wait(t)
		eventually(t, "a hook to report work", func() (bool, any) { now := w.ps(session); return now.Activity == wire.Working, now })
		w.refused(1, wire.CodeSessionLive, []string{"resume", "ours", "--structured"}, "working")
		w.refused(1, wire.CodeUnsupported, []string{"approve", "ours"}, "orca-ctl attach")
		gate.Release()
		w.wait("ours", "idle")

		want(t, "the route", w.ok("resume", "ours", "--structured").Session.Route, wire.Structured)
		w.talk("ours", "what were they?")
		last := w.modelRequestFor("what were they?")
		want(t, "the model remembers both", last.Remembers("kumquat") && last.Remembers("quince"), true)
		want(t, "the history", laptop.Said(w.events("ours")), modelapi.Echo("remember the kumquat")+"Both noted."+modelapi.Echo("what were they?"))
	})
}

func TestLoginRunsInTheProvidersRootAndLeavesNoSession(t *testing.T) {
	w := bareWorld(t)
	w.plant("login", "#!/bin/sh\necho \"$* in $CLAUDE_CONFIG_DIR; code?\"\nread -r code\n[ \"$code\" = right ]\n")
	w.configure("[providers.claude]\npath = \"~/login\"\nroot = \"~/work-root\"\n")
	for code, exit := range map[string]int{"wrong": 1, "right": 0} {
		term := w.terminal("login", "gpu1", "claude")
		term.Wait("auth login in " + w.host.Home + "/work-root; code?")
		term.Type(code + "\r")
		want(t, "the exit code after a "+code+" code", term.WaitExit(), exit)
		want(t, "sessions", len(w.ok("ps", "--all").Sessions), 0)
	}
}

func TestSessionIsResumedInItsRenamedFolder(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.host.Run(t, "mkdir before")
		session := w.start(provider, "--cwd", "before", "--permissions", "full")
		w.talk(session.ID, "remember the heron")
		w.ok("stop", session.ID)
		w.host.Run(t, "mv before after")
		wantText(t, "the remedy", w.fails(1, wire.CodeFolderNotFound, "resume", session.ID).Error.Message, "--cwd")
		w.ok("resume", session.ID, "--cwd", "after")
		w.ok("stop", session.ID)
		want(t, "the folder of a later resume", path.Base(w.ok("resume", session.ID).Session.Cwd), "after")
		w.api.On("make a file", modelapi.Shell("touch made"))
		w.talk(session.ID, "make a file")
		w.host.Run(t, "test -e after/made")
		wantText(t, "what the model remembers", strings.Join(w.modelRequestFor("make a file").History, " "), "heron")
	})
}
