//go:build unix

// Setup installs, fetches and builds what the tests need, so that no test
// waits for it. It says what it left out, which under CI is a failure.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/wine"
)

// Each maps a program to the Debian package that has it.
var (
	forEveryone = map[string]string{"curl": "curl", "direnv": "direnv", "gh": "gh", "git": "git", "git-lfs": "git-lfs", "jq": "jq", "npm": "npm", "shellcheck": "shellcheck", "ssh": "openssh-client", "tmux": "tmux", "/usr/lib/openssh/sftp-server": "openssh-sftp-server"}
	forHosts    = map[string]string{
		"busybox": "busybox-static", "catatonit": "catatonit", "dropbear": "dropbear-bin",
		"ip": "iproute2", "mkfs.ext4": "e2fsprogs", "mmdebstrap": "mmdebstrap",
		// Login shells, which tests copy onto a host.
		"fish": "fish", "tcsh": "tcsh", "zsh": "zsh",
	}
	forPackages = map[string]string{
		"gcc": "gcc", "groff": "groff-base", "mksquashfs": "squashfs-tools", "qemu-aarch64-static": "qemu-user-static",
		"libdeflate-gzip": "libdeflate-tools", "rpm": "rpm", "squashfuse": "squashfuse",
	}
	forPage = map[string]string{
		"/usr/sbin/nginx": "nginx-light", "pebble": "pebble",
		"chromedriver": "chromium-driver", "WebKitWebDriver": "webkit2gtk-driver", "Xvfb": "xvfb",
	}
	forBenchmarks = map[string]string{"dtach": "dtach", "rsync": "rsync"}
	forContainers = map[string]string{"podman": "podman", "runc": "runc"}
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var leftOut, broken atomic.Bool
	report := func(what string, err error) {
		if err == nil {
			fmt.Println("ready:", what)
			return
		}
		leftOut.Store(true)
		fmt.Printf("left out: %s: %v\n", what, err)
	}

	report("system packages", install(ctx, missingPackages(ctx)))
	var jobs sync.WaitGroup
	jobs.Go(func() {
		_, err := providers.Fetch(ctx)
		report("the provider programs", err)
	})
	jobs.Go(func() {
		_, err := providers.FetchGemini(ctx)
		report("gemini", err)
	})
	jobs.Go(func() {
		_, err := browser.FetchAxe(ctx)
		report("axe-core", err)
	})
	jobs.Go(func() {
		err := wine.Prepare(ctx)
		if err != nil && !errors.Is(err, wine.ErrUnavailable) {
			broken.Store(true)
		}
		if report("Wine", err); err == nil {
			_, err = providers.WindowsClaude(ctx)
			report("Claude Code for Windows", err)
		}
	})
	for _, kind := range []sshhost.Kind{sshhost.Container, sshhost.Namespace, sshhost.BusyBox, sshhost.Systemd, sshhost.Embedded} {
		jobs.Go(func() {
			h, err := sshhost.New(ctx, sshhost.Options{Kind: kind})
			if err == nil {
				err = h.Close()
			}
			if err != nil && !errors.Is(err, sshhost.ErrUnavailable) {
				broken.Store(true)
			}
			report(kind.String()+" hosts", err)
		})
	}
	jobs.Wait()
	if broken.Load() || ctx.Err() != nil || leftOut.Load() && need.CI() {
		os.Exit(1)
	}
}

func missingPackages(ctx context.Context) (packages []string) {
	wanted := []map[string]string{forEveryone, forPage}
	if os.Geteuid() == 0 { // Nobody else can start those hosts.
		wanted = append(wanted, forHosts, forPackages, forBenchmarks)
		if exec.CommandContext(ctx, "docker", "ps").Run() != nil {
			wanted = append(wanted, forContainers)
		}
	}
	for _, group := range wanted {
		for program, pkg := range group {
			if _, err := exec.LookPath(program); err != nil {
				packages = append(packages, pkg)
			}
		}
	}
	slices.Sort(packages)
	return packages
}

func install(ctx context.Context, packages []string) error {
	if len(packages) == 0 {
		return nil
	}
	apt := []string{"env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"}
	if os.Geteuid() != 0 {
		apt = append([]string{"sudo", "--non-interactive"}, apt...)
	}
	names := strings.Join(packages, " ")
	fmt.Println("installing:", names)
	// One unreachable source fails the update, yet may not be the one that matters.
	_ = exec.CommandContext(ctx, apt[0], slices.Concat(apt[1:], []string{"update"})...).Run()
	args := slices.Concat(apt[1:], []string{"install", "-y", "--no-install-recommends"}, packages)
	if out, err := exec.CommandContext(ctx, apt[0], args...).CombinedOutput(); err != nil {
		return fmt.Errorf("install %s yourself: %s", names, strings.TrimSpace(fmt.Sprintf("%v\n%s", err, out)))
	}
	return nil
}
