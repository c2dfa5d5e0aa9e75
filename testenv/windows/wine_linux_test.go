package windows

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/relay"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/wine"
	"orca-ctl.invalid/orca-ctl/wire"
)

var programs, built = os.Getenv(programsVariable), func() error { return nil }

func TestMain(m *testing.M) {
	if programs == "" {
		var err error
		if programs, err = os.MkdirTemp("", "orca-programs"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(programs)
		built = sync.OnceValue(func() error { return buildPrograms(programs, "linux/amd64") })
	}
	m.Run()
}

func start(t *testing.T) *wine.Machine {
	t.Parallel()
	m := wine.Start(t, programs)
	check(t, built())
	return m
}

func TestWindowsAgentIsSmall(t *testing.T) {
	t.Parallel()
	check(t, built())
	// An embedded agent is filed under its size.
	found := regexp.MustCompile(`built/windows-amd64\.(\d+)\.`).FindSubmatch(must(os.ReadFile(filepath.Join(programs, "old.exe")))(t))
	if found == nil {
		t.Fatal("orca-ctl.exe has no agent for Windows")
	}
	size := must(strconv.Atoi(string(found[1])))(t)
	if t.Logf("%d bytes", size); size > 9_500_000 {
		t.Error("the agent is over its limit of 9.5 MB")
	}
}

func TestUnderWine(t *testing.T) {
	m := start(t)
	m.Test(t, wine.Tests{Package: "orca-ctl.invalid/orca-ctl/controller/internal/ui/attachment", Run: "OnWindows"})
	m.Test(t, wine.Tests{Package: ".", Env: []string{programsVariable + "=" + wine.Path(programs)}})
}

// windowsLaptop runs orca-ctl.exe, which finds the host in the usual places of a Windows user.
func windowsLaptop(t *testing.T, m *wine.Machine, host *sshhost.Host) *laptop.Laptop {
	check(t, m.Admit(host.Relay.Addr().String()))
	ssh := filepath.Join(m.HomeOnDisk, ".ssh")
	check(t, os.Mkdir(ssh, 0o700))
	for name, content := range map[string]string{
		"config":      fmt.Sprintf("Host %s\r\n  HostName 127.0.0.1\r\n  Port %d\r\n  User %s\r\n", host.Name, host.Relay.Addr().Port, sshhost.User),
		"id_ed25519":  string(must(os.ReadFile(host.Key))(t)),
		"known_hosts": string(must(os.ReadFile(host.KnownHosts))(t)),
	} {
		check(t, os.WriteFile(filepath.Join(ssh, name), []byte(content), 0o600))
	}
	run := m.Command(wine.Path(filepath.Join(programs, "old.exe")))
	l := &laptop.Laptop{Program: filepath.Join(m.HomeOnDisk, "run"), Home: m.HomeOnDisk, Env: run.Env}
	script := "#!/bin/sh\nexec"
	for _, word := range run.Args {
		script += " " + shell.Quote(word)
	}
	// Wine would give the background controller the standard error of the command that starts it.
	check(t, executable.Write(l.Program, script+` "$@" 2>/dev/null`, 0o700))
	return l
}

func TestWindowsDesktopRunsTheMainJobOnLinux(t *testing.T) {
	m, api, gate := start(t), modelapi.Start(t), modelapi.NewGate()
	host := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, API: api, Providers: []string{"claude"}})
	l := windowsLaptop(t, m, host)
	api.On("a story", modelapi.Text("Once, "), gate, modelapi.Text("and ever after."))
	session := must(l.Must("run", host.Name, "--provider", "claude", "--structured", "--prompt", "a story"))(t).Session
	gate.Wait(t)

	host.Relay.Cut()
	awaitVerdict(t, l, session, wire.Unverifiable)
	must(l.Must("shutdown"))(t)
	gate.Release()
	host.Relay.Heal()
	awaitVerdict(t, l, session, wire.Live)

	check(t, os.WriteFile(filepath.Join(m.HomeOnDisk, "my dot.gif"), []byte(dot), 0o600))
	must(l.Must("send", session.ID, "and this é?", "--image", wine.Home+`\my dot.gif`, "--wait"))(t)
	wantText(t, laptop.Said(must(l.Events(session.ID))(t)), "Once, and ever after.echo: ", "and this é?")
	must(l.Must("stop", session.ID))(t)
	awaitVerdict(t, l, session, wire.Exited)
}

const dot = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

func TestSystemSSHOnLinuxFindsThatAHostIsWindows(t *testing.T) {
	m, home := start(t), t.TempDir()
	program := filepath.Join(home, "orca-ctl")
	check(t, release(program, "test", "linux/amd64", "windows/amd64"))
	key := newKey(t, filepath.Join(m.HomeOnDisk, "key"))
	const address = "127.0.0.1:22"
	startIdle := m.BuildTests(t, ".")
	server := m.Command(startIdle)
	server.Env = append(server.Env, serveVariable+"=key;"+address)
	check(t, server.Start())
	go func() { _ = server.Wait() }()
	await(t, "the SSH server", func() (bool, any) {
		conn, err := m.Dial(address)
		return err == nil && conn.Close() == nil, err
	})
	link := must(relay.New(func() (net.Conn, error) { return m.Dial(address) }))(t)
	defer link.Close()
	knownHosts := filepath.Join(home, "known_hosts")
	check(t, os.WriteFile(knownHosts, []byte(knownhosts.Line([]string{link.Addr().String()}, key)+"\n"), 0o600))
	l := must(laptop.New(home, program, fmt.Sprintf("Host winbox\nHostName 127.0.0.1\nPort %d\nIdentityFile %s/key\nIdentitiesOnly yes\nUserKnownHostsFile %s\n", link.Addr().Port, m.HomeOnDisk, knownHosts)))(t)
	check(t, os.WriteFile(filepath.Join(l.State, "config.toml"), []byte("[hosts.winbox]\nsystem_ssh = true\n"), 0o600))
	defer func() { must(l.Must("shutdown"))(t) }()

	session := must(l.Must("run", "winbox", "--", startIdle, "stay"))(t).Session
	link.Cut()
	awaitVerdict(t, l, session, wire.Unverifiable)
	link.Heal()
	awaitVerdict(t, l, session, wire.Live)
	for _, entry := range must(os.ReadDir(m.HomeOnDisk))(t) {
		if strings.ContainsAny(entry.Name()[:1], "$-") {
			t.Errorf("the script for sh, in cmd.exe, made %s", entry.Name())
		}
	}
}

func newKey(t *testing.T, path string) ssh.PublicKey {
	_, key, _ := ed25519.GenerateKey(nil)
	check(t, os.WriteFile(path, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))(t)), 0o600))
	return must(ssh.NewSignerFromKey(key))(t).PublicKey()
}
