package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

const codeVariable = "ORCA_PAIRING_CODE"

type offerResult struct {
	Code string `json:"code"`
	pairing.Way
	Fingerprint string      `json:"fingerprint"`
	ID          string      `json:"id"`
	Scope       share.Scope `json:"scope"`
	Expires     time.Time   `json:"expires"`
	Serving     bool        `json:"serving"`
}

type listedDevice struct {
	serve.Device
	Connected bool `json:"connected"`
	Browser   bool `json:"browser,omitempty"`
}

type pairingsResult struct {
	Devices []listedDevice `json:"devices"`
	Offers  []serve.Device `json:"offers"`
	Hosts   []joinedHost   `json:"hosts"`
	Serving bool           `json:"serving"`
}

type revokeResult struct {
	Device serve.Device `json:"device"`
}

func pairCommand(a *app) *cobra.Command {
	return parent("pair", "Let a device in, or join a machine that has no sshd or open port", pairOfferCommand(a), pairJoinCommand(a), pairListCommand(a), pairRevokeCommand(a))
}

func pairOfferCommand(a *app) *cobra.Command {
	var asked ops.Offer
	var address string
	command := a.command(&cobra.Command{
		Use: "offer", Short: "Print a one-time code that lets one device in", Args: noArguments,
		Long: `Print a code for "orca-ctl pair join" on another machine. The scopes:

  watch    see sessions, their history and their terminals
  answer   also approve, deny and answer questions
  control  also prompt, type, start and stop, and reach files and ports

A device that can answer or control can run code here as you.`,
		Example: "  orca-ctl pair offer --scope control\n  orca-ctl pair offer --session fix-login --name colleague",
	}, func(ctx context.Context, _ []string) error {
		offer, err := asked.Device()
		if err != nil {
			return err
		}
		if offer.Sessions, err = ownSessions(ctx, a, asked.Sessions); err != nil {
			return err
		}
		store := servedStore(a)
		serving := store.Running(ctx, serve.ForDevices, ops.ServerStartTimeout)
		way, notes, err := offeredWay(store, address)
		if err != nil {
			return err
		}
		code, offer, err := store.Offer(way, offer, asked.TTL)
		if err != nil {
			return err
		}
		if !serving {
			notes = append(notes, "nothing is serving yet, so the code works only once `orca-ctl serve` runs; with another --listen or --relay, it takes a new code")
		}
		for _, note := range notes {
			a.warn(note)
		}
		result := offerResult{Code: code.Text(), Way: way, Fingerprint: code.Fingerprint(), ID: offer.ID, Scope: offer.Scope, Expires: offer.Expires, Serving: serving}
		return a.show(result, func() { describeOffer(a.console, result, offer) })
	})
	addOfferFlags(a, command, &asked)
	command.Flags().StringVar(&address, "address", "", "the `address` at which the device finds this machine (default: where it serves)")
	return command
}

// addOfferFlags adds the flags that `pair offer` and `web link` share.
func addOfferFlags(a *app, command *cobra.Command, offer *ops.Offer) {
	flags := command.Flags()
	flags.StringVar(&offer.Scope, "scope", string(share.Watch), "what the device may do: watch, answer or control")
	flags.StringArrayVar(&offer.Sessions, "session", nil, "show it only this `session`; may be repeated")
	flags.StringVar(&offer.Name, "name", "", "call the device this `name` (default: what it calls itself)")
	flags.DurationVar(&offer.TTL, "expires", ops.CodeTTL, "how long the code is good")
	offerWords(command, "scope", string(share.Watch), string(share.Answer), string(share.Control))
	_ = command.RegisterFlagCompletionFunc("session", completer(a, sessionArg))
}

// ownSessions finds sessions on `local`, the only host that is served.
func ownSessions(ctx context.Context, a *app, words []string) (found []serve.Session, err error) {
	for _, word := range words {
		if word = strings.TrimPrefix(word, hosts.Local+"/"); word == "" || strings.Contains(word, "/") {
			return nil, wire.Errorf(wire.CodeUsage, "%q is not a session of this machine; `orca-ctl ps local` lists those that can be shared", word)
		}
		session, err := a.client.Show(ctx, api.Target{Host: hosts.Local, Session: word})
		if err != nil {
			return nil, err
		}
		found = append(found, serve.Session{ID: session.ID, Name: session.Name})
	}
	return found, nil
}

// offeredWay returns the address to put in a code, and notes about it for the user.
func offeredWay(store serve.Store, address string) (way pairing.Way, notes []string, err error) {
	state, err := store.Read()
	if err != nil {
		return way, nil, err
	}
	listen := cmp.Or(state.Reach.Listen, serve.DefaultAddress)
	external := serve.ExternalAddresses(listen)
	switch {
	case address != "":
		way.Address, err = serve.Address(address, external[0])
	case state.Reach.Relay.Relay != "":
		way = state.Reach.Relay
	default:
		way.Address = external[0]
		if serve.IsLoopback(listen) {
			notes = append(notes, "the code leads to "+listen+", which only this machine reaches; for others, serve with --listen 0.0.0.0 or --relay HOST")
		} else if len(external) > 1 {
			notes = append(notes, "the code leads to "+external[0]+"; --address names another, such as "+external[1])
		}
	}
	if err == nil && !way.Valid() {
		err = wire.Errorf(wire.CodeUsage, "%q is not an address that can be dialled; give --address HOST:PORT", way.Address)
	}
	return way, notes, err
}

