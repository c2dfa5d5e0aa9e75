package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// argKind says what an argument can be.
type argKind int

const (
	hostArg argKind = 1 << iota
	sessionArg
	raceArg
	// everyArg completes every argument, and not only the first.
	everyArg
)

// completer offers hosts and sessions as last seen. It dials nothing.
func completer(a *app, what argKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 && what&everyArg == 0 || a.connect() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var words []string
		if what&hostArg != 0 {
			words = append(hosts.Configured(a.client.Origin), hosts.Local)
			words = append(words, offerDistros(cmd.Context(), a, typed)...)
		}
		known, _ := a.client.Quiet().Hosts(cmd.Context())
		for _, host := range known {
			if what&hostArg != 0 {
				words = append(words, host.Name)
			}
			for _, session := range host.Sessions {
				if what&raceArg != 0 && session.Race != nil {
					words = append(words, plain.Line(session.Race.Name))
				}
				if what&sessionArg != 0 {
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
