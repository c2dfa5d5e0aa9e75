//go:build linux

package chaos

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

var builds string

func TestMain(m *testing.M) {
	var err error
	if builds, err = os.MkdirTemp("", "orca-chaos-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(builds)
	m.Run()
}

var buildOnce = sync.OnceValues(func() (Programs, error) { return Build(builds) })

func built(t *testing.T) Programs {
	t.Helper()
	programs, err := buildOnce()
	must(t, err)
	return programs
}

func must(t *testing.T, err error) {
	t.Helper()
	if errors.Is(err, sshhost.ErrUnavailable) || errors.Is(err, laptop.ErrNoHistory) {
		need.Missing(t, "a namespace host and the project's git history", err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoFaultAndNoCrashBreaksAPromise(t *testing.T) {
	t.Parallel()
	round := Round{Seed: 1, Kinds: 1, Points: 1}
	result, err := round.Run(t.Context(), built(t))
	must(t, err)
	if len(result.Violations) > 0 {
		t.Fatal(round.Failure(result))
	}
	kinds, points := faults()
	for _, f := range append(kinds, points...) {
		if result.Injected[f.name] != 1 {
			t.Errorf("%s struck %d times", f.name, result.Injected[f.name])
		}
	}
	for _, e := range errands() {
		if result.Errands[e.name] == 0 {
			t.Errorf("the %s errand was not done", e.name)
		}
	}
}

// Whether figures level off takes longer to see than a test has.
func TestReadersOutlastCutsWhileJournalsAreTrimmed(t *testing.T) {
	t.Parallel()
	soak := Soak{Sessions: 2, Pause: 20 * time.Millisecond, Reconnect: 200 * time.Millisecond, Duration: 2 * time.Second, Samples: 3}
	samples, err := soak.measure(t.Context(), built(t), t.Output())
	must(t, err)
	for i, name := range figures {
		if samples[0][i] == 0 {
			t.Errorf("%s was not measured", name)
		}
	}
}

func TestReleasesHoldNoCrashPoints(t *testing.T) {
	t.Parallel()
	// The whole-program tests build this version too, so its agent is made once.
	release := filepath.Join(t.TempDir(), "orca-ctl")
	must(t, laptop.Build(release, "test"))
	for program, want := range map[string]bool{release: false, built(t).Controllers[0]: true} {
		for _, path := range []string{program, agentOf(t, program)} {
			content, err := os.ReadFile(path)
			must(t, err)
			for _, trace := range []string{crash.TriggerPrefix, crash.GoroutineFilePrefix, crash.StartFolderMade.Name()} {
				if bytes.Contains(content, []byte(trace)) != want {
					t.Errorf("%s holds %q: %t", path, trace, !want)
				}
			}
		}
	}
}

// agentOf has a program deploy its agent to a `local` host of its own.
func agentOf(t *testing.T, program string) string {
	user, err := laptop.New(t.TempDir(), program)
	must(t, err)
	_, err = user.Must("ps", "local", "--timeout", defaultTimeout.String())
	_, unended := user.Must("shutdown")
	must(t, errors.Join(err, unended))
	agents, _ := filepath.Glob(filepath.Join(user.State, "local", "bin", "orca-agent-*"))
	if len(agents) != 1 {
		t.Fatalf("want one agent, found %q", agents)
	}
	return agents[0]
}

func TestEveryPlantStillApplies(t *testing.T) {
	root, err := checkout()
	must(t, err)
	for _, plant := range Plants() {
		for _, e := range plant.edits {
			if _, err := e.apply(root); err != nil {
				t.Errorf("%s: %v", plant.Name, err)
			}
		}
	}
}
