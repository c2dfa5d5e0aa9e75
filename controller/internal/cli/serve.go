package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

type serveResult struct {
	serve.Reach
	Fingerprint string `json:"fingerprint,omitempty"`
	// Service is the file of the service that was installed or removed.
	Service string `json:"service,omitempty"`
}

// servePlan is where a server will listen.
type servePlan struct {
	serve.Reach
	relay       *hosts.Host
	fingerprint string
}

func serveCommand(a *app) *cobra.Command {
	var listen, relay string
	var relayPort uint16
	var install, uninstall bool
	command := a.command(&cobra.Command{
		Use: "serve", Short: "Let paired devices reach this machine's sessions", Args: noArguments,
		Long: `Serve the sessions of "local" to the devices that "orca-ctl pair offer" has let in.
It needs no sshd here. With --relay it needs no open port either. Sessions go on when it ends.`,
		Example: "  orca-ctl serve --listen 0.0.0.0\n  orca-ctl serve --relay me@vps.example.org --install",
	}, func(ctx context.Context, _ []string) error {
		if uninstall {
			return uninstallService(ctx, a, serve.ForDevices)
		}
		plan, err := planServing(ctx, a, listen, relay, relayPort)
		if err != nil {
			return err
		}
		if install {
			return installService(ctx, a, plan)
		}
		return runServer(ctx, a, plan)
	})
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "", "listen on this `address` (default "+serve.DefaultAddress+", or none with --relay)")
	flags.StringVar(&relay, "relay", "", "wait for devices on this SSH `host`, which they must reach too")
	flags.Uint16Var(&relayPort, "relay-port", 0, fmt.Sprintf("use %d ports on the relay's loopback, from this `port` on (default: by the host key)", pairing.RelayPorts))
	flags.BoolVar(&install, "install", false, "run as a user service from now on")
	flags.BoolVar(&uninstall, "uninstall", false, "end and remove that service")
	command.MarkFlagsMutuallyExclusive("install", "uninstall")
	return command
}

func servedStore(a *app) serve.Store { return serve.In(a.client.Config.Paths.State) }

func dialogFor(a *app, host string) hosts.Dialog {
	dialog := hosts.Dialog{Ask: a.client.Ask}
	if a.stderrIsTerminal {
		dialog.Progress = func(step string) { a.progress(host, step) }
	}
	return dialog
}

func planServing(ctx context.Context, a *app, listen, relay string, port uint16) (plan servePlan, err error) {
	if relay == "" && port != 0 {
		return plan, wire.Errorf(wire.CodeUsage, "--relay-port needs --relay")
	}
	if listen != "" || relay == "" {
		if plan.Listen, err = serve.Address(listen, serve.DefaultAddress); err != nil {
			return plan, err
		}
	}
	key, err := servedStore(a).HostKey()
	if err != nil {
		return plan, err
	}
	if plan.fingerprint = ssh.FingerprintSHA256(key.PublicKey()); relay == "" {
		return plan, nil
	}
	if plan.relay, err = hosts.ResolveRelay(ctx, relay, a.client.Origin); err != nil {
		return plan, err
	}
	if port == 0 {
		port = pairing.RelayPort(key.PublicKey())
	}
	if plan.Relay = (pairing.Way{Address: plan.relay.URL(), Relay: relay, Port: port}); !plan.Relay.Valid() {
		return plan, wire.Errorf(wire.CodeUsage, "--relay-port must leave room for %d ports", pairing.RelayPorts)
	}
	return plan, nil
}

