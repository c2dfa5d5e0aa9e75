//go:build unix

// Picture draws the panel as an SVG, and the page as a PNG. It is the real program in tmux and
// Chromium, with real providers on three throwaway hosts; only the model's words are scripted.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	cols, rows = 148, 35
	runTimeout = 3 * time.Minute
)

func main() {
	isLight := flag.Bool("light", false, "draw a light theme")
	pageFile := flag.String("page", "", "also write a picture of the page to this PNG `file`")
	flag.Parse()
	if flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: picture [-light] [-page FILE.png] PATH-OF-ORCA-CTL FILE.svg")
		os.Exit(2)
	}
	screen, err := capture(flag.Arg(0), *pageFile)
	if err == nil {
		err = os.WriteFile(flag.Arg(1), []byte(svg(screen, cols, map[bool]theme{false: dark, true: light}[*isLight])), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func capture(program, pageFile string) (screen string, err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if program, err = filepath.Abs(program); err != nil {
		return "", err
	}
	api, err := modelapi.New()
	if err != nil {
		return "", err
	}
	defer api.Close()

	hosts := map[string]*sshhost.Host{}
	var stanzas []string
	for _, name := range []string{"gpu1", "studio", "vps"} {
		host, err := sshhost.New(ctx, sshhost.Options{Kind: sshhost.Namespace, Name: name, API: api})
		if err != nil {
			return "", err
		}
		defer host.Close()
		hosts[name], stanzas = host, append(stanzas, host.Stanza())
	}
	dir, err := os.MkdirTemp("", "orca-picture-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	user, err := laptop.New(dir, program, stanzas...)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, user.Command("shutdown").Run()) }()
	if err := stage(ctx, api, hosts, user); err != nil {
		return "", err
	}
	if pageFile != "" {
		if err := photographPage(user, pageFile); err != nil {
			return "", err
		}
	}
	return photograph(ctx, user, hosts["vps"])
}

// photograph opens the panel, and cuts one host off while it is open.
func photograph(ctx context.Context, user *laptop.Laptop, lost *sshhost.Host) (string, error) {
	tmux := func(args ...string) (string, error) {
		command := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(user.Home, "tmux")}, args...)...)
		command.Env = user.Env
		output, err := command.CombinedOutput()
		return string(output), err
	}
	await := func(texts ...string) (string, error) {
		for {
			screen, err := tmux("capture-pane", "-p", "-e")
			if err != nil || ctx.Err() != nil {
				return "", fmt.Errorf("wait for %q: %w\n%s", texts, errors.Join(err, ctx.Err()), screen)
			}
			if !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(ansi.Strip(screen), text) }) {
				return screen, nil
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	if output, err := tmux("set", "-g", "status", "off", ";", "new-session", "-d", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows), "env", user.Program); err != nil {
		return "", fmt.Errorf("start tmux: %w: %s", err, output)
	}
	defer func() { _, _ = tmux("kill-server") }()
	if _, err := await("needs input", "finished", "working", "Allow", "idle", "+14 -0"); err != nil {
		return "", err
	}
	lost.Relay.Cut()
	return await("unverifiable", "reconnecting in")
}
