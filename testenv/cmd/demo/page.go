//go:build unix

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
)

// offerPage asks a user at a terminal whether to open the page, and serves it until they have seen enough.
func offerPage(ctx context.Context, user *laptop.Laptop) (err error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
		return nil
	}
	if answer := ask(ctx, "\nSee this session in your browser? [y/N] "); !strings.HasPrefix(strings.ToLower(answer), "y") {
		return nil
	}
	page, err := user.ServePage()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, page.Close()) }()
	link, err := page.Link("--scope", "control")
	if err != nil {
		return err
	}
	fmt.Printf("\n   $ orca-ctl web\n   If no browser opens: %s\n", link)
	// With the page served already, this only opens the browser, which needs the user's own environment.
	open := user.Command("web")
	open.Env = append(os.Environ(), "ORCA_CTL_HOME="+user.State)
	_ = open.Run()
	ask(ctx, "\nPress Enter to end the demo. ")
	return nil
}

// ask returns the line that the user types, or nothing if ctx ends first.
func ask(ctx context.Context, question string) string {
	fmt.Print(question)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- line
	}()
	select {
	case line := <-typed:
		return line
	case <-ctx.Done():
		return ""
	}
}
