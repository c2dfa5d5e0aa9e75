package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Diagnosis is what Doctor found.
type Diagnosis struct {
	Host   string       `json:"host"`
	Checks []wire.Check `json:"checks"`
}

// Doctor checks each step to a host, and all that sessions need there. If a check fails, the diagnosis comes with an error.
func (c *Client) Doctor(ctx context.Context, name string) (*Diagnosis, error) {
	if c.Several(name) {
		return nil, wire.Errorf(wire.CodeUsage, "doctor takes one host, and %s may be several; `orca-ctl ps` shows which of them answer", name)
	}
	host, dialErr := c.Connect(ctx, name, api.Forever)
	if host == nil {
		return nil, dialErr
	}
	diagnosis := &Diagnosis{Host: host.Name, Checks: connectChecks(*host)}
	if dialErr == nil {
		checks, err := c.inspect(ctx, host.Name)
		if wire.CodeOf(err) == wire.CodeForbidden {
			checks = []wire.Check{{Name: "host", Health: wire.Skipped, Detail: "this device may not inspect it; run `orca-ctl doctor local` there"}}
		} else if err != nil {
			return nil, err
		}
		for _, check := range checks {
			// A host does not know what it is called here.
			check.Detail = strings.ReplaceAll(check.Detail, "login HOST", "login "+plain.Quote(host.Name))
			diagnosis.Checks = append(diagnosis.Checks, check)
		}
	}
	var failed []string
	for _, check := range diagnosis.Checks {
		if check.Health == wire.Failed {
			failed = append(failed, check.Name)
		}
	}
	if len(failed) == 0 {
		return diagnosis, nil
	}
	return diagnosis, wire.Errorf(cmp.Or(wire.CodeOf(dialErr), wire.CodeFailed), "%s failed these checks: %s", host.Name, strings.Join(failed, ", "))
}

// connectSteps are the steps to a host in order, each with the codes that say it failed.
var connectSteps = []struct {
	name  string
	codes []wire.Code
	good  string
}{
	{"config", []wire.Code{wire.CodeBadConfig, wire.CodeUsage}, "the name resolves"},
	{"reach", []wire.Code{wire.CodeHostUnreachable, wire.CodeHostUnknown}, "the host answers"},
	{"host key", []wire.Code{wire.CodeHostKeyUnknown, wire.CodeHostKeyChanged}, "accepted"},
	{"login", []wire.Code{wire.CodeAuthFailed}, "accepted"},
	{"deploy", nil, "the agent is there, and answers"},
}

// connectChecks tells from a dial's outcome how far it came.
func connectChecks(host api.Host) []wire.Check {
	var checks []wire.Check
	failed := false
	for _, step := range connectSteps {
		check := wire.Check{Name: step.name, Health: wire.Good, Detail: step.good}
		switch {
		case failed:
			check.Health, check.Detail = wire.Skipped, "an earlier step failed"
		case host.Contact != api.Connected && (step.codes == nil || slices.Contains(step.codes, host.Code)):
			check.Health, check.Detail, failed = wire.Failed, host.Reason, true
		case step.codes != nil && !overSSH(host):
			check.Health, check.Detail = wire.Skipped, "not reached over SSH"
		}
		checks = append(checks, check)
	}
	return checks
}

func overSSH(host api.Host) bool {
	if name := cmp.Or(host.Destination, host.Name); strings.HasPrefix(name, hosts.WSL) {
		return strings.Contains(name, "@")
	}
	return host.Name != hosts.Local && (host.Command == "" || host.Via != "")
}
