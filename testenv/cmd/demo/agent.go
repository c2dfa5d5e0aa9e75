//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

// An agent answers the prompt with firstHalf, and with secondHalf only after finish.
type agent struct {
	host     *sshhost.Host
	runArgs  []string
	sendArgs []string
	finish   func() error
	// whole judges all the text of the session.
	whole func(said string) bool
	close func()
	// chats says that it is a real provider, which also acts on fixPrompt and badPrompt.
	chats bool
}

func chooseAgent(ctx context.Context) (*agent, error) {
	fmt.Println("\nLooking for Claude Code. The first run fetches it with npm, into your cache folder.")
	if _, err := providers.Fetch(ctx, "claude"); err != nil {
		why, _, _ := strings.Cut(err.Error(), "\n")
		fmt.Printf("It cannot be fetched here (%s).\nSo this run uses a terminal session, in which a shell script plays the agent.\n", strings.TrimRight(why, ": "))
		return script(ctx)
	}
	fmt.Printf("This run uses the real Claude Code %s, against a scripted model API: no key, no cost.\n", providers.ClaudeVersion)
	return claude(ctx)
}

func claude(ctx context.Context) (*agent, error) {
	api, err := modelapi.New()
	if err != nil {
		return nil, err
	}
	gate := modelapi.NewGate()
	api.On(prompt, modelapi.Text(strings.SplitAfter(firstHalf, " ")...), gate, modelapi.Text(strings.SplitAfter(secondHalf, " ")...))
	h, err := sshhost.New(ctx, sshhost.Options{Kind: sshhost.Embedded, Name: host, API: api, Providers: []string{"claude"}})
	if err != nil {
		api.Close()
		return nil, err
	}
	scriptEdits(api, h)
	return &agent{
		host:     h,
		runArgs:  []string{"--provider", "claude", "--structured", "--permissions", "edits"},
		chats:    true,
		sendArgs: []string{"send", session, prompt},
		finish:   func() error { gate.Release(); return nil },
		whole:    func(said string) bool { return said == firstHalf+secondHalf && api.Deliveries(prompt) == 1 },
		close:    api.Close,
	}, nil
}

const agentScript = `while read -r question; do
	printf '%s' '` + firstHalf + `'
	read -r _ <~/gate
	printf '%s\n' '` + secondHalf + `'
done
`

func script(ctx context.Context) (*agent, error) {
	h, err := sshhost.New(ctx, sshhost.Options{Kind: sshhost.Embedded, Name: host})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(h.HomeOnDisk, "gate")
	err = errors.Join(syscall.Mkfifo(path, 0o600), os.WriteFile(filepath.Join(h.HomeOnDisk, "agent.sh"), []byte(agentScript), 0o600))
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	gate, err := os.OpenFile(path, os.O_RDWR, 0) // As a reader too, so that opening never blocks.
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return &agent{
		host:     h,
		runArgs:  []string{"--", "sh", filepath.Join(h.Home, "agent.sh")},
		sendArgs: []string{"terminal", "send", "--host", host, "--terminal", name, "--text", prompt, "--enter"},
		finish:   func() error { _, err := gate.WriteString("\n"); return err },
		whole: func(said string) bool {
			return strings.Join(strings.Fields(said), " ") == prompt+" "+firstHalf+secondHalf
		},
		close: func() { gate.Close() },
	}, nil
}
