package web

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// LaunchTTL is how long the link given to Launch needs to be good, for a browser that starts slowly.
	LaunchTTL = 2 * time.Minute
	// openerTimeout is how long the program that opens the browser gets to fail. It may run as long as the browser does.
	openerTimeout = time.Second
)

// Launch opens the user's browser at a link. Other users can read a command line, so the browser is given a private
// file that leads to the link.
func Launch(ctx context.Context, client *ops.Client, link *ops.Link) error {
	file := filepath.Join(client.Config.Paths.State, "serve", "open.html")
	target := html.EscapeString(link.URL)
	page := `<!doctype html><title>orca-ctl</title><meta http-equiv="refresh" content="0;url=` + target + `"><a href="` + target + `">Open orca-ctl</a>` + "\n"
	if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}
	argv := append(opener(client.Origin.Env), address.String())
	command := spawn.Command(context.WithoutCancel(ctx), argv[0], argv[1:]...)
	command.Env, command.Mode = client.Origin.Env, spawn.Detached
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	select {
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", argv[0], err)
		}
	case <-time.After(openerTimeout):
	}
	return nil
}

func opener(env []string) []string {
	if program, err := spawn.LookPath(environ.Get(env, "BROWSER")); err == nil {
		return []string{program}
	}
	switch runtime.GOOS {
	case "darwin":
		return []string{"open"}
	case "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
