//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/executable"
	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/relay"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
)

const (
	deskProgram = "/opt/orca-ctl"
	deskStore   = ".local/state/orca-ctl/controller/serve"
)

// sharer is a machine named desk that serves paired devices. Its network has only a
// loopback, and nobody gets in through its sshd. Its user is its owner.
type sharer struct {
	*world
	// link is the one way in or out: from devices, or else to the relay.
	link  *relay.Relay
	vps   *sshhost.Host // nil without a relay
	flags []string
	ended func() error
}

func deskOfKind(t *testing.T, kind sshhost.Kind) *sharer {
	t.Helper()
	t.Parallel()
	host := sshhost.Start(t, sshhost.Options{Kind: kind, Name: "desk", Mounts: []sshhost.Mount{{Source: must(program())(t), Target: deskProgram, ReadOnly: true}}})
	host.Relay.Cut()
	// The owner's orca-ctl is a script that enters the machine.
	enter, script := host.Command(`[ -d /run/user/$(id -u) ] && export XDG_RUNTIME_DIR=/run/user/$(id -u); exec `+deskProgram+` "$@"`), "#!/bin/sh\nexec env -i"
	for _, word := range slices.Concat(enter.Env, []string{enter.Path}, enter.Args[1:]) {
		script += " " + shell.Quote(word)
	}
	owner := &laptop.Laptop{Program: filepath.Join(t.TempDir(), "orca-ctl"), Env: []string{"PATH=/usr/bin:/bin"}}
	check(t, executable.Write(owner.Program, script+" sh \"$@\"\n", 0o700))
	d := &sharer{world: &world{host: host, user: &user{Laptop: owner, t: t}}}
	host.Run(t, "mkdir -p .config/orca-ctl")
	d.plant("standin", standin.Script)
	d.plant(".config/orca-ctl/config.toml", standInConfig)
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := os.ReadFile(filepath.Join(host.HomeOnDisk, "serve.log"))
			t.Logf("serve:\n%s", log)
		}
	})
	return d
}

// openLink lets devices dial the desk's default address.
func (d *sharer) openLink() *sharer {
	d.link = must(relay.New(func() (conn net.Conn, err error) {
		err = d.host.InNetwork(func() error {
			conn, err = net.Dial("tcp", "127.0.0.1:7422")
			return err
		})
		return conn, err
	}))(d.t)
	d.t.Cleanup(d.link.Close)
	return d
}

func directDesk(t *testing.T) *sharer {
	t.Helper()
	d := deskOfKind(t, sshhost.Namespace).openLink()
	d.serve()
	return d
}

// relayedDesk can dial only an OpenSSH host named vps, which runs no command for it. It is not serving yet.
func relayedDesk(t *testing.T, sshdConfig ...string) *sharer {
	t.Helper()
	d := deskOfKind(t, sshhost.Namespace)
	d.vps, d.flags = sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "vps", SSHDConfig: sshdConfig}), []string{"--relay", "vps"}
	d.vps.Run(t, `sed -i 's/^/restrict,port-forwarding,command="false" /' .ssh/authorized_keys`)
	check(t, d.host.InNetwork(func() (err error) {
		d.link, err = relay.New(func() (net.Conn, error) { return net.Dial("tcp", d.vps.Relay.Addr().String()) })
		return err
	}))
	t.Cleanup(d.link.Close)
	d.plant(".ssh/id_ed25519", string(must(os.ReadFile(d.vps.Key))(t)))
	_, key, _ := strings.Cut(string(must(os.ReadFile(d.vps.KnownHosts))(t)), " ")
	d.plant(".ssh/known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", d.link.Addr().Port, key))
	d.plant(".ssh/config", fmt.Sprintf("Host vps\n  HostName 127.0.0.1\n  Port %d\n", d.link.Addr().Port))
	return d
}

