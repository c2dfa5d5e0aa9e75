//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	hostName = "gpu1"
	// marker is the text by which a session's screen is known.
	marker = "HERE4711"
	// dtachClears is what dtach prints once it has the terminal.
	dtachClears = "\x1b[H\x1b[J"
	// waiting is a program that shows the marker, then copies each key back.
	waiting = "stty raw -echo; echo " + marker + "; exec cat"
)

// A user is a laptop with orca-ctl and OpenSSH's client.
type user struct{ *laptop.Laptop }

func (b *bench) user(hosts ...*sshhost.Host) user {
	dir := must(os.MkdirTemp("", "orca-bench-"))
	b.atEnd(func() { os.RemoveAll(dir) })
	var stanzas []string
	for _, host := range hosts {
		stanzas = append(stanzas, host.Stanza())
	}
	u := user{must(laptop.New(dir, b.program, stanzas...))}
	u.Env = append(u.Env, "TERM=xterm-256color")
	b.atEnd(func() { _ = u.Command("shutdown").Run() })
	return u
}

func (u user) ok(args ...string) laptop.Result { return must(u.Must(args...)) }

// tool prepares a run of another program, in the same environment as orca-ctl.
func (u user) tool(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir = u.Env, u.Home
	return cmd
}

func (u user) ssh(args ...string) *exec.Cmd {
	return u.tool("ssh", append([]string{"-F", u.SSHConfig()}, args...)...)
}

// startBoth runs a script in a session of ours and in one of tmux, both of that name.
func (u user) startBoth(host, name, script string) wire.Session {
	output(u.ssh(host, fmt.Sprintf("tmux new -d -s %s -x %d -y %d sh -c %s", name, cols, rows, shell.Quote(script))))
	return u.ok("run", host, "--name", name, "--", "sh", "-c", script).Session
}

func output(cmd *exec.Cmd) string {
	text, err := cmd.CombinedOutput()
	verify(err == nil, "%s: %v: %s", cmd, err, text)
	return strings.TrimSpace(string(text))
}

// A rig is a container with both providers, and its user.
type rig struct {
	*bench
	user
	host *sshhost.Host
	api  *modelapi.Server
}

func (b *bench) rig() *rig {
	api := must(modelapi.New())
	b.atEnd(api.Close)
	api.Otherwise(func(string) []modelapi.Step { return []modelapi.Step{modelapi.Text(marker)} })
	dtach := sshhost.Mount{Source: must(exec.LookPath("dtach")), Target: "/usr/bin/dtach", ReadOnly: true}
	host := must(sshhost.New(b.ctx, sshhost.Options{Name: hostName, API: api, Mounts: []sshhost.Mount{dtach}}))
	b.atEnd(func() { host.Close() })
	return &rig{bench: b, user: b.user(host), host: host, api: api}
}

// onLoopback runs f with no relay between the programs that it starts and sshd.
func (r *rig) onLoopback(f func()) {
	check(r.host.InNetwork(func() error { return attempt(f) }))
	r.ok("shutdown")
}

// startChat starts a provider, and has it answer one prompt with the marker.
func (r *rig) startChat(provider string) wire.Session {
	return r.ok("run", hostName, "--structured", "--provider", provider, "--name", provider, "--prompt", "hello", "--wait").Session
}

func (r *rig) attach(name string) *exec.Cmd { return r.Command("attach", hostName+"/"+name) }

func (r *rig) tmuxAttach(name string, options ...string) *exec.Cmd {
	return r.remote("tmux attach -t "+name, options...)
}

// startDtach runs a script under dtach, and gives the command that attaches to it. dtach keeps
// no screen: it types a Ctrl-L, for the program to draw anew.
func (r *rig) startDtach(name, script string) string {
	output(r.ssh(hostName, fmt.Sprintf("dtach -n %s.dtach sh -c %s", name, shell.Quote(script))))
	return "dtach -a " + name + ".dtach -r ctrl_l"
}

// remote runs a command on a terminal of the host, with plain ssh.
func (r *rig) remote(command string, options ...string) *exec.Cmd {
	return r.ssh(append(options, "-t", hostName, command)...)
}

// master opens a ControlMaster, and gives the options that use it.
func (r *rig) master() []string {
	// Without the proxy that fails, ssh would quietly dial anew if the master were gone.
	socket := filepath.Join(must(os.MkdirTemp(r.Home, "")), "master")
	options := []string{"-S", socket, "-o", "ProxyCommand=false"}
	check(r.ssh("-S", socket, "-MNf", hostName).Run())
	r.atEnd(func() { _ = r.ssh("-S", socket, "-O", "exit", hostName).Run() })
	return options
}

// number runs a script on the host that prints one.
func (r *rig) number(script string) float64 {
	return must(strconv.ParseFloat(output(r.host.Command(script)), 64))
}

func (r *rig) tmuxPID() int { return int(r.number("tmux display -p '#{pid}'")) }

func (b *bench) startHosts(kind sshhost.Kind, count int) []*sshhost.Host {
	hosts := make([]*sshhost.Host, count)
	b.atEnd(func() {
		for _, host := range hosts {
			if host != nil {
				host.Close()
			}
		}
	})
	b.parallel(count, preparing, func(i int) {
		hosts[i] = must(sshhost.New(b.ctx, sshhost.Options{Kind: kind, Name: fmt.Sprintf("h%04d", i)}))
	})
	return hosts
}

// findProcess returns this machine's pid of the one process whose arguments end so.
func findProcess(args ...string) int {
	want := strings.Join(args, "\x00") + "\x00"
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if have, _ := os.ReadFile(path); strings.HasSuffix(string(have), want) {
			return must(strconv.Atoi(filepath.Base(filepath.Dir(path))))
		}
	}
	panic(failure{fmt.Errorf("no process has the arguments %q", args)})
}

func (u user) controllerPID() int {
	return findProcess("controller", filepath.Join(u.State, "controller"))
}

// controllerMemory is the RssAnon of the background controller, in bytes.
func (u user) controllerMemory() float64 {
	return must(strconv.ParseFloat(output(exec.Command("sh", "-c", rssAnon(u.controllerPID()))), 64)) * 1024
}

// memory is the RssAnon of a process on the host.
func (r *rig) memory(pid int) quantity { return megabytes(r.number(rssAnon(pid)) * 1024) }

// rssAnon is a script that prints it in KiB.
func rssAnon(pid int) string { return fmt.Sprintf("awk '/^RssAnon/ {print $2}' /proc/%d/status", pid) }
