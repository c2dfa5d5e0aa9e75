package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// offer says what an argument can be.
type offer int

const (
	aHost offer = 1 << iota
	aSession
	// several lets every argument be one, and not only the first.
	several
)

// completer offers hosts and sessions as last seen. It dials nothing.
func completer(a *app, what offer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && what&several == 0 || a.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var words []string
		if what&aHost != 0 {
			words = append(hosts.Configured(a.client.Origin), hosts.Local)
			words = append(words, offerDistros(cmd.Context(), a, typed)...)
		}
		known, _ := a.client.Quiet().Hosts(cmd.Context())
		for _, host := range known {
			if what&aHost != 0 {
				words = append(words, host.Name)
			}
			for _, session := range host.Sessions {
				if what&aSession != 0 {
					words = append(words, plain.Line(ops.Label(&session)))
				}
			}
		}
		slices.Sort(words)
		return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
	}
}

// offerWords completes a flag from a fixed list.
func offerWords(command *cobra.Command, flag string, words ...string) {
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}
