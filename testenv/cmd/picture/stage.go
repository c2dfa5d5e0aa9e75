//go:build unix

package main

import (
	"context"
	"fmt"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const source = `package auth

func expired(token Token) bool {
	return token.Day != time.Now().Day()
}
`

// commit gives a new repository its first commit, which changes are counted from.
const commit = "cd %[2]s && git add . && git -c user.name=Dev -c user.email=dev@example.com commit -qm first"

// part is one session of the picture.
type part struct {
	host, name, provider, folder, branch string
	prompt                               string
	reply                                []modelapi.Step
	// until is what `orca-ctl wait` is to wait for, if anything.
	until string
}

func parts(home string) []part {
	file := home + "/shop/auth.go"
	return []part{
		{"gpu1", "fix-login", "claude", "shop", "fix-login", "The login test fails after midnight. Find out why, and fix it.", []modelapi.Step{
			modelapi.Text("I will start with how a token expires."),
			modelapi.Tool("Read", fmt.Sprintf(`{"file_path":%q}`, file)),
			modelapi.Text("A token's day is set in **UTC**, but `expired` compares it with the local one."),
			modelapi.Tool("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":"time.Now().Day()","new_string":"time.Now().UTC().Day()"}`, file)),
		}, "input"},
		{"studio", "migrate", "codex", "billing", "pg-17", "Move the invoices to the new schema.", []modelapi.Step{
			modelapi.Text("The migration is written."), modelapi.Shell("touch .migrated && make migrate"),
		}, "input"},
		{"studio", "changelog", "claude", "site", "main", "Write the release notes.", []modelapi.Step{
			modelapi.Shell("seq 14 >NOTES.md"), modelapi.Text("The notes cover all 14 changes since 2.3."),
		}, "idle"},
		{"gpu1", "loader", "codex", "vision", "prefetch", "Why is the GPU idle between batches?", []modelapi.Step{
			modelapi.Text("Timing the loader first."), modelapi.NewGate(),
		}, ""},
		{"vps", "deps", "claude", "api", "bump-deps", "Update the dependencies.", []modelapi.Step{modelapi.NewGate()}, ""},
	}
}

// stage starts the sessions, and waits until each has come to its place in the picture.
func stage(ctx context.Context, api *modelapi.Server, hosts map[string]*sshhost.Host, user *laptop.Laptop) error {
	commands := [][]string{}
	for _, p := range parts(hosts["gpu1"].Home) {
		api.On(p.prompt, p.reply...)
		script := fmt.Sprintf("git init -q -b %s %s && cat >%[2]s/auth.go <<'END'\n%sEND\n"+commit, p.branch, p.folder, source)
		if output, err := hosts[p.host].Command(script).CombinedOutput(); err != nil {
			return fmt.Errorf("make a repository on %s: %w: %s", p.host, err, output)
		}
		run := []string{"run", p.host, "--structured", "--provider", p.provider, "--name", p.name, "--cwd", p.folder, "--prompt", p.prompt}
		if p.until == "idle" {
			run = append(run, "--permissions", "full")
		}
		commands = append(commands, run)
		if p.until != "" {
			commands = append(commands, []string{"wait", p.name, "--for", p.until, "--timeout", runTimeout.String()})
		}
	}
	for _, args := range append(commands, []string{"run", "gpu1", "--name", "top", "--cwd", "vision", "--", "top"}) {
		if _, err := user.Must(args...); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
