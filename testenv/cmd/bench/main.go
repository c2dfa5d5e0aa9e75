//go:build unix

// Bench measures orca-ctl beside OpenSSH, tmux and dtach, and prints a Markdown
// table. docs/performance.md gives the method of each row. A missed target is
// a result; only a measurement that could not be made is a failure.
//
// To add a row, write it in its group's file. A new group is a new file and an entry in groups.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

type group struct {
	name    string
	measure func(*bench)
}

var groups = []group{
	{"outage", outage}, // The others run while it waits.
	{"attach", attach}, {"idle", idle}, {"journal", journal}, {"sync", slowSync}, {"send", send},
	{"echo", echo}, {"flood", flood}, {"show", show}, {"workspaces", workspaces}, {"checkpoints", checkpoints}, {"push", push}, {"move", move}, {"sessions", sessions}, {"fleet", fleet}, {"thousands", thousands},
	{"scroll", scroll}, {"review", review}, {"paired", paired}, {"page", page},
}

// A bench is what one group measures with.
type bench struct {
	ctx     context.Context
	program string
	runs    int
	hosts   int
	outage  time.Duration
	// meanwhile measures the groups that come after this one.
	meanwhile func()
	undo      []func()
}

func main() {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	usual := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "thousands" })
	only := flag.String("groups", strings.Join(usual, ","), "the groups of rows to measure; there is also thousands, for ten times -hosts")
	runs := flag.Int("runs", 15, "runs behind a median; slow rows take a third or a fifth of them")
	hosts := flag.Int("hosts", 200, "the size of the fleet, at least 10")
	outage := flag.Duration("outage", 10*time.Minute, "the least time for which the network stays away")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	unknown := slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) })
	program, err := filepath.Abs(flag.Arg(0))
	if err != nil || flag.NArg() != 1 || unknown || *runs < 1 || *hosts < 10 {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] PATH-OF-ORCA-CTL")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// Closed output is then an error, and the hosts are cleared away. The signal itself says little: a relay gets it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	fmt.Printf("%s\n\n| Work | orca-ctl | Peer | Ratio | Target | Result |\n|---|---|---|---|---|---|\n", machine())
	failed := false
	left := slices.DeleteFunc(groups, func(g group) bool { return !slices.Contains(chosen, g.name) })
	var measure func()
	measure = func() {
		for len(left) > 0 {
			g := left[0]
			left = left[1:]
			b := &bench{ctx: ctx, program: program, runs: *runs, hosts: *hosts, outage: *outage, meanwhile: measure}
			if err := b.run(g); err != nil {
				fmt.Fprintf(os.Stderr, "bench: %s: %v\n", g.name, err)
				failed = true
			}
		}
	}
	if measure(); failed {
		os.Exit(1)
	}
}

// machine names the hardware and the peers. The hosts are built from this machine's own packages.
func machine() string {
	first := func(pattern string, text []byte, _ error) string {
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	file := func(pattern, path string) string { text, err := os.ReadFile(path); return first(pattern, text, err) }
	version := func(pattern, program, flag string) string {
		text, err := exec.Command(program, flag).CombinedOutput()
		return first(pattern, text, err)
	}
	return fmt.Sprintf("%s, %d cores, %s/%s, kernel %s; OpenSSH %s, tmux %s, dtach %s; load %s at the start.",
		file(`model name\s*: (.*)`, "/proc/cpuinfo"), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH,
		file(`(\d+\.\d+)`, "/proc/sys/kernel/osrelease"), version(`OpenSSH_([^ ,]+)`, "ssh", "-V"), version(`tmux (\S+)`, "tmux", "-V"),
		version(`version ([\d.]+)`, "dtach", "--version"), file(`(\S+)`, "/proc/loadavg"))
}

// A failure ends its group, as Fatal ends a test.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func verify(holds bool, format string, args ...any) {
	if !holds {
		check(fmt.Errorf(format, args...))
	}
}

// attempt returns the failure of f.
func attempt(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}

func (b *bench) run(g group) error {
	defer func() {
		for _, undo := range slices.Backward(b.undo) {
			undo()
		}
	}()
	return attempt(func() {
		b.pause(0)
		g.measure(b)
	})
}

// atEnd runs undo when the group ends, the latest first.
func (b *bench) atEnd(undo func()) { b.undo = append(b.undo, undo) }

func (b *bench) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
	}
	check(context.Cause(b.ctx))
}
