//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/crash"
)

// maxGrowth is how far a figure's median in the last third of a soak may lie above that in the middle third.
const maxGrowth = 1.1

// figures names the parts of a sample. Memory is resident anonymous memory.
var figures = [...]string{
	"controller KiB", "controller goroutines", "controller descriptors",
	"gateway KiB", "gateway goroutines", "gateway descriptors",
	"holders KiB", "holders goroutines", "holders descriptors",
	"host disk KiB", "controller disk KiB",
}

type sample [len(figures)]int

func (s *soak) sample(ctx context.Context) (taken sample, err error) {
	pid := s.user.controller()
	if pid == 0 {
		return taken, errors.New("the controller has gone")
	}
	err = measureProcess(ctx, taken[0:3], "/proc", s.user.Home, pid, func() bool { return unix.Kill(pid, unix.SIGUSR1) == nil })
	var all table
	if !until(ctx, defaultTimeout, func() bool { all = s.host.table(); return len(all.with(roleGateway)) == 1 }) || len(all.with(roleHolder)) != s.Sessions {
		return taken, fmt.Errorf("the host has %d gateways and %d holders", len(all.with(roleGateway)), len(all.with(roleHolder)))
	}
	for r, sums := range map[role][]int{roleGateway: taken[3:6], roleHolder: taken[6:9]} {
		for _, p := range all.with(r) {
			ask := func() bool { return s.host.signal(p, unix.SIGUSR1) }
			err = errors.Join(err, measureProcess(ctx, sums, s.host.Proc(), s.host.inState("bin"), p.pid, ask))
		}
	}
	taken[9], taken[10] = diskUse(s.host.DiskOnDisk()), diskUse(s.user.State)
	return taken, err
}

// measureProcess adds a process's memory, goroutines and descriptors to sums. bin is the folder of its program.
func measureProcess(ctx context.Context, sums []int, proc, bin string, pid int, requestCount func() bool) error {
	var memory, goroutines int
	dir, countFile := filepath.Join(proc, strconv.Itoa(pid)), filepath.Join(bin, crash.GoroutineFile(pid))
	status, _ := os.ReadFile(dir + "/status")
	_, anonymous, _ := strings.Cut(string(status), "RssAnon:")
	_, err := fmt.Sscan(anonymous, &memory)
	descriptors, listErr := os.ReadDir(dir + "/fd")
	if !requestCount() || !until(ctx, defaultTimeout, func() bool {
		text, _ := os.ReadFile(countFile)
		goroutines, _ = strconv.Atoi(string(text))
		return goroutines > 0
	}) {
		return fmt.Errorf("pid %d does not count its goroutines", pid)
	}
	sums[0], sums[1], sums[2] = sums[0]+memory, sums[1]+goroutines, sums[2]+len(descriptors)
	return errors.Join(err, listErr, os.Remove(countFile))
}

// diskUse is the size of the blocks below dir, in KiB.
func diskUse(dir string) (size int) {
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		var stat unix.Stat_t
		_ = unix.Lstat(path, &stat) // A file that has gone takes no room.
		size += int(stat.Blocks / 2)
		return nil
	})
	return size
}

// checkGrowth writes each figure's median in each third of the samples, and fails for those that still grow.
func checkGrowth(samples []sample, out io.Writer) (err error) {
	for i, name := range figures {
		var medians [3]int
		for third := range medians {
			var values []int
			for _, s := range samples[third*len(samples)/3 : (third+1)*len(samples)/3] {
				values = append(values, s[i])
			}
			slices.Sort(values)
			medians[third] = values[len(values)/2]
		}
		fmt.Fprintf(out, "%-24s %8d %8d %8d\n", name, medians[0], medians[1], medians[2])
		if float64(medians[2]) > maxGrowth*float64(medians[1]) {
			err = errors.Join(err, fmt.Errorf("%s still grows, from %d to %d", name, medians[1], medians[2]))
		}
	}
	return err
}
