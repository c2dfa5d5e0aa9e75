//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// memorySampleGap is the time between looks at the memory of a search.
const memorySampleGap = 5 * time.Millisecond

// search measures a host whose only long chat is this one, and whose file `lines` holds that chat's events.
func (r *rig) search(long wire.Session, master []string) {
	ours := func(text string) *exec.Cmd { return r.Command("search", text, hostName) }
	grep := func(text string) *exec.Cmd {
		return r.ssh(append(master, hostName, fmt.Sprintf("grep -i %q lines", text))...)
	}
	// Only the last event has the marker, and all the others have common.
	rare, common := strings.ToLower(marker), "SOME WORDS"
	whole := func(command func(string) *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			cmd, start := command(rare), time.Now()
			printed := must(cmd.Output())
			verify(bytes.Count(printed, []byte(marker)) == 1, "%s printed %q", cmd, printed)
			return time.Since(start)
		}
	}
	first := func(command func(string) *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			cmd, start := command(common), time.Now()
			printed := must(cmd.StdoutPipe())
			check(cmd.Start())
			line := must(bufio.NewReader(printed).ReadString('\n'))
			took := time.Since(start)
			verify(strings.Contains(line, strings.ToLower(common)), "%s printed %q", cmd, line)
			printed.Close()
			_ = cmd.Wait() // It ends on the closed pipe.
			return took
		}
	}
	const peerName = "`ssh grep -i` over a ControlMaster"
	took := r.interleave(r.runs, rest, whole(ours), whole(grep))
	row("`search` of 1,000,000 events", took[0].median(), peer{peerName, took[1].median()}, atMostTimes(3))
	took = r.interleave(r.runs, rest, first(ours), first(grep))
	row("`search`: the first of 50,000 matches", took[0].median(), peer{peerName, took[1].median()}, noTarget)

	// The host numbers its processes itself, and its /proc is reached through one of them.
	hostProc := fmt.Sprintf("/proc/%d/root/proc", findProcess("hold", r.host.Home+"/.local/state/orca-ctl/sessions/"+long.ID))
	others := []string{fmt.Sprintf("/proc/%d", r.controllerPID())}
	for _, process := range must(r.host.Processes()) {
		if strings.Contains(process.Command, " serve ") || strings.HasSuffix(process.Command, long.ID) {
			others = append(others, fmt.Sprintf("%s/%d", hostProc, process.PID))
		}
	}
	verify(len(others) == 3, "the controller, the gateway and the holder are not %v", others)
	row("`search --json` with 50,000 matches: peak memory at both ends", r.peakMemory(r.Command("search", common, hostName, "--json"), others), peer{}, noTarget)
}

// peakMemory runs a command, and gives the largest sum of its RssAnon and that of the processes with these folders in /proc.
func (r *rig) peakMemory(cmd *exec.Cmd, others []string) quantity {
	cmd.Stdout = io.Discard
	check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	field := regexp.MustCompile(`RssAnon:\s+(\d+)`)
	var peak float64
	for ; len(ended) == 0; r.pause(memorySampleGap) {
		var sum float64
		for i, dir := range append(others, fmt.Sprintf("/proc/%d", cmd.Process.Pid)) {
			status, err := os.ReadFile(dir + "/status")
			verify(err == nil || i == len(others), "%v", err) // Only the command may end.
			if found := field.FindSubmatch(status); found != nil {
				sum += must(strconv.ParseFloat(string(found[1]), 64)) * 1024
			}
		}
		peak = max(peak, sum)
	}
	check(<-ended)
	return megabytes(peak)
}
