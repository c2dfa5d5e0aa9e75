//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
)

const (
	// editFiles adds a line to the files that match a pattern.
	editFiles = `cd app; for f in %s; do echo $$ >>$f; done`
	// Each of storedTurns replaces filesPerTurn files by fileBytes of random text.
	storedTurns, filesPerTurn, fileBytes = 100, 5, 2000
)

// onHost times a command on the host, without the way there.
func (r *rig) onHost(command string) time.Duration {
	return time.Duration(r.number(`cd app; start=$(date +%s%N); ` + command + ` >/dev/null && echo $(($(date +%s%N) - start))`))
}

func checkpoints(b *bench) {
	r := b.rig()
	output(r.host.Command(makeRepository + "; sleep 1; git status -s"))
	edit := func(files string) { output(r.host.Command(fmt.Sprintf(editFiles, files))) }
	status := func() time.Duration { return r.onHost("git status --porcelain") }
	r.onLoopback(func() {
		start := func(name string) string {
			return r.ok("run", hostName, "--structured", "--provider", "codex", "--name", name, "--cwd", "app", "--permissions", "full", "--prompt", "hello", "--wait").Session.ID
		}
		session := start("on")
		// The holder's command line is the agent, "hold" and the session's folder.
		holder := strings.Split(output(r.host.Command(`for p in /proc/[0-9]*; do tr '\0' ' ' <$p/cmdline | grep " hol[d] .*/`+session+`"; done; true`)), " ")
		agent, folder := holder[0], holder[2]
		size := func() float64 {
			r.ok("turns", session) // It waits for the last snapshot.
			return 1024 * r.number("du -sk --exclude pinned "+folder+"/checkpoints | cut -f1")
		}

		before := size()
		for turn := range storedTurns {
			prompt := fmt.Sprintf("turn %d.", turn)
			r.api.On(prompt, modelapi.Shell(fmt.Sprintf("for f in $(ls d%d/* | head -%d); do base64 /dev/urandom | head -c %d >$f; done", 100+turn, filesPerTurn, fileBytes)), modelapi.Text(marker))
			r.ok("send", session, prompt, "--wait")
		}
		verify(r.number("git -C app commit -qam turns; git -C app show --format= --name-only | wc -l") == storedTurns*filesPerTurn, "the turns did not change their files")
		row(fmt.Sprintf("Checkpoints of %d turns on disk, after a first of %s", storedTurns, megabytes(before)), megabytes(size()-before),
			peer{"the files that changed", megabytes(storedTurns * filesPerTurn * fileBytes)}, atMostTimes(2))

		took := b.interleave(b.runs, rest,
			func() time.Duration {
				edit("d1/f10?")
				return r.onHost(agent + " checkpoint " + folder + ` '' | grep '"id"'`)
			}, status)
		row("A snapshot, 10 of 50,000 files changed", took[0].median(), peer{"`git status`", took[1].median()}, atMostTimes(2))

		check(os.WriteFile(filepath.Join(r.State, "config.toml"), []byte("checkpoints = false\n"), 0o600))
		took = b.interleave(b.runs, 4*rest, r.untilSent(session), r.untilSent(start("off")), status)
		row("What a snapshot adds to a prompt's start, 50,000 files", quantity{took[0].median().value - took[1].median().value, "ms"}, peer{"`git status`", took[2].median()}, atMostTimes(1.2))
		check(os.Remove(filepath.Join(r.State, "config.toml")))

		last, master := fmt.Sprint(storedTurns+b.runs+3), r.master()
		output(r.host.Command("git -C app commit -qam edits"))
		r.ok("send", session, "the turn to go back to", "--wait")
		undo := func(cmd func() time.Duration) func() time.Duration {
			return func() time.Duration {
				edit("d2/* d3/*")
				took := cmd()
				verify(r.number("git -C app status --porcelain | wc -l") == 0, "the files did not come back")
				return took
			}
		}
		took = b.interleave(b.runs/3, rest,
			undo(func() time.Duration { return timed(r.Command("rewind", session, "--to", last, "--files-only"), "") }),
			undo(func() time.Duration {
				return timed(r.ssh(append(master, hostName, "git -C app reset -q --hard")...), "")
			}))
		row("`rewind --files-only`, 200 of 50,000 files", took[0].median(), peer{"`git reset --hard` over a ControlMaster", took[1].median()}, atMostTimes(2))
	})
}

// untilSent times a prompt from `send` until the holder has written it to the provider.
func (r *rig) untilSent(session string) func() time.Duration {
	events := r.pipe(r.Command("logs", session, "--follow", "--tail", "0", "--json"))
	return func() time.Duration {
		cmd, start := r.Command("send", session, "again"), time.Now()
		check(cmd.Start())
		events.await(`"state":"sent"`)
		took := time.Since(start)
		check(cmd.Wait())
		r.ok("wait", session, "--for", "idle")
		return took
	}
}
