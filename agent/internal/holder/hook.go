package holder

import (
	"context"
	"io"
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hookTimeout bounds a hook, since the provider's interface waits for it.
const hookTimeout = 2 * time.Second

// Hook is the `hook` command, which a provider's own interface runs to say
// what it is doing. It is silent: a hook's output and failures reach the model.
func Hook(folder registry.Folder, providerName string, args []string) {
	time.AfterFunc(hookTimeout, func() { os.Exit(0) })
	p, err := known.Lookup(providerName, wire.Program{})
	if err != nil || p.Hook == nil {
		return
	}
	stdin, _ := io.ReadAll(io.LimitReader(os.Stdin, lines.Max))
	var report Report
	if report.Activity, report.Conversation = p.Hook(args, stdin); report == (Report{}) {
		return
	}
	tell(context.Background(), folder, Call{Call: wire.Call{Op: OpReport}, Report: &report})
}
