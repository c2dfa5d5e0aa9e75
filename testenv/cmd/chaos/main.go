//go:build linux

// Command chaos runs the rounds, the planted bugs or the soak of package chaos.
// docs/reliability.md describes them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/testenv/chaos"
)

var (
	seed     = flag.Uint64("seed", 1, "the first round's seed")
	rounds   = flag.Int("rounds", 10, "how many rounds, each with the next seed")
	parallel = flag.Int("parallel", 2, "how many rounds run at once")
	kinds    = flag.Int("kinds", 10, "how often each kind of fault strikes in a round")
	points   = flag.Int("points", 3, "how often each crash point does")
	only     = flag.String("only", "", "keep the faults and errands whose names hold one of these `texts`, with commas between them")
	real     = flag.Bool("real", false, "run claude and codex in every round; by default one more round does, and a short one")
	plants   = flag.String("plants", "", "instead, plant each bug whose name holds this `text`, or all, and see it caught")
	soak     = flag.Duration("soak", 0, "instead, stream for this long from many sessions over a link that keeps failing")
	history  = flag.Bool("history", false, "print the history of rounds that pass, too")
	timeout  = flag.Duration("timeout", 3*time.Minute, "call a round stuck once one wait has lasted this long")
	long     = flag.Bool("long", true, "let some silences and freezes last longer than the link's timeout")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	dir, err := os.MkdirTemp("", "orca-chaos-")
	if err == nil {
		err = errors.Join(run(ctx, dir), os.RemoveAll(dir))
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string) error {
	if *plants != "" {
		return plant(ctx, dir)
	}
	programs, err := chaos.Build(dir)
	if err != nil {
		return err
	}
	if *soak > 0 {
		return chaos.Soak{Sessions: 100, Pause: 500 * time.Millisecond, Reconnect: 3 * time.Second, Samples: 30, Duration: *soak}.Run(ctx, programs, os.Stdout)
	}
	var sum tally
	var running errgroup.Group
	running.SetLimit(*parallel)
	for _, round := range plan() {
		running.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			began := time.Now()
			result, err := round.Run(ctx, programs)
			if err != nil {
				fmt.Printf("seed %d did not finish, and is not counted: %v\n", round.Seed, err)
				return err
			}
			return sum.add(round, result, time.Since(began))
		})
	}
	err = running.Wait()
	for _, name := range slices.Sorted(maps.Keys(sum.counts)) {
		fmt.Printf("%8d  %s\n", sum.counts[name], name)
	}
	return err
}

func plant(ctx context.Context, dir string) (err error) {
	chosen := slices.DeleteFunc(chaos.Plants(), func(p chaos.Plant) bool { return *plants != "all" && !strings.Contains(p.Name, *plants) })
	if len(chosen) == 0 {
		return fmt.Errorf("no planted bug has %q in its name; use -plants all", *plants)
	}
	for _, p := range chosen {
		violation, missed := p.Hunt(ctx, dir, *seed)
		if err = errors.Join(err, missed); missed == nil {
			line, _, _ := strings.Cut(violation.String(), "\n")
			fmt.Printf("%s\n    %s\n", p.Name, line)
		}
	}
	return err
}

func plan() (all []chaos.Round) {
	round := chaos.Round{Seed: *seed, Kinds: *kinds, Points: *points, Real: *real, Long: *long, Timeout: *timeout}
	if *only != "" {
		round.Only = strings.Split(*only, ",")
	}
	for range *rounds {
		all = append(all, round)
		round.Seed++
	}
	mixed := true
	flag.Visit(func(f *flag.Flag) { mixed = mixed && f.Name != "real" })
	if round.Real, round.Kinds, round.Points = true, 2, 1; mixed {
		all = append(all, round)
	}
	return all
}

// tally adds up the rounds.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(round chaos.Round, result chaos.Result, took time.Duration) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	faults := 0
	for name, n := range result.Injected {
		t.counts["fault: "+name] += n
		faults += n
	}
	for name, n := range result.Errands {
		t.counts["errand: "+name] += n
	}
	t.counts["faults in all"] += faults
	for name, n := range result.History.Counts() {
		t.counts["judged: "+name] += n
	}
	fmt.Printf("seed %d: %d faults in %v, %d violations\n", round.Seed, faults, took.Round(time.Second), len(result.Violations))
	if *history {
		result.History.Print(os.Stdout, "")
	}
	if len(result.Violations) == 0 {
		return nil
	}
	fmt.Print(round.Failure(result))
	file, err := os.CreateTemp("", fmt.Sprintf("orca-chaos-seed-%d-*.txt", round.Seed))
	if err != nil {
		return err
	}
	defer file.Close()
	result.History.Print(file, "")
	fmt.Println("The history of all its sessions is in", file.Name())
	return fmt.Errorf("seed %d has failed", round.Seed)
}
