//go:build unix

package orca_test

import (
	"context"
	"fmt"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Sum up a session, mark that as seen, and find its usage still there once it is removed.
func ExampleClient_Recap() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	session := must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Provider: "claude", Route: wire.Structured}))
	must(client.Ask(ctx, session.ID, wire.Prompt{Text: "hello"}))
	for range 2 {
		recap := must(client.Recap(ctx, time.Time{}, session.ID)).Sessions[0]
		fmt.Println("turns done:", recap.Completed)
		check(client.MarkSeen(ctx, recap))
	}
	must(client.Stop(ctx, session.ID))
	check(client.Remove(ctx, session.ID))
	day := must(client.Usage(ctx, session.Created, "gpu1")).Days[0]
	fmt.Println(day.Host, day.Provider, day.InputTokens, "tokens in")
	// Output:
	// turns done: 1
	// turns done: 0
	// gpu1 claude 100 tokens in
}