// serve returns once the server is up.
func (d *sharer) serve(env ...string) {
	d.t.Helper()
	cmd := d.host.Command("echo $$ >serve.pid; exec " + deskProgram + " serve --json " + strings.Join(d.flags, " ") + " 2>>serve.log")
	cmd.Env = append(cmd.Env, env...)
	stdout := must(cmd.StdoutPipe())(d.t)
	check(d.t, cmd.Start())
	var outcome laptop.Outcome
	if err := json.NewDecoder(stdout).Decode(&outcome); err != nil || !outcome.OK {
		d.t.Fatalf("serve did not come up: %v %v", outcome.Error.Message, err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	d.ended = func() error { return <-ended }
}

func (d *sharer) signalServer(signal string) error {
	d.t.Helper()
	d.host.Run(d.t, "kill -"+signal+" $(cat serve.pid)")
	return d.ended()
}

// pairings has the fields of the `pair` commands' results.
type pairings struct {
	Code, ID, Fingerprint string
	Port                  int
	Serving               bool
	Device                pairedDevice
	Devices, Offers       []pairedDevice
}

type pairedDevice struct {
	ID, Name, Scope, LastUsed string
	Connected                 bool
}

func (u *user) pair(stdin string, args ...string) pairings {
	u.t.Helper()
	outcome := must(u.JSON(stdin, append([]string{"pair"}, args...)...))(u.t)
	var document struct{ Result pairings }
	if !outcome.OK || json.Unmarshal([]byte(outcome.Stdout), &document) != nil {
		u.t.Fatalf("orca-ctl pair %q: %s%s", args, outcome.Stdout, outcome.Stderr)
	}
	return document.Result
}

func (d *sharer) offer(flags ...string) pairings {
	d.t.Helper()
	if d.vps == nil {
		flags = append(flags, "--address", d.link.Addr().String())
	}
	return d.pair("", append([]string{"offer"}, flags...)...)
}

// guest is a user who has traps in place of providers and a shell. The test fails if one is run.
func (d *sharer) guest() *user {
	t := d.t
	t.Helper()
	var u *user
	if d.vps == nil {
		u = newUser(t)
	} else {
		u = newUser(t, d.vps)
	}
	traps := filepath.Join(u.Home, "traps")
	for _, name := range []string{"claude", "codex", "opencode", "shell"} {
		u.save("traps/"+name, "#!/bin/sh\necho \"$0\" >>\"$HOME/trapped\"\n")
	}
	for i, pair := range u.Env {
		if path, is := strings.CutPrefix(pair, "PATH="); is {
			u.Env[i] = "PATH=" + traps + ":" + path
		} else if strings.HasPrefix(pair, "SHELL=") {
			u.Env[i] = "SHELL=" + filepath.Join(traps, "shell")
		}
	}
	t.Cleanup(func() { want(t, "what was started on the device", u.startedHere(), "") })
	return u
}

// startedHere names the traps that ran, and says whether `local` has had an agent.
func (u *user) startedHere() string {
	trapped, _ := os.ReadFile(filepath.Join(u.Home, "trapped"))
	agents, _ := filepath.Glob(filepath.Join(u.State, "local", "bin", "*"))
	return string(trapped) + strings.Join(agents, " ")
}

// device is a guest who has joined the desk, with these flags on the offer.
func (d *sharer) device(flags ...string) (u *user, id string) {
	d.t.Helper()
	u = d.guest()
	return u, u.pair(d.offer(flags...).Code, "join", "--name", "desk").Device.ID
}

func (d *sharer) asHost() anyHost {
	u, _ := d.device("--scope", "control")
	return anyHost{
		user: u, name: "desk", home: d.host.HomeOnDisk, lose: d.link.Cut, heal: d.link.Heal,
		kill: func(pid int) { _ = d.host.Command(fmt.Sprint("kill -9 ", pid)).Run() },
		gateways: func() (pids []int) {
			for _, process := range d.processes(" serve /") {
				pids = append(pids, process.PID)
			}
			return pids
		},
	}
}

func pairedHost(t *testing.T) anyHost { return directDesk(t).asHost() }

// relayedHost loses its link by a reboot of the relay.
func relayedHost(t *testing.T) anyHost {
	d := relayedDesk(t)
	d.serve()
	h := d.asHost()
	h.lose, h.heal = func() { check(t, d.vps.Reboot()) }, func() {}
	return h
}
