//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	// settle leaves no file as new as the index, whose content git would read at every status.
	settle = `sleep 1; git -C app status -s`
	// installRsync gives a host this machine's rsync, with the libraries that it lacks.
	installRsync = `set -e; cp /machine/usr/bin/rsync /usr/bin
		for lib in $(ldd /usr/bin/rsync | awk '/not found/ {print $1}'); do cp /machine/usr/lib/*-linux-gnu/$lib /usr/lib; done; rsync --version`
)

func push(b *bench) {
	programs := sshhost.Mount{Source: "/usr", Target: "/machine/usr", ReadOnly: true}
	host := must(sshhost.New(b.ctx, sshhost.Options{Kind: sshhost.Namespace, Name: hostName, Mounts: []sshhost.Mount{programs}}))
	b.atEnd(func() { host.Close() })
	output(host.RootCommand(installRsync))
	r := &rig{bench: b, user: b.user(host), host: host}
	inClone := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Dir = filepath.Join(r.Home, "app")
		return cmd
	}
	output(r.tool("sh", "-c", makeRepository))
	output(r.tool("sh", "-c", settle))
	r.ok("ps", hostName)
	host.Relay.Delay(roundTrip)
	ssh := strings.Join(r.ssh(r.master()...).Args, " ")

	// The copies are deleted with the host, since deleting 50,000 files slows down the writing of the next ones.
	copies := 0
	next := func() string {
		copies++
		return fmt.Sprintf("copy%d", copies)
	}
	var ours, theirs string
	var flushed samples
	took := b.interleave(b.runs/5, rest,
		func() time.Duration {
			ours = next()
			return timed(inClone(r.Command("push", hostName+":"+ours)), "Pushed")
		},
		func() time.Duration {
			theirs = next()
			output(host.Command("git init -qb none " + theirs))
			script := fmt.Sprintf("GIT_SSH_COMMAND='%[1]s' git push -q %[2]s:%[3]s main && %[1]s %[2]s git -C %[3]s checkout -q main", ssh, hostName, theirs)
			took := timed(inClone(r.tool("sh", "-c", script)), "")
			// Left unflushed, these files would be written out by the next push, in its time.
			flushed = append(flushed, took+timed(host.Command("sync -f "+theirs), ""))
			return took
		})
	row("First `push`, 50,000 files, 50 ms round trip", took[0].median(), peer{"`git push` and `git checkout` over a ControlMaster", took[1].median()}, atMostTimes(1.2))
	row("", took[0].median(), peer{"the same, and `sync -f`, which a push includes", flushed[1:].median()}, noTarget)

	rsync := func() *exec.Cmd {
		return inClone(r.tool("rsync", "-a", "--exclude=/.git", "-e", ssh, "./", hostName+":"+theirs))
	}
	output(rsync())
	output(host.Command("git -C " + ours + " status -s"))
	edits := 0
	afterEdit := func(dir string, cmd func() *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			edits++
			output(inClone(r.tool("sh", "-c", fmt.Sprintf("for f in d1/* d2/*; do echo edit %d >>$f; done", edits))))
			took := timed(cmd(), "")
			output(host.Command(fmt.Sprintf("grep -qx 'edit %d' %s/d2/f299", edits, dir)))
			return took
		}
	}
	took = b.interleave(b.runs, rest,
		afterEdit(ours, func() *exec.Cmd { return inClone(r.Command("push", hostName+":"+ours)) }),
		afterEdit(theirs, rsync))
	row("Later `push`, 200 of 50,000 files, 50 ms round trip", took[0].median(), peer{"`rsync -a` over a ControlMaster", took[1].median()}, atMostTimes(0.5))
}
