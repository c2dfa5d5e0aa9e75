//go:build unix

// Demo shows a session outliving its link, and its work being rewound and landed, with the real commands against a
// throwaway SSH host inside this process. It fails unless all it says is so.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	host    = "gpu1"
	name    = "fix-login"
	session = host + "/" + name
	prompt  = "Why does the login test fail?"
	// The link is cut between the two halves of the reply.
	firstHalf  = "The test builds its token at midnight UTC, but checks it in local time."
	secondHalf = " Compare both in UTC, and it passes in every time zone."

	// runTimeout ends a story that would otherwise hang.
	runTimeout = 3 * time.Minute
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo PATH-OF-ORCA-CTL")
		os.Exit(2)
	}
	if err := run(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "\ndemo failed:", err)
		os.Exit(1)
	}
}

func run(program string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if program, err = filepath.Abs(program); err != nil {
		return err
	}
	fmt.Println("orca-ctl: an agent keeps working while the link to its host is down.")
	cast, err := chooseAgent(ctx)
	if err != nil {
		return err
	}
	defer cast.close()
	fmt.Printf("The host, %s, is an SSH server inside this demo, on loopback, with throwaway keys.\n", host)
	defer func() { err = errors.Join(err, cast.host.Close()) }()

	dir, err := os.MkdirTemp("", "orca-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	user, err := laptop.New(dir, program, cast.host.Stanza())
	if err != nil {
		return err
	}
	defer func() {
		// After a story cut short, the session may still run.
		cast.host.Relay.Heal()
		_ = user.Command("stop", session).Run()
		_, failed := user.Must("shutdown")
		err = errors.Join(err, failed)
	}()

	story, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	if err := playStory(&stage{ctx: story, user: user}, cast); err != nil {
		return err
	}
	return offerPage(ctx, user)
}

func playStory(s *stage, cast *agent) error {
	s.scene("Connect. The host has nothing installed, so orca-ctl uploads its agent.")
	s.claim(!deployed(cast.host), "the host has no agent yet")
	s.show("attach", host)
	s.claim(deployed(cast.host), "the agent is on the host")

	s.scene("Send a project to the host, start a session in a worktree of its own, and give it work.")
	s.do(func() error { return makeProject(s, cast.host) })
	s.show(append([]string{"run", host, "--push", "--worktree", name, "--name", name}, cast.runArgs...)...)
	before := s.verdict()
	s.claim(before.Verdict == wire.Live && before.PID > 0, "the session is live, as pid %d", before.PID)
	s.show(cast.sendArgs...)
	s.awaitText(firstHalf)
	s.show("logs", session)
	s.claim(!strings.Contains(s.said(), secondHalf), "the reply has begun, and is not finished")

	s.scene("Cut the link in the middle of the reply.")
	s.do(func() error { cast.host.Relay.Cut(); return nil })
	s.show("ps")
	s.claim(s.verdict().Verdict == wire.Unverifiable, "the session is unverifiable: not called live, and not called dead")

	s.scene("The agent goes on with nobody connected. Then the link comes back.")
	s.do(func() error { defer cast.host.Relay.Heal(); return cast.finish() })
	s.awaitText(secondHalf)
	s.show("ps")
	after := s.verdict()
	s.claim(after.Verdict == wire.Live && after.PID == before.PID, "the session is live, and still pid %d", before.PID)

	s.scene("Read what happened meanwhile.")
	s.show("logs", session)
	s.claim(cast.whole(s.said()), "the reply is whole, with no gap and no repeat, and the prompt arrived once")

	if cast.chats {
		playReview(s, cast)
	}

	s.scene("Stop the session.")
	s.show("stop", session)
	s.claim(s.verdict().Verdict == wire.Exited, "the session has exited")
	if s.err == nil {
		fmt.Printf("\nThat was all. On a host of your own: %s attach HOST\n", os.Args[1])
	}
	return s.err
}

func deployed(h *sshhost.Host) bool {
	found, _ := filepath.Glob(filepath.Join(h.HomeOnDisk, ".local/state/orca-ctl/bin/orca-agent-*"))
	return len(found) > 0
}
