// Package sshconfig says what a host's name means to the user's ssh. It asks
// `ssh -G`, and reads the files itself only where there is no ssh.
package sshconfig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// maxJumps ends a ProxyJump that leads back to itself.
	maxJumps = 8
	// dumpTimeout bounds `ssh -G`, which runs the config's `Match exec` commands.
	dumpTimeout = 15 * time.Second
)

// Source is one user's SSH configuration.
type Source struct {
	Shell shell.Shell
	// SSH is the path of the system ssh, or empty.
	SSH string

	file    string // what ssh needs as -F, or empty
	home    string
	account user.User
}

// Open uses file, or the usual files if it is empty. ssh ignores HOME in favour
// of the account's home; here a HOME that has a .ssh folder comes first.
func Open(file string, sh shell.Shell) *Source {
	s := &Source{Shell: sh, SSH: sh.Find("ssh"), file: file, home: environ.Home(sh.Env), account: account(sh)}
	if s.home == "" || !exists(filepath.Join(s.home, ".ssh")) {
		s.home = s.account.HomeDir
	}
	if file == "" && filepath.Clean(s.home) != filepath.Clean(s.account.HomeDir) && exists(s.userFile()) {
		s.file = s.userFile()
	}
	return s
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *Source) userFile() string { return filepath.Join(s.home, ".ssh", "config") }

func (s *Source) files() []string {
	if s.file != "" {
		return []string{s.file}
	}
	return []string{s.userFile(), filepath.Join(systemDir(s.Shell), "ssh_config")}
}

func (s *Source) tilde(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return s.home + path[1:]
	}
	return path
}

// Args make the system ssh read this configuration.
func (s *Source) Args() []string {
	if s.file == "" {
		return nil
	}
	return []string{"-F", s.file}
}

// Resolve returns the configuration of name and of the jump hosts before it.
func (s *Source) Resolve(ctx context.Context, name Name) (*Config, error) {
	return s.resolve(ctx, name, nil, 0)
}

// resolve follows via, when the name is a later hop of a chain, in place of the name's own route.
func (s *Source) resolve(ctx context.Context, name Name, via []string, depth int) (*Config, error) {
	if depth > maxJumps {
		return nil, fmt.Errorf("ProxyJump passes more than %d hosts, or leads %s back to itself", maxJumps, name.Host)
	}
	read := s.askSSH
	if s.SSH == "" {
		read = s.readFiles
	}
	options, err := read(ctx, name)
	if err != nil {
		return nil, err
	}
	c := &Config{Name: name, source: s, options: options}
	if len(via) > 0 {
		delete(options, "proxycommand")
		options["proxyjump"] = []string{strings.Join(via, ",")}
	}
	if c.Get("proxyjump") == "" {
		return c, nil
	}
	hops := strings.Split(c.expand(c.Get("proxyjump")), ",")
	last := len(hops) - 1
	jump, err := parseJump(strings.TrimSpace(hops[last]))
	if err != nil {
		return nil, fmt.Errorf("ProxyJump %q names no host: %w", hops[last], err)
	}
	c.Jump, err = s.resolve(ctx, jump, hops[:last], depth+1)
	return c, err
}

// dumps lets hosts that are resolved together share the `ssh -G` of their jump host.
var dumps singleflight.Group

// dump runs `ssh -G`. It has a deadline of its own, since several callers may be waiting for it.
func (s *Source) dump(args []string) (string, error) {
	slot, err := slots.Processors().Take(context.Background())
	if err != nil {
		return "", err
	}
	defer slot.Free()
	ctx, cancel := context.WithTimeout(context.Background(), dumpTimeout)
	defer cancel()
	cmd := s.Shell.Command(ctx, s.SSH, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	// cmd.Output could lose output on a busy machine, where the reader can lag the exit by more than WaitDelay.
	stdout, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { stdout.Close() })
	out, err := io.ReadAll(stdout)
	if err = cmp.Or(err, cmd.Wait()); ctx.Err() != nil {
		return "", errors.New("`ssh -G` did not finish, perhaps because of a `Match exec` command")
	}
	if err != nil && !errors.Is(err, spawn.ErrWaitDelay) {
		return "", fmt.Errorf("`ssh -G` failed (%w): %s", err, plain.Brief(stderr.String(), 600))
	}
	return string(out), nil
}

func (s *Source) askSSH(ctx context.Context, name Name) (map[string][]string, error) {
	args := slices.Concat(s.Args(), []string{"-G", "-T"}, name.Args())
	var out singleflight.Result
	select {
	case out = <-dumps.DoChan(fmt.Sprintf("%q", []any{args, s.Shell}), func() (any, error) { return s.dump(args) }):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if out.Err != nil {
		return nil, out.Err
	}
	options := map[string][]string{}
	for line := range strings.Lines(out.Val.(string)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		options[keyword] = append(options[keyword], value)
	}
	if len(options["hostname"]) == 0 {
		return nil, fmt.Errorf("%s printed no host name for -G, so it is not OpenSSH", s.SSH)
	}
	return options, nil
}
