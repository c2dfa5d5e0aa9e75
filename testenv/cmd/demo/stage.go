//go:build unix

package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A stage plays the steps of a story. After the first that fails, the rest do nothing.
type stage struct {
	ctx  context.Context
	user *laptop.Laptop
	// folder is where commands run, if not in the home.
	folder string
	scenes int
	err    error
}

func (s *stage) do(step func() error) {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	if s.err == nil {
		s.err = step()
	}
}

func (s *stage) print(format string, args ...any) {
	s.do(func() error { _, err := fmt.Printf(format, args...); return err })
}

func (s *stage) scene(text string) {
	s.scenes++
	s.print("\n%d. %s\n", s.scenes, text)
}

func (s *stage) claim(holds bool, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !holds {
		s.do(func() error { return fmt.Errorf("it is not true that %s", text) })
	}
	s.print("   ✓ %s\n", text)
}

func (s *stage) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, s.user.Program, args...)
	cmd.Env, cmd.Dir = s.user.Env, cmp.Or(s.folder, s.user.Home)
	return cmd
}

// show runs a command, and prints it with all its output.
func (s *stage) show(args ...string) {
	line := "orca-ctl"
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = strconv.Quote(arg)
		}
		line += " " + arg
	}
	s.print("\n   $ %s\n", line)
	s.do(func() error {
		output, err := s.command(args...).CombinedOutput()
		for text := range strings.Lines(string(output)) {
			fmt.Println("   │", strings.TrimRight(text, "\r\n"))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
		return nil
	})
}

// verdict returns the session as `ps` has it now.
func (s *stage) verdict() (found wire.Session) {
	s.do(func() error {
		result, err := s.user.Must("ps", "--all", "--timeout", "30s", host)
		if err != nil {
			return err
		}
		if len(result.Sessions) != 1 {
			return fmt.Errorf("ps lists %d sessions, not one", len(result.Sessions))
		}
		found = result.Sessions[0]
		return nil
	})
	return found
}

func (s *stage) said() (text string) {
	s.do(func() error {
		events, err := s.user.Events(session)
		text = laptop.Said(events)
		return err
	})
	return text
}

// awaitText follows the session, through any outage, until it has said text.
func (s *stage) awaitText(text string) {
	s.do(func() error {
		cmd := s.command("logs", session, "--follow", "--json")
		output, err := cmd.StdoutPipe()
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		var events []wire.Event
		for lines := bufio.NewScanner(output); lines.Scan(); {
			var event wire.Event
			if err := json.Unmarshal(lines.Bytes(), &event); err != nil {
				return err
			}
			if events = append(events, event); strings.Contains(laptop.Said(events), text) {
				return nil
			}
		}
		return fmt.Errorf("the session said %q, and never %q", laptop.Said(events), text)
	})
}
