package cli

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

func loginCommand(a *app) *cobra.Command {
	return a.changing(&cobra.Command{
		Use: "login HOST [PROVIDER]", Short: "Run a provider's own login on a host", Args: cobra.RangeArgs(1, 2),
		Long: `Run a provider's own login in a terminal session on a host, with its browser callback forwarded from this machine.
The session, with all that it showed, is removed once it has ended.`,
		Example: "  orca-ctl login gpu1 codex", ValidArgsFunction: completer(a, hostArg),
	}, func(ctx context.Context, args []string) error {
		host, provider := args[0], providerOn(a, args)
		published, err := a.client.Site(host, "").Provider(ctx, provider)
		if err != nil {
			return err
		}
		if port := published.CallbackPort; port != 0 && host != hosts.Local && a.interactive() {
			forward, err := a.client.ListenForward(host, port, port)
			if err != nil {
				return wire.Errorf(wire.CodeFailed, "the browser's callback needs port %d on this machine, which is in use; end what has it", port)
			}
			var forwarding sync.WaitGroup
			defer forwarding.Wait()
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			forwarding.Go(func() { forward.Serve(ctx, func(string) {}) })
		}
		started, err := a.client.Login(ctx, host, provider, ops.Launch{ID: a.id, Size: a.size()})
		if err != nil {
			return err
		}
		ended, err := openTemporary(ctx, a, started)
		if err == nil && ended != nil && (ended.ExitCode == nil || *ended.ExitCode != 0) {
			return wire.Errorf(wire.CodeFailed, "the login did not succeed; run it again")
		}
		return err
	})
}
