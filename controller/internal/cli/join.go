package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

type joinResult struct {
	Host   joinedHost       `json:"host"`
	Device pairing.Enrolled `json:"device"`
}

// joinedHost is a paired host without its secret.
type joinedHost struct {
	Name string `json:"name"`
	pairing.Way
	Fingerprint string `json:"fingerprint"`
	paired.Grant
}

func pairJoinCommand(a *app) *cobra.Command {
	var name, address, relay string
	command := a.command(&cobra.Command{
		Use: "join [CODE] --name HOST", Short: "Join the machine that offered a code, as a host of this one", Args: cobra.MaximumNArgs(1),
		Long:    "Without CODE, it is taken from " + codeVariable + ", or else from standard input, which keeps it out of the process list.",
		Example: "  orca-ctl pair join --name desk\n  orca-ctl pair join --name desk --relay my-vps < code.txt",
	}, func(ctx context.Context, args []string) error {
		// Make every local check before the code is used up.
		store := paired.In(a.client.Config.Paths.State)
		if err := checkFree(ctx, a, store, name); err != nil {
			return err
		}
		code, err := readCode(ctx, a.console, strings.Join(args, ""))
		if err != nil {
			return err
		}
		host := pairing.Host{Fingerprint: code.Fingerprint(), Secret: rand.Text()}
		if host.Way, err = joinedWay(a, code.Way, address, relay); err != nil {
			return err
		}
		// Save the key before the code is used up, so that a full disk does not waste the code.
		if err := store.Add(name, paired.Joined{Host: host}); disk.Full(err) {
			return wire.Errorf(wire.CodeDiskFull, "save the device's key: %v; the code has not been used, so free some space and join again", err)
		} else if err != nil {
			return err
		}
		device, err := hosts.Enrol(ctx, a.client.Origin, dialogFor(a, name), code, host, deviceName())
		if err != nil {
			if err := store.Remove(name); err != nil {
				a.warn(fmt.Sprintf("the unused key is still kept (%v); drop it with `orca-ctl host rm %s`", err, name))
			}
			return explainJoin(err, host.Way, address+relay == "")
		}
		// The key alone makes the host reachable by its name, so the pairing stands even if the rest cannot be saved.
		grant := paired.Grant{Scope: device.Scope, Sessions: device.Sessions}
		if err := errors.Join(store.SetGrant(name, grant), a.client.AddHosts(ctx, api.Named{Name: name, Way: api.Way{Destination: paired.Prefix + name}})); err != nil {
			a.warn(fmt.Sprintf("the key is saved, but not all that goes with it: %v", err))
		}
		return a.done(joinResult{joinedHost{name, host.Way, host.Fingerprint, grant}, device},
			"Paired with %s, whose key is %s.\nThis device may %s there. Try `orca-ctl attach %s`.",
			name, host.Fingerprint, plain.Line(permits(device.Scope, device.Sessions)), plain.Quote(name))
	})
	flags := command.Flags()
	flags.StringVar(&name, "name", "", "call the host this `name` here")
	flags.StringVar(&address, "address", "", "dial this `address` instead of the code's")
	flags.StringVar(&relay, "relay", "", "your own name or login for the code's relay, as an SSH `host`")
	command.MarkFlagsMutuallyExclusive("address", "relay")
	return command
}

func checkFree(ctx context.Context, a *app, store paired.Store, name string) error {
	if name == "" {
		return wire.Errorf(wire.CodeUsage, "say what to call the host here, as in --name desk")
	}
	if err := paired.CheckName(name); err != nil {
		return err
	}
	joined, err := store.All()
	if err != nil {
		return err
	}
	known, err := a.client.Hosts(ctx)
	if _, taken := joined[name]; taken || slices.ContainsFunc(known, func(host api.Host) bool { return host.Name == name }) {
		return paired.NameInUse(name)
	}
	return err
}

func readCode(ctx context.Context, out *console, text string) (_ pairing.Code, err error) {
	if text == "" {
		text = os.Getenv(codeVariable)
	}
	switch {
	case text != "" && text != "-":
	case out.stdinIsTerminal && out.stderrIsTerminal:
		text, err = out.ask(ctx, hosts.Question{Text: "Code:"})
	default:
		var piped []byte
		piped, err = io.ReadAll(io.LimitReader(os.Stdin, pairing.MaxCode+1))
		text = string(piped)
	}
	if err != nil {
		return pairing.Code{}, err
	}
	return pairing.ParseCode(text)
}

// joinedWay returns the code's address, adapted to this machine and to the flags.
func joinedWay(a *app, way pairing.Way, address, relay string) (_ pairing.Way, err error) {
	switch {
	case address != "":
		if way.Relay != "" {
			way.Address = serve.DefaultAddress
		}
		address, err = serve.Address(address, way.Address)
		return pairing.Way{Address: address}, err
	case way.Relay == "" && relay != "":
		return way, wire.Errorf(wire.CodeUsage, "the code leads to %s, not to a relay; run `orca-ctl serve --relay HOST` there, and ask for a new code", way.Address)
	case relay != "":
		way.Relay = relay
	case way.Relay != "" && !slices.Contains(hosts.Configured(a.client.Origin), way.Relay[strings.LastIndexByte(way.Relay, '@')+1:]):
		way.Relay = way.Address // The other machine's alias means nothing here.
	}
	return way, nil
}

// explainJoin adds a remedy to the error if the address came from the code.
func explainJoin(err error, way pairing.Way, fromCode bool) error {
	switch code := wire.CodeOf(err); {
	case fromCode && way.Relay == "" && serve.IsLoopback(way.Address) && (code == wire.CodeHostUnreachable || code == wire.CodeHostKeyChanged):
		return wire.Errorf(code, "%v. The code's address is this machine's own: if it came from another, serve there with --listen 0.0.0.0 or --relay HOST", err)
	case fromCode && way.Relay != "" && strings.HasPrefix(err.Error(), "pair: relay"):
		return wire.Errorf(code, "%v. If you reach the relay under another name or login, give that with --relay", err)
	}
	return err
}

func deviceName() string {
	machine, _ := os.Hostname()
	return strings.TrimPrefix(cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"))+"@"+machine, "@")
}
