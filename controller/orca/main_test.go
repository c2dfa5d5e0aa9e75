//go:build unix

package orca_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

// TestMain gives the examples their world: orca-ctl on the PATH, and an SSH host
// named gpu1 that has the real Claude Code and a repository named app.
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		return
	}
	code, err := runInWorld(m)
	if err != nil {
		if fmt.Println("the examples' world:", err); need.CI() || !errors.Is(err, sshhost.ErrUnavailable) {
			code = 1
		}
	}
	os.Exit(code)
}

func runInWorld(m *testing.M) (code int, err error) {
	dir, err := os.MkdirTemp("", "orca-examples")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "bin", "orca-ctl")
	if err := laptop.Build(program, "test"); err != nil {
		return 0, err
	}
	api, err := modelapi.New()
	if err != nil {
		return 0, err
	}
	defer api.Close()
	api.On("explain main.go", modelapi.Text("It prints ", "a greeting."))
	api.On("clear the caches", modelapi.Shell("rm -rf cache"), modelapi.Shell("rm -rf build"), modelapi.Text("Done."))
	api.On("add a licence", modelapi.Shell("echo MIT >LICENSE"), modelapi.Text("Added."))
	host, err := sshhost.New(context.Background(), sshhost.Options{Kind: sshhost.Namespace, Name: "gpu1", API: api, Providers: []string{"claude"}})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	if out, err := host.Command("git init -q app && git -C app -c user.name=dev -c user.email=dev@example.org commit -q --allow-empty -m first").CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%w: %s", err, out)
	}
	user, err := laptop.New(dir, program, host.Stanza())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, user.Command("shutdown").Run()) }()
	defer useEnvironment(user.Env, filepath.Dir(program))()
	return m.Run(), nil
}

// useEnvironment replaces the whole of this process's environment, with bin first on its PATH.
func useEnvironment(env []string, bin string) (restore func()) {
	set := func(env []string) {
		os.Clearenv()
		for _, pair := range env {
			name, value, _ := strings.Cut(pair, "=")
			_ = os.Setenv(name, value)
		}
	}
	before := os.Environ()
	set(env)
	_ = os.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return func() { set(before) }
}
