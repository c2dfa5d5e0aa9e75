// Package laptop is the user's side of a test: a release build of orca-ctl,
// with a fresh home and nothing of the caller's environment.
//
// It is test support, with no compatibility promise.
package laptop

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Build writes a release orca-ctl to path, from the checkout that the caller
// runs in. Each version has an agent of its own.
func Build(path, version string) error {
	return BuildIn("", path, version, fmt.Sprint("-race=", Race()))
}

// BuildIn is Build for the source in another folder, with further flags for its release command.
func BuildIn(source, path, version string, flags ...string) error {
	agents := "linux/" + runtime.GOARCH + "," + runtime.GOOS + "/" + runtime.GOARCH
	build := exec.Command("go", "run", "orca-ctl.invalid/orca-ctl/hosts/internal/cmd/release", "-o", path, "-version", version, "-agents", agents)
	build.Dir, build.Args = source, append(build.Args, flags...)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build orca-ctl: %w\n%s", err, output)
	}
	return nil
}

// Laptop is one user's machine.
type Laptop struct {
	Program string
	Home    string
	// State is ORCA_CTL_HOME.
	State string
	Env   []string
}

// New makes a laptop in the empty folder dir, with the SSH config entries given.
func New(dir, program string, stanzas ...string) (*Laptop, error) {
	tools, err := providers.Tools()
	if err != nil {
		return nil, err
	}
	l := &Laptop{Program: program, Home: dir, State: filepath.Join(dir, "orca")}
	l.Env = []string{"HOME=" + dir, "PATH=" + tools, "SHELL=/bin/sh", "LANG=C.UTF-8", "ORCA_CTL_HOME=" + l.State, "ORCA_CTL_SSH_CONFIG=" + l.SSHConfig()}
	if Race() {
		l.Env = append(l.Env, RaceVariable(dir))
	}
	if err := os.MkdirAll(l.State, 0o700); err != nil {
		return nil, err
	}
	return l, os.WriteFile(l.SSHConfig(), []byte(strings.Join(stanzas, "\n")), 0o600)
}

// SSHConfig is the path of the laptop's SSH config.
func (l *Laptop) SSHConfig() string { return filepath.Join(l.Home, "ssh_config") }

// Command prepares a run of orca-ctl.
func (l *Laptop) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(l.Program, args...)
	cmd.Env, cmd.Dir = l.Env, l.Home
	return cmd
}

// Outcome is how a command with --json ended.
type Outcome struct {
	Exit           int
	Stdout, Stderr string
	OK             bool       `json:"ok"`
	Error          wire.Error `json:"error"`
	Result         Result     `json:"result"`
}

// Result has the fields of every command's result.
type Result struct {
	Session       wire.Session        `json:"session"`
	Sessions      []wire.Session      `json:"sessions"`
	Hosts         []Host              `json:"hosts"`
	Delivery      wire.Delivery       `json:"delivery"`
	Replayed      bool                `json:"replayed"`
	Text          string              `json:"text"`
	Queue         []wire.Queued       `json:"queue"`
	Conversations []wire.Conversation `json:"conversations"`
	Models        []wire.Model        `json:"models"`
}

// Host is a host as `ps` gives it.
type Host struct {
	Name      string `json:"name"`
	Contact   string `json:"contact"`
	Reason    string `json:"reason"`
	Unsettled []struct {
		ID     string `json:"id"`
		Absent bool   `json:"absent"`
	} `json:"unsettled"`
}

// JSON runs a command with --json and this standard input. It fails only if that did not print one document.
func (l *Laptop) JSON(stdin string, args ...string) (Outcome, error) {
	return l.JSONContext(context.Background(), stdin, args...)
}

// JSONContext is JSON for a command that is killed when ctx ends.
func (l *Laptop) JSONContext(ctx context.Context, stdin string, args ...string) (Outcome, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, l.Program, append([]string{"--json"}, args...)...)
	cmd.Env, cmd.Dir = l.Env, l.Home
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Outcome{}, err
	}
	outcome := Outcome{Exit: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	if err := json.Unmarshal(stdout.Bytes(), &outcome); err != nil {
		return outcome, fmt.Errorf("orca-ctl %q exited %d without one JSON document (%w)\n%s%s", args, outcome.Exit, err, &stdout, &stderr)
	}
	return outcome, nil
}

// Must is JSON for a command that has to succeed.
func (l *Laptop) Must(args ...string) (Result, error) {
	outcome, err := l.JSON("", args...)
	if err == nil && (outcome.Exit != 0 || !outcome.OK) {
		err = fmt.Errorf("orca-ctl %q exited %d: %s%s", args, outcome.Exit, outcome.Stdout, outcome.Stderr)
	}
	return outcome.Result, err
}

// Events runs `logs --json` with the arguments given.
func (l *Laptop) Events(args ...string) ([]wire.Event, error) {
	output, err := l.Command(append([]string{"logs", "--json"}, args...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("orca-ctl logs %q: %w\n%s", args, err, output[max(0, len(output)-1000):])
	}
	var events []wire.Event
	for line := range bytes.Lines(output) {
		var event wire.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("%w in %q", err, line)
		}
		events = append(events, event)
	}
	return events, nil
}

// Said joins the text events.
func Said(events []wire.Event) string {
	var said strings.Builder
	for _, event := range events {
		if event.Kind == wire.KindText {
			said.WriteString(event.Text)
		}
	}
	return said.String()
}
