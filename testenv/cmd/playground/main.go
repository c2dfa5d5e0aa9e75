//go:build unix

// Playground runs a test host with both providers and a scripted model, for
// trying orca-ctl by hand.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const usage = `Host %[1]s is up, with claude and codex.

  SSH config  %[2]s
  log in      ssh -F %[2]s %[1]s
  orca-ctl    make build && bin/orca-ctl -F %[2]s attach %[1]s
  faults      type one here, or: echo cut >%[3]s
  the page    type link, or link watch, for a new link

Faults: ` + faultNames + `

A line of a prompt can direct the model; other prompts are echoed.
` + directiveHelp + `
Ctrl-C or quit removes the host.
`

const faultNames = "cut, silence, silence-replies, delay 50ms, limit BYTES_PER_SECOND, heal, reboot, freeze, thaw, rekey"

func main() {
	name := flag.String("name", "gpu1", "the host's alias")
	kind := flag.String("kind", "container", "container, namespace or embedded")
	withPage := flag.Bool("page", true, "serve the page")
	program := flag.String("program", "", "the orca-ctl that serves it (default: built from this checkout)")
	flag.Parse()
	if err := run(*name, *kind, *withPage, *program); err != nil {
		fmt.Fprintln(os.Stderr, "playground:", err)
		os.Exit(1)
	}
}

func run(name, kindName string, withPage bool, program string) (err error) {
	kinds := []sshhost.Kind{sshhost.Container, sshhost.Namespace, sshhost.Embedded}
	kind := slices.IndexFunc(kinds, func(k sshhost.Kind) bool { return k.String() == kindName })
	if kind < 0 {
		return fmt.Errorf("kind %q is not one of %v", kindName, kinds)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGTTIN) // In the background, reading the terminal fails instead of stopping us.

	api, err := modelapi.New()
	if err != nil {
		return err
	}
	defer api.Close()
	api.Otherwise(direct)
	h, err := sshhost.New(ctx, sshhost.Options{Kind: kinds[kind], Name: name, API: api})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()

	path := filepath.Join(filepath.Dir(h.Config), "faults")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return err
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0) // As a writer too, so that it never ends.
	if err != nil {
		return err
	}
	defer fifo.Close()
	fmt.Printf(usage, h.Name, h.Config, path)

	var web page
	if withPage {
		defer func() { err = errors.Join(err, web.close()) }()
		if err := web.serve(h, program); err != nil {
			return err
		}
		if err := web.printLink(""); err != nil {
			return err
		}
	}

	lines := make(chan string)
	for _, r := range []io.Reader{os.Stdin, fifo} {
		go func() {
			for scanner := bufio.NewScanner(r); scanner.Scan(); {
				lines <- strings.TrimSpace(scanner.Text())
			}
		}()
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case line := <-lines:
			if line == "quit" {
				return nil
			}
			if line == "" {
				continue
			}
			if err := apply(h, &web, line); err != nil {
				fmt.Printf("%s: %v\n", line, err)
			} else {
				fmt.Printf("%s: done\n", line)
			}
		}
	}
}

func apply(h *sshhost.Host, web *page, line string) error {
	switch verb, arg, _ := strings.Cut(line, " "); verb {
	case "link":
		return web.printLink(arg)
	case "cut":
		h.Relay.Cut()
	case "silence":
		h.Relay.Silence()
	case "silence-replies":
		h.Relay.SilenceReplies()
	case "heal":
		h.Relay.Heal()
	case "delay":
		rtt, err := time.ParseDuration(arg)
		if err != nil {
			return err
		}
		h.Relay.Delay(rtt)
	case "limit":
		rate, err := strconv.ParseUint(arg, 10, 31)
		if err != nil {
			return err
		}
		h.Relay.Limit(int(rate))
	case "reboot":
		return h.Reboot()
	case "freeze":
		return h.Freeze()
	case "thaw":
		return h.Thaw()
	case "rekey":
		return h.ChangeHostKey()
	default:
		return errors.New("not one of " + faultNames)
	}
	return nil
}
