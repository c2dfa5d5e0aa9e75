package manage

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// openForm gives a form whose calls are never made.
func openForm(t *testing.T, like *wire.Session) *Actions {
	a := &Actions{Loop: loop.New(t.Context()), Client: &ops.Client{Client: &client.Client{Config: new(config.Config)}}}
	a.Loop.Close()
	a.NewSession(FormOptions{Hosts: []string{"gpu1"}, Host: "gpu1", Like: like})
	return a
}

func (a *Actions) screen() string {
	_, frame := a.Form(76, 20)
	return ansi.Strip(strings.Join(frame.Lines, "\n"))
}

func TestPromptKeepsItsLinesAndOutlastsEsc(t *testing.T) {
	a := openForm(t, nil)
	a.screen()
	for _, msg := range []tea.Msg{
		tea.KeyPressMsg{Code: tea.KeyUp}, tea.PasteMsg{Content: "one\r\ntwo"}, tea.KeyPressMsg{Code: 'j', Mod: tea.ModCtrl},
		tea.KeyPressMsg{Code: '3', Text: "3"}, tea.KeyPressMsg{Code: tea.KeyUp}, tea.KeyPressMsg{Code: '!', Text: "!"}, tea.KeyPressMsg{Code: tea.KeyEscape},
	} {
		a.Input(msg)
	}
	a.NewSession(FormOptions{Hosts: []string{"gpu1"}, Host: "gpu1"})
	if start, _ := a.form.request(); start.Session.Prompt == nil || start.Session.Prompt.Text != "one\nt!wo\n3" {
		t.Errorf("the prompt is %+v in\n%s", start.Session.Prompt, a.screen())
	}
}

func TestFormOffersOnlyTheProvidersOfTheHost(t *testing.T) {
	a := openForm(t, nil)
	if screen := a.screen(); strings.Contains(screen, "gemini") {
		t.Errorf("before the host has answered:\n%s", screen)
	}
	*a.form.providers = hostProviders{answered: true, all: []wire.ProviderInfo{{Name: "claude", Missing: true}, {Name: "codex"}, {Name: "own"}}}
	if a.form.listProviders(); !strings.Contains(a.screen(), "Provider    [codex] own terminal\n") {
		t.Errorf("after its answer:\n%s", a.screen())
	}
}

func TestAnotherLikeThisNeedsOnlyAPrompt(t *testing.T) {
	like := &wire.Session{
		Host: "gpu1", Name: "fix", Provider: "codex", Cwd: "/app.worktrees/fix/src", Options: wire.Options{Model: "big", Effort: "high", Permissions: wire.PermitEdits},
		Workspace: &wire.Workspace{Path: "/app.worktrees/fix", Repo: "/app", Branch: "fix"},
	}
	a := openForm(t, like)
	if a.Input(tea.KeyPressMsg{Code: tea.KeyEnter}); a.Calls != 0 || a.Notice == "" {
		t.Fatalf("without a prompt it made %d calls", a.Calls)
	}
	a.Input(tea.PasteMsg{Content: "--Fix ../the Café's bug, now\nand test it"})
	start, _ := a.form.request()
	if s := start.Session; s.Cwd != "/app/src" || s.Provider != "codex" || s.Options != like.Options || s.Title != "--Fix ../the Café's bug, now" {
		t.Errorf("the session is %+v", s)
	}
	if w := start.Worktree; w == nil || w.Reuse || !regexp.MustCompile(`^fix-the-café-s-bug-\w{4}$`).MatchString(w.Branch) || !strings.Contains(a.screen(), w.Branch) {
		t.Errorf("the worktree is %+v in\n%s", w, a.screen())
	}
}

func TestFormOffersToPushOnlyInAClone(t *testing.T) {
	a := openForm(t, nil)
	if screen := a.screen(); strings.Contains(screen, "Push") {
		t.Errorf("outside a clone:\n%s", screen)
	}
	clone := t.TempDir()
	if err := os.Mkdir(filepath.Join(clone, ".git"), 0o700); err != nil {
		t.Fatal(err)
	}
	a.Client.Origin.Dir = filepath.Join(clone, "src")
	a.NewSession(FormOptions{Hosts: []string{"gpu1"}, Host: "gpu1", Last: map[string]Choices{"gpu1": {Folder: "other-project"}}})
	for _, code := range []rune{tea.KeyUp, tea.KeyUp, tea.KeyUp, tea.KeyUp, tea.KeyRight} {
		a.Input(tea.KeyPressMsg{Code: code})
	}
	if start, _ := a.form.request(); !start.Push || start.Session.Cwd != "" || !strings.Contains(a.screen(), "[this clone]") {
		t.Errorf("the start is %+v in\n%s", start, a.screen())
	}
}
