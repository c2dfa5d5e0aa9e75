package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

type forwardResult struct {
	Address string `json:"address"`
	Port    uint16 `json:"port"`
}

func forwardCommand(a *app) *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "forward SESSION|HOST [LOCAL:]PORT",
		Short: "Bring a port of a host's loopback to this machine's",
		Long: `Bring a port of a host's loopback to this machine's, until Ctrl-C. It works where sshd forbids forwarding, and
goes on after a reconnect. A LOCAL port of 0 takes any free one.`,
		Example:           "  orca-ctl forward fix-login 3000\n  orca-ctl forward gpu1 8080:8888",
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completer(a, sessionArg|hostArg),
	}, func(ctx context.Context, args []string) error {
		near, far, _ := strings.Cut(args[1], ":")
		local, localErr := strconv.ParseUint(near, 10, 16)
		port, portErr := strconv.ParseUint(cmp.Or(far, near), 10, 16)
		if localErr != nil || portErr != nil || port == 0 {
			return wire.Errorf(wire.CodeUsage, "%q is not a port; give PORT or LOCAL:PORT, up to 65535", args[1])
		}
		forward, err := a.client.Forward(ctx, ops.ForwardRequest{Target: args[0], LocalPort: uint16(local), Port: uint16(port)})
		if err != nil {
			return err
		}
		result := forwardResult{Address: forward.Address(), Port: forward.Port}
		if err := a.done(result, "http://%s leads to port %d on %s. Ctrl-C ends it.", result.Address, port, forward.Host); err != nil {
			return err
		}
		forward.Serve(ctx, a.warn)
		return nil
	})
}
