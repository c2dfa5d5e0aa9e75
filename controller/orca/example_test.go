//go:build unix

package orca_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Start Claude Code on a host, print its reply to one prompt as it streams, and stop it.
func Example() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	session := must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Dir: "app", Provider: "claude", Route: wire.Structured}))
	delivery := must(client.Prompt(ctx, session.ID, "", wire.Prompt{Text: "explain main.go"}))
	for event, err := range client.Follow(ctx, session.ID, delivery.Cursor) {
		if check(err); event.Kind == wire.KindText {
			fmt.Print(event.Text)
		}
		if event.Kind == wire.KindTurn && event.State != wire.StateStarted {
			break
		}
	}
	fmt.Printf("\n%s\n", must(client.Stop(ctx, session.ID)).Verdict)
	// Output:
	// It prints a greeting.
	// exited
}

// Approve a request under an id. Repeating the approval, as one would after a lost link, does not approve the next request.
func ExampleClient_WithID() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	session := must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Prompt: "clear the caches"}))
	defer func() { must(client.Stop(ctx, session.ID)) }()
	for range 3 {
		fmt.Println("asks:", must(client.Wait(ctx, session.ID, orca.Input)).Pending[0].Summary)
		must(client.WithID("first-approval").Answer(ctx, session.ID, wire.Answer{State: wire.StateApproved}))
	}
	// Output:
	// asks: Run: rm -rf cache
	// asks: Run: rm -rf build
	// asks: Run: rm -rf build
}

// Have work done in a worktree of its own, look at it, and throw it away.
func ExampleClient_Diff() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	session := must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Dir: "app", Worktree: "licence", Options: wire.Options{Permissions: wire.PermitFull}}))
	fmt.Println(must(client.Ask(ctx, session.ID, wire.Prompt{Text: "add a licence"})))
	for _, file := range must(client.Diff(ctx, session.ID, "")).Files {
		fmt.Println(file.Status, file.Path)
	}
	must(client.Stop(ctx, session.ID))
	check(client.Remove(ctx, session.ID))
	fmt.Println(wire.CodeOf(client.RemoveWorktree(ctx, "gpu1", "licence", false)))
	check(client.RemoveWorktree(ctx, "gpu1", "licence", true))
	fmt.Println(len(must(client.Worktrees(ctx, "gpu1", "app"))), "checkout is left")
	// Output:
	// Added.
	// added LICENSE
	// unsaved_work
	// 1 checkout is left
}

// Start several sessions, take the first that ends, and clear all away.
func ExampleClient_WaitAny() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	for name, command := range map[string]string{"job-slow": "cat", "job-quick": "true"} {
		must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Name: name, Command: []string{command}}))
	}
	fmt.Println(must(client.WaitAny(ctx, orca.Exit, "job-*")).Name, "was first")
	stopped, err := client.StopAll(ctx, "job-slow", "job-typo")
	fmt.Println(len(stopped), "stopped;", wire.CodeOf(err))
	fmt.Println(len(must(client.WaitAll(ctx, orca.Exit, "job-*"))), "exited")
	fmt.Println(len(must(client.RemoveAll(ctx, "gpu1/job-*"))), "removed")
	// Output:
	// job-quick was first
	// 1 stopped; session_not_found
	// 2 exited
	// 2 removed
}

// Watch a host until one of its sessions has exited.
func ExampleClient_Watch() {
	ctx := context.Background()
	client := must(orca.New(orca.Options{}))
	started := must(client.Start(ctx, "", orca.Spec{Host: "gpu1", Name: "build", Command: []string{"sh", "-c", "exit 3"}}))
	for hosts, err := range client.Watch(ctx, "gpu1") {
		check(err)
		for _, session := range hosts[0].Sessions {
			if session.ID == started.ID && session.ExitCode != nil {
				fmt.Println(session.Name, "exited with", *session.ExitCode)
				return
			}
		}
	}
	// Output: build exited with 3
}

// Importing this package registers the runtime "orca". Run a command in the current folder, and give it a minute.
func Example_runtime() {
	ctx := context.Background()
	runtime := must(runtimes.Open("orca", runtimes.Options{}))
	agent := must(runtime.Spawn(ctx, runtimes.Spec{Command: []string{"sh", "-c", `test "$MODE" = strict`}, Env: []string{"MODE=strict"}}))
	status, err := runtime.Wait(ctx, agent.Handle, time.Minute)
	if wire.CodeOf(err) == wire.CodeTimeout {
		status, err = runtime.Close(ctx, agent.Handle)
	}
	check(err)
	fmt.Println("exit code", *status.Session.ExitCode)
	// Output: exit code 0
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
