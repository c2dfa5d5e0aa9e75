package hosts

import (
	"context"
	"io"
	"slices"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/internal/cmdtext"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// shellWords run a shell on the host with these arguments.
func (h *Host) shellWords(args ...string) []string {
	if h.command == "" {
		return slices.Concat([]string{"/bin/sh"}, args)
	}
	if h.config == nil {
		return cmdtext.Argv(h.command, h.shell.Env, append([]string{"sh"}, args...)...)
	}
	return slices.Concat([]string{"/bin/sh", "-c", h.command + ` "$@"`, "sh", "sh"}, args)
}

// loginCommand is words as a login shell takes them.
func loginCommand(words []string) string {
	command := "exec " + words[0]
	for _, word := range words[1:] {
		command += " " + shell.Quote(word)
	}
	return command
}

// commandKind enters a host through the user's command, run here or on an SSH host.
type commandKind struct{ *Host }

func (h *Host) resolveCommand(ctx context.Context, origin Origin, via string) (kind, error) {
	if strings.ContainsFunc(h.command, unicode.IsControl) {
		return nil, wire.Errorf(wire.CodeBadConfig, "the command of %q has a line break or control character in it; put it in a script, and name that", h.name)
	}
	if via == "" || via == Local {
		return commandKind{h}, nil
	}
	return commandKind{h}, h.resolveSSH(ctx, origin, via)
}

func (k commandKind) key() string { return k.keyBeyond("command:" + digest(k.command)) }

func (k commandKind) connect(a *attempt) (io.ReadWriteCloser, error) {
	if k.config != nil {
		return sshKind(k).connect(a)
	}
	return k.serve(a, &localCommand{shell: k.shell})
}

// commandFailure explains a host's command that ended before start.sh spoke.
func (h *Host) commandFailure(detail string) error {
	status, _, _ := strings.Cut(strings.TrimPrefix(detail, "exit status "), ":")
	detail = plain.Brief(detail, 3*maxQuoted)
	switch {
	case status == "126" || status == "127":
		return wire.Errorf(wire.CodeBadConfig, "run the host's command: %s; install what is missing, or correct the command", detail)
	case status == "0" || status == "2" && containsAny(detail, "yntax error", "unexpected EOF"):
		return wire.Errorf(wire.CodeBadConfig, "the host's command started no shell: %s; it must run the arguments that follow it, as `podman exec -i NAME` does", detail)
	}
	return wire.Errorf(wire.CodeHostUnreachable, "the host's command failed: %s; check that what it enters is running", detail)
}

// localCommand carries each command over a run of a program on this machine.
type localCommand struct {
	shell shell.Shell
	latest
}

func (c *localCommand) start(a *attempt, words []string) (*process, error) {
	a.progress("connecting")
	if _, err := a.enter(slots.Processors()); err != nil { // The slot runs out by itself.
		return nil, err
	}
	a.await("the host's command to start a shell", loginTimeout)
	run, err := c.replace(func() (*child, error) { return startChild(c.shell, nil, words[0], words[1:]...) })
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "run the host's command: %v", err)
	}
	return &run.process, nil
}
