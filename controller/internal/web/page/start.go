package page

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// startTimeout bounds a start with its set-up, which goes on while the phone sleeps.
	startTimeout = 30 * time.Minute
	// branchWords is how much of a prompt names its branch.
	branchWords = 4
)

type startForm struct {
	Hosts       []string
	Providers   []wire.ProviderInfo
	Permissions []wire.Permissions
}

func startScreen(v *view) error {
	if !v.grant.May(wire.OpStart) {
		return wire.Errorf(wire.CodeForbidden, "this browser may not start sessions; that takes a link from `orca-ctl web link --scope control`")
	}
	v.title("New session")
	known, err := v.client.Hosts(v.ctx)
	if err != nil {
		return err
	}
	form := startForm{Permissions: permissionModes}
	for _, host := range v.startable(known) {
		form.Hosts = append(form.Hosts, host.Name)
	}
	// The form dials its first host, so one that the user has never used comes after this machine.
	form.Hosts = append(form.Hosts, v.client.OtherHosts(known)...)
	form.Providers = v.client.Site(append(form.Hosts, hosts.Local)[0], "").AssumedProviders()
	v.set("main", "start", form)
	return nil
}

// startChoices fills in what the chosen host and provider offer, the quickest first.
func startChoices(v *view) error {
	v.client.LocalIsIncidental = true // The form opens on it if no host is known.
	site := v.client.Site(v.field("host"), "")
	defaults := wire.Start{Provider: v.field("provider")}
	v.client.Config.Complete(site.Host, &defaults)
	v.set("start-note", "start-asking", site.Host)
	providers, err := site.Providers(v.ctx)
	if err != nil {
		v.set("start-note", "problem", sentence(err.Error()))
		return nil
	}
	v.set("provider", "start-providers", providers)
	// The rest are only suggestions. If the host cannot give them, the start says why.
	repos, _ := site.Repos(v.ctx)
	v.set("folders", "start-folders", repos)
	if slices.ContainsFunc(providers, func(p wire.ProviderInfo) bool { return p.Name == defaults.Provider && p.Missing }) {
		v.set("start-note", "problem", defaults.Provider+" is not installed on "+site.Host+". Install it there, or choose another provider or host.")
	} else {
		v.set("start-note", "start-defaults", defaults)
	}
	var proof wire.Proof
	if defaults.Provider != wire.ProviderTerminal {
		proof, _ = v.client.Probe(v.ctx, site.Host, defaults.Provider)
	}
	v.set("models", "start-models", proof.Catalog.Models)
	return nil
}

type trustQuestion struct{ Command, Key string }

func startSession(v *view) error {
	start, err := v.startRequest()
	if err != nil {
		return err
	}
	if start.Worktree != nil {
		command, trusted, err := v.client.Site(start.Host, start.Session.Cwd).SetupCommand(v.ctx)
		if err != nil {
			return err
		}
		if answer := v.field("trust"); command != "" && !trusted && answer != "no" && answer != trustKey(command) {
			v.set("start-progress", "start-trust", trustQuestion{command, trustKey(command)})
			return errAsked
		}
		v.trustWhatWasShown()
		v.client.SetupOutput = func(_ context.Context, setup wire.Session) error {
			v.set("start-progress", "start-setup", sessionPath(start.Host, setup.ID))
			return nil
		}
	}
	v.set("start-progress", "start-asking", start.Host)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), startTimeout)
	defer cancel()
	result, err := v.client.Start(ctx, start)
	v.set("start-progress", "problem", nil)
	if result == nil || result.Session == nil {
		return err
	}
	if err != nil {
		v.toast(err.Error())
	}
	v.navigate(sessionPath(start.Host, result.Session.ID))
	return nil
}

func (v *view) startRequest() (ops.Start, error) {
	word := func(name string) string { return strings.TrimSpace(v.field(name)) }
	start := ops.Start{
		Host:    word("host"),
		Session: wire.Start{Name: word("name"), Provider: word("provider"), Cwd: word("folder")},
		Launch:  ops.Launch{ID: v.field("id")},
	}
	prompt, err := v.prompt()
	if start.Session.Provider == wire.ProviderTerminal {
		prompt = wire.Prompt{}
	} else {
		start.Session.Options = wire.Options{Model: word("model"), Permissions: wire.Permissions(word("permissions"))}
	}
	if text := strings.TrimSpace(prompt.Text); text != "" || len(prompt.Images) > 0 {
		firstLine, _, _ := strings.Cut(text, "\n")
		start.Session.Prompt, start.Session.Title = &prompt, cmp.Or(start.Session.Name, plain.Brief(firstLine, 60))
	}
	if word("worktree") != "" {
		branch := cmp.Or(word("branch"), branchName(cmp.Or(start.Session.Name, prompt.Text), start.Launch.ID))
		start.Worktree = &wire.Worktree{Branch: branch, Reuse: true}
	}
	return start, err
}

// branchName is the same for each try of one start.
func branchName(text, id string) string {
	words := strings.FieldsFunc(strings.ToLower(plain.Head(text, 60)), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if len(words) == 0 {
		words = []string{"work"}
	}
	return strings.Join(words[:min(len(words), branchWords)], "-") + "-" + key(id)[1:5]
}

// trustWhatWasShown takes the form's answer about a set-up. That names the command that was on screen, and so covers no other.
func (v *view) trustWhatWasShown() {
	v.client.Trust = func(_, command string) bool { return v.field("trust") == trustKey(command) }
	v.client.Warn = func(text string) { v.toast(ops.WithoutTrustFlag(text)) }
}

func trustKey(command string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(command))) }
