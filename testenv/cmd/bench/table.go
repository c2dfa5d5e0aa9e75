//go:build unix

package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// rest lets one run's teardown finish before the next run starts.
const rest = 50 * time.Millisecond

type samples []time.Duration

// interleave runs the sides in turn, and moves each round's first side on by
// one. A first round warms up, and is not counted.
func (b *bench) interleave(rounds int, gap time.Duration, sides ...func() time.Duration) []samples {
	all := make([]samples, len(sides))
	for round := range max(rounds, 1) + 1 {
		for turn := range sides {
			side := (round + turn) % len(sides)
			b.pause(gap)
			if took := sides[side](); round > 0 {
				all[side] = append(all[side], took)
			}
		}
	}
	return all
}

func (s samples) percentile(p int) quantity {
	sorted := slices.Sorted(slices.Values(s))
	return quantity{sorted[(len(s)*p+99)/100-1].Seconds() * 1000, "ms"}
}

// median is shown with the p99, which of 100 samples or fewer is about the slowest.
func (s samples) median() quantity {
	return quantity{s.percentile(50).value, "ms (p99 " + rounded(s.percentile(99).value) + ")"}
}

type quantity struct {
	value float64
	unit  string
}

func megabytes(bytes float64) quantity { return quantity{bytes / 1e6, "MB"} }

func (q quantity) String() string { return rounded(q.value) + " " + q.unit }

// rounded keeps three digits.
func rounded(value float64) string {
	short, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", value), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

// A peer is the baseline that orca-ctl's figure is compared with. The zero value is none.
type peer struct {
	name string
	quantity
}

type target struct {
	text string
	met  func(ours, peer float64) bool
}

func atMostTimes(factor float64) target {
	return target{fmt.Sprintf("≤ %g×", factor), func(ours, peer float64) bool { return ours <= factor*peer }}
}

func atMostTimesPlus(factor, ms float64) target {
	return target{fmt.Sprintf("≤ %g× + %g ms", factor, ms), func(ours, peer float64) bool { return ours <= factor*peer+ms }}
}

func atLeastTimes(factor float64) target {
	return target{fmt.Sprintf("≥ %g×", factor), func(ours, peer float64) bool { return ours >= factor*peer }}
}

func atMost(limit float64, unit string) target {
	return target{fmt.Sprintf("≤ %g %s", limit, unit), func(ours, _ float64) bool { return ours <= limit }}
}

// noTarget is for a row that only compares.
var noTarget target

func row(work string, ours quantity, other peer, goal target) {
	var compared, ratio, result string
	if other.name != "" {
		compared = fmt.Sprintf("%s, %s", other.quantity, other.name)
	}
	if other.value > 0 {
		ratio = rounded(ours.value/other.value) + "×"
	}
	switch {
	case goal.met == nil:
	case goal.met(ours.value, other.value):
		result = "met"
	default:
		result = "**missed**"
	}
	must(fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", work, ours, compared, ratio, goal.text, result))
}
