package remote

import (
	"slices"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/internal/cmdtext"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hostCommand is shell text that runs its further arguments on a host.
type hostCommand struct {
	text string
	// route is where it runs.
	route Route
}

// NewCommandHost is the host called name that a command enters. It makes the deployer go through that command.
func NewCommandHost(name, command string, r Route, d *deploy.Deployer) (Host, error) {
	if strings.ContainsFunc(command, unicode.IsControl) {
		return Host{}, wire.Errorf(wire.CodeBadConfig, "the command of %q has a line break or control character in it; put it in a script, and name that", name)
	}
	d.Command = hostCommand{text: command, route: r}
	return Host{id: r.KeyOf("command:" + shell.Digest(command)), route: r, deployer: d}, nil
}

// ShellWords run a shell on the host with these arguments.
func (c hostCommand) ShellWords(args ...string) []string {
	if c.route.Server == nil {
		return cmdtext.Argv(c.text, c.route.Shell.Env, append([]string{"sh"}, args...)...)
	}
	return slices.Concat([]string{"/bin/sh", "-c", c.text + ` "$@"`, "sh", "sh"}, args)
}

// Failure explains why a host's command ended before start.sh reported anything.
func (c hostCommand) Failure(detail string) error {
	status, _, _ := strings.Cut(strings.TrimPrefix(detail, "exit status "), ":")
	detail = plain.Brief(detail, 3*attempt.MaxQuoted)
	switch {
	case status == "126" || status == "127":
		return wire.Errorf(wire.CodeBadConfig, "run the host's command: %s; install what is missing, or correct the command", detail)
	case status == "0" || status == "2" && pipe.Mentions(detail, "yntax error", "unexpected EOF"):
		return wire.Errorf(wire.CodeBadConfig, "the host's command started no shell: %s; it must run the arguments that follow it, as `podman exec -i NAME` does", detail)
	}
	return wire.Errorf(wire.CodeHostUnreachable, "the host's command failed: %s; check that what it enters is running", detail)
}