// runServer serves until it is interrupted, which is its ordinary end.
func runServer(ctx context.Context, a *app, plan servePlan) error {
	origin, log := a.client.Origin, slog.New(slog.NewTextHandler(os.Stderr, nil))
	local, err := hosts.Resolve(ctx, hosts.Local, origin, a.client.Config.Settings()[hosts.Local])
	if err != nil {
		return err
	}
	shared := share.New(share.Options{
		// The agent's first build takes longer than a device waits, and must not end with that device's connection.
		Connect: func(context.Context) (io.ReadWriteCloser, error) { return local.Connect(ctx, hosts.Dialog{}) },
		Config:  func() (*config.Config, error) { return config.Load(a.client.Config.Paths) },
		Printer: func(w io.Writer) func(wire.Event) { return transcript.NewPrinter(w, false).Print },
		Env:     origin.Env, Log: log,
	})
	defer shared.Close()
	server, err := serve.Open(servedStore(a), shared.Serve, log)
	if err != nil {
		return err
	}
	defer server.Close()
	if plan.Listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", plan.Listen)
		if err != nil {
			return fmt.Errorf("%w; name another address with --listen", err)
		}
		host, _, _ := net.SplitHostPort(plan.Listen)
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		if host == "" {
			host = net.IPv4zero.String()
		}
		plan.Listen = net.JoinHostPort(host, port)
		server.Listen(listener)
	}
	if plan.relay != nil {
		if err := server.Relay(ctx, plan.relay, plan.Relay.Port, hosts.Dialog{Ask: a.client.Ask}); err != nil {
			return err
		}
	}
	if err := server.Announce(plan.Reach); err != nil {
		return err
	}
	if err := a.show(serveResult{Reach: plan.Reach, Fingerprint: plan.fingerprint}, func() { describeServing(plan) }); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func describeServing(plan servePlan) {
	var ways []string
	if plan.Listen != "" {
		ways = append(ways, "on "+plan.Listen)
	}
	if plan.relay != nil {
		ways = append(ways, "through "+plan.Relay.String())
	}
	say("Serving %s, with the host key %s.", strings.Join(ways, " and "), plan.fingerprint)
	if plan.relay == nil && serve.IsLoopback(plan.Listen) {
		say("Only this machine reaches that address. For others, add --listen 0.0.0.0 or --relay HOST.")
	}
	say("Let a device in with `orca-ctl pair offer`.")
}

func installService(ctx context.Context, a *app, plan servePlan) error {
	service, err := serve.FindService(servedStore(a), serve.ForDevices, a.client.Origin.Env)
	if err != nil {
		return err
	}
	argv := []string{a.client.Program, "serve"}
	if strings.HasSuffix(plan.Listen, ":0") {
		return wire.Errorf(wire.CodeUsage, "a service needs a fixed port, or its devices lose it at the next start")
	} else if plan.Listen != "" {
		argv = append(argv, "--listen", plan.Listen)
	}
	if plan.relay != nil {
		// Connect once now, while the user is there to confirm the host key and see any error.
		trial, err := plan.relay.ListenAsRelay(ctx, dialogFor(a, plan.Relay.Relay), plan.Relay.Port)
		if err != nil {
			return err
		}
		trial.Close()
		argv = append(argv, "--relay", plan.Relay.Relay, "--relay-port", strconv.Itoa(int(plan.Relay.Port)))
	}
	if err := startService(ctx, a, service, argv); err != nil {
		return err
	}
	return a.show(serveResult{Reach: plan.Reach, Fingerprint: plan.fingerprint, Service: service.File}, func() {
		say("Installed %s. Its log: `%s`.", service.File, service.Logs)
		describeServing(plan)
	})
}

func startService(ctx context.Context, a *app, service *serve.Service, argv []string) error {
	err := service.Install(ctx, argv)
	if err == nil && service.EndsAtLogout() {
		a.warn("the service and its sessions end when you log out; `loginctl enable-linger` keeps them")
	}
	return err
}

func uninstallService(ctx context.Context, a *app, role serve.Role) error {
	service, err := serve.FindService(servedStore(a), role, a.client.Origin.Env)
	if err != nil {
		return err
	}
	if was, err := service.Uninstall(ctx); err != nil {
		return err
	} else if !was {
		return a.done(serveResult{}, "No service was installed.")
	}
	return a.done(serveResult{Service: service.File}, "The service is gone. Sessions go on, and devices stay paired.")
}
