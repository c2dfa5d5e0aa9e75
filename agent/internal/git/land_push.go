package git

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxPullRequestTitle is within the limits of GitHub and GitLab.
const maxPullRequestTitle = 250

// push sends one commit to the branch of the same name on origin. No setting can add a ref to that, or force it.
func (l *Landing) push(ctx context.Context, commit string) error {
	ref := "refs/heads/" + l.branch
	source := commit
	if commit == l.head {
		source = ref // A pre-push hook may go by the name.
	}
	output, err := l.Git.withConfig("remote.origin.mirror=false", "advice.pushUpdateRejected=false").
		step(ctx, "", "push", "--porcelain", "--no-follow-tags", "--recurse-submodules=check", "origin", source+":"+ref)
	exit, _ := errors.AsType[*spawn.ExitError](err)
	switch {
	case err == nil:
		l.Git.notePushed(ctx, commit)
		return nil
	case strings.Contains(output, "[rejected]"):
		return l.problem(wire.CodeMergeConflict, fmt.Sprintf("origin's %s has commits that the session lacks, so nothing was landed; merge them first", l.branch),
			fmt.Sprintf("I tried to push your work, but %s on origin has commits that you lack. Commit your changes, fetch that branch, merge it and resolve any conflicts. Do not push.", l.branch))
	case exit == nil || strings.Contains(output, "[remote failure]") || strings.Contains(output, "unexpected disconnect"):
		return wire.Errorf(wire.CodeOutcomeUnknown, "the push of %s broke off, and may have arrived; the work stays committed, and landing again is safe:\n%s", l.branch, output)
	case exit.ExitCode() == 1: // git exits with 128 if it cannot reach the remote.
		return l.hookProblem("the push", output)
	}
	return wire.Errorf(wire.CodeFailed, "the push to origin failed, so nothing was landed:\n%s\nNo password can be asked for: `git push` must work on the host without one", output)
}

// forge is gh or glab.
type forge struct{ name, path string }

// forge finds the program for the remote at url. If the URL does not tell and both are installed, that is gh if
// it has a login for the host.
func (l *Landing) forge(ctx context.Context, url string) (forge, error) {
	host, _ := splitRemote(url)
	names := []string{"gh", "glab"}
	switch {
	case strings.Contains(host, "github"):
		names = names[:1]
	case strings.Contains(host, "gitlab"):
		names = names[1:]
	}
	var installed []forge
	for _, name := range names {
		if path, found := spawn.Look(name, l.Git.Program.Env); found {
			installed = append(installed, forge{name, path})
		}
	}
	if len(installed) == 0 {
		return forge{}, wire.Errorf(wire.CodeFailed, "a pull request needs %s, which the host's login shell does not find; install it there and log in", strings.Join(names, " or "))
	}
	if len(installed) > 1 && host != "" {
		if _, err := l.runForge(ctx, installed[0], "", "auth", "token", "--hostname", host); err != nil {
			return installed[1], nil
		}
	}
	return installed[0], nil
}

// splitRemote returns the host and the owner in a URL such as https://host/owner/repo or git@host:owner/repo.
func splitRemote(url string) (host, owner string) {
	_, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		if !strings.Contains(url, ":") {
			return "", ""
		}
		rest = strings.Replace(url, ":", "/", 1)
	}
	authority, path, _ := strings.Cut(rest, "/")
	host, _, _ = strings.Cut(authority[strings.LastIndexByte(authority, '@')+1:], ":")
	owner, _, _ = strings.Cut(path, "/")
	return strings.ToLower(host), owner
}

func (l *Landing) runForge(ctx context.Context, f forge, stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return runStep(ctx, l.forgeCommand(ctx, f, args...), stdin)
}

func (l *Landing) forgeCommand(ctx context.Context, f forge, args ...string) *spawn.Cmd {
	cmd := spawn.Command(ctx, f.path, args...)
	cmd.Dir, cmd.Mode = l.Git.Dir, spawn.Isolated
	cmd.Env = environ.Set(environ.Unset(l.Git.Program.Env, append([]string{"GH_FORCE_TTY", "CLICOLOR_FORCE"}, repoVariables...)...),
		"GIT_TERMINAL_PROMPT=0", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GLAB_CHECK_UPDATE=false", "NO_COLOR=1")
	return cmd
}

// openPullRequest opens one for the pushed branch, or finds the one that is open.
func (l *Landing) openPullRequest(ctx context.Context) (url string, already bool, err error) {
	remote, _ := l.Git.output(ctx, "remote", "get-url", "origin")
	f, err := l.forge(ctx, remote)
	if err != nil {
		return "", false, err
	}
	title, body, _ := strings.Cut(strings.TrimSpace(l.Message), "\n")
	title, body = plain.Brief(title, maxPullRequestTitle), strings.TrimSpace(body)
	var output string
	if f.name == "gh" {
		head := l.branch
		// gh opens the pull request in the remote "upstream" if there is one. origin is then a fork of it.
		if _, err := l.Git.output(ctx, "remote", "get-url", "upstream"); err == nil {
			if _, owner := splitRemote(remote); owner != "" {
				head = owner + ":" + head
			}
		}
		output, err = l.runForge(ctx, f, body, "pr", "create", "--head="+head, "--base="+l.base, "--title="+title, "--body-file=-")
	} else {
		// With an empty description, or "-", glab would want an editor.
		if body == "" || body == "-" {
			body = title
		}
		output, err = l.runForge(ctx, f, "", "mr", "create", "--source-branch="+l.branch, "--target-branch="+l.base, "--title="+title, "--description="+body, "--yes")
	}
	switch already = err != nil && strings.Contains(output, "already exists"); {
	case err == nil:
		url = lastURL(output)
	case already && f.name == "glab":
		url = l.openMergeRequest(ctx, f)
	case already:
		_, refusal, _ := strings.Cut(output, "already exists")
		url = lastURL(refusal)
	}
	if url == "" {
		return "", false, wire.Errorf(wire.CodeFailed, "%s was pushed, but %s opened no pull request:\n%s\nFix that on the host and land again", l.branch, f.name, output)
	}
	return url, already, nil
}

// lastURL returns the last web address in a program's output.
func lastURL(output string) string {
	for _, word := range slices.Backward(strings.Fields(output)) {
		if strings.HasPrefix(word, "https://") || strings.HasPrefix(word, "http://") {
			return word
		}
	}
	return ""
}

// openMergeRequest asks glab for the address of the branch's merge request, which its refusal does not give.
func (l *Landing) openMergeRequest(ctx context.Context, glab forge) string {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	listed, _ := l.forgeCommand(ctx, glab, "mr", "list", "--source-branch="+l.branch, "--target-branch="+l.base, "--output=json").Output()
	var open []struct {
		URL string `json:"web_url"`
	}
	if json.Unmarshal(listed, &open) != nil || len(open) == 0 {
		return ""
	}
	return open[0].URL
}