// describeOffer prints the offer, or only the code if the output is not a terminal.
func describeOffer(out *console, result offerResult, offer serve.Device) {
	if !out.stdoutIsTerminal {
		say("%s", result.Code)
		return
	}
	say("On the other machine, run `orca-ctl pair join --name NAME` and paste this code:\n\n%s\n", result.Code)
	say("It lets one device %s, until %s.", permits(string(offer.Scope), offer.SessionNames()), offer.Expires.Local().Format(time.TimeOnly))
	say("It leads to %s, and the host key %s.", result.Way, result.Fingerprint)
	if offer.Scope == share.Watch {
		say("For a device that may do more, add --scope answer or --scope control.")
	} else {
		say("Keep it private: whoever joins with it can run code here as you.")
	}
}

func permits(scope string, sessions []string) string {
	if scope == string(share.Answer) {
		scope = "watch and answer"
	}
	if len(sessions) == 0 {
		return scope + " every session"
	}
	return scope + " only " + strings.Join(sessions, ", ")
}

func pairListCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List this machine's devices, browsers and open codes, and the hosts that it has joined", Args: noArguments, Example: "  orca-ctl pair ls",
	}, func(ctx context.Context, _ []string) error {
		store := servedStore(a)
		state, err := store.Read()
		if err != nil {
			return err
		}
		joined, err := paired.In(a.client.Config.Paths.State).Joined()
		if err != nil {
			return err
		}
		result := pairingsResult{Devices: []listedDevice{}, Offers: append([]serve.Device{}, state.Offers...), Hosts: []joinedHost{}, Serving: store.Running(ctx, serve.ForDevices, 0)}
		for _, device := range state.Devices {
			result.Devices = append(result.Devices, listedDevice{device, store.Connected(device), device.IsBrowser()})
		}
		for _, name := range slices.Sorted(maps.Keys(joined)) {
			result.Hosts = append(result.Hosts, joinedHost{name, joined[name].Way, joined[name].Fingerprint, joined[name].Grant})
		}
		return a.show(result, func() { describePairings(a.console, result) })
	})
}

func describePairings(out *console, result pairingsResult) {
	var devices, joined [][]cell
	needsServe := false
	row := func(device serve.Device, use cell) {
		needsServe = needsServe || !device.IsBrowser()
		devices = append(devices, append(cells(device.ID, device.Name, string(device.Scope), cmp.Or(strings.Join(device.SessionNames(), " "), "all")), use))
	}
	for _, device := range result.Devices {
		switch {
		case device.Connected:
			row(device.Device, cell{"connected", green})
		case device.LastUsed.IsZero():
			row(device.Device, cell{"never", faint})
		default:
			row(device.Device, cell{text: ago(device.LastUsed)})
		}
	}
	for _, offer := range result.Offers {
		row(offer, cell{"code open until " + offer.Expires.Local().Format(time.TimeOnly), yellow})
	}
	for _, host := range result.Hosts {
		joined = append(joined, cells(host.Name, host.Scope, cmp.Or(strings.Join(host.Sessions, " "), "all"), host.String(), host.Fingerprint))
	}
	if len(devices) > 0 {
		out.table([]string{"DEVICE", "NAME", "SCOPE", "SESSIONS", "LAST USE"}, devices)
		if !result.Serving && needsServe {
			out.warn("nothing is serving, so no device gets in; start `orca-ctl serve`")
		}
	}
	if len(joined) > 0 {
		out.table([]string{"HOST JOINED", "SCOPE", "SESSIONS", "REACHED AT", "HOST KEY"}, joined)
	}
	if len(devices)+len(joined) == 0 {
		say("Nothing is paired. To let a device in, run `orca-ctl serve` and then `orca-ctl pair offer`.")
	}
}

func pairRevokeCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use: "revoke ID", Short: "Shut a device or a browser out and cut its connections, or withdraw an open code", Args: cobra.ExactArgs(1), Example: "  orca-ctl pair revoke 3f9a61c07b",
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
			if len(args) == 0 && a.connect() == nil {
				state, _ := servedStore(a).Read()
				for _, device := range slices.Concat(state.Devices, state.Offers) {
					ids = append(ids, cobra.CompletionWithDesc(device.ID, device.Name))
				}
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
	}, func(ctx context.Context, args []string) error {
		device, err := a.client.Revoke(ctx, args[0])
		if err != nil {
			return err
		}
		if device.Joined.IsZero() {
			return a.done(revokeResult{device}, "The code %s is withdrawn.", device.Label())
		}
		return a.done(revokeResult{device}, "%s is shut out. Sessions go on.", device.Label())
	})
}
