package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// probeTimeout covers a provider's cold start on a busy host.
	probeTimeout = 20 * time.Second
	// probeExitTimeout is how long a probed provider has to end by itself.
	probeExitTimeout = 2 * time.Second
	// proofTTL is how long a successful handshake is cached for an unchanged program.
	proofTTL = 10 * time.Minute
	// maxStderr bounds how much of a failed provider's standard error is reported.
	maxStderr = 400
)

// Prove locates a provider with a fresh login environment, and checks that it answers its handshake.
func (p *Planner) Prove(ctx context.Context, name string, launch *wire.Launch) (*wire.Proof, error) {
	at, err := locate(p.atPrompt(launch, 0), name, launch)
	if err != nil {
		return nil, err
	}
	proof := &wire.Proof{Path: at.program.Path}
	if err = at.missing; err == nil {
		proof.Catalog, err = p.proofs.get(ctx, at)
	}
	proof.Error = wire.ErrorOf(err)
	return proof, nil
}

// proofCache caches successful handshakes. Failures are never cached.
type proofCache struct {
	mu      sync.Mutex
	entries map[string]*cachedProof
}

type cachedProof struct {
	// mu makes concurrent starts share one handshake.
	mu      sync.Mutex
	catalog wire.Catalog
	until   time.Time
}

func (p *proofCache) get(ctx context.Context, at located) (wire.Catalog, error) {
	if _, err := proc.Here(); proc.RunsUnproved && err != nil {
		return wire.Catalog{}, wire.Errorf(wire.CodeCapabilityUnknown, "this host cannot prove which process is which: %v", err)
	}
	info, err := os.Stat(at.program.Path)
	if err != nil {
		return wire.Catalog{}, wire.Errorf(wire.CodeProviderNotFound, "%v", err)
	}
	key := fmt.Sprintf("%q %q %q %q %q %d %d", at.Name, at.program.Path, at.program.Args, at.settings.Args, at.root, info.Size(), info.ModTime().UnixNano())
	p.mu.Lock()
	if p.entries == nil {
		p.entries = map[string]*cachedProof{}
	}
	if p.entries[key] == nil {
		p.entries[key] = new(cachedProof)
	}
	entry := p.entries[key]
	p.mu.Unlock()

	entry.mu.Lock()
	defer entry.mu.Unlock()
	if time.Now().Before(entry.until) {
		return entry.catalog, nil
	}
	entry.catalog, err = handshake(ctx, at)
	if entry.catalog.Version == "" && at.Oldest != "" {
		// An old provider does not give its version in the handshake, or fails the handshake.
		entry.catalog.Version = askVersion(ctx, at)
	}
	if tooOld := checkVersion(at, entry.catalog.Version); tooOld != nil {
		return wire.Catalog{}, tooOld
	}
	if err != nil {
		return wire.Catalog{}, wire.Errorf(wire.CodeCapabilityUnknown, "%s did not answer its handshake: %v", at.program.Path, err)
	}
	entry.until = time.Now().Add(proofTTL)
	if entry.catalog.LoggedOut {
		entry.until = time.Now().Add(loginTTL) // Expire soon, because logging in changes the catalog.
	}
	return entry.catalog, nil
}

// probe is the provider.Sink of a handshake.
type probe struct {
	stdin   *os.File
	done    bool
	catalog wire.Catalog
	failure error
}

func (p *probe) Write(line []byte)                    { _, _ = p.stdin.Write(append(slices.Clip(line), '\n')) }
func (p *probe) Meter(provider.Reading)               {}
func (p *probe) Mark(string)                          {}
func (p *probe) Emit(wire.Event)                      {}
func (p *probe) Ready(_ string, catalog wire.Catalog) { p.done, p.catalog = true, catalog }
func (p *probe) Fail(err error)                       { p.done, p.failure = true, err }

func handshake(ctx context.Context, at located) (wire.Catalog, error) {
	program := at.withRoot()
	home := environ.Home(program.Env)
	sink := new(probe)
	adapter, err := at.Open(provider.Spec{Cwd: home, Root: at.root, Args: at.settings.Args, Probe: true}, sink)
	if err != nil {
		return wire.Catalog{}, err
	}
	args, env := adapter.Command()
	var stderr lines.Tail
	cmd := spawn.Command(context.Background(), program.Path)
	cmd.Args, cmd.Env, cmd.Dir = slices.Concat(program.Args, args), environ.Set(program.Env, env...), home
	cmd.Mode, cmd.Stderr, cmd.WaitDelay = spawn.Isolated, &stderr, probeExitTimeout
	input, stdin, err := os.Pipe()
	if err != nil {
		return wire.Catalog{}, err
	}
	defer stdin.Close()
	cmd.Stdin, sink.stdin = input, stdin
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if input.Close(); err != nil {
		return wire.Catalog{}, proc.ExecError(program.Path, err)
	}
	kill := func() {
		_ = cmd.Kill()
		stdout.Close()
	}
	timeout := probeTimeout
	if runtime.GOOS == "windows" {
		timeout *= 3 // A virus scanner may first read the whole program, which has hundreds of megabytes.
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("nothing came within %v", timeout))
	defer cancel()
	stop := context.AfterFunc(ctx, kill)

	adapter.Start()
	for batch := range lines.Batches(stdout) {
		for _, line := range batch {
			adapter.Handle(line.Text)
		}
		if sink.done {
			break
		}
	}
	inTime := stop()
	stdin.Close()
	ended := make(chan error, 1)
	go func() {
		defer time.AfterFunc(probeExitTimeout, kill).Stop()
		ended <- cmd.Wait()
	}()
	switch {
	case sink.done:
		return sink.catalog, sink.failure
	case !inTime:
		return wire.Catalog{}, context.Cause(ctx)
	}
	if err = <-ended; err == nil {
		err = errors.New("it exited")
	}
	return wire.Catalog{}, fmt.Errorf("%w %s", err, plain.Brief(stderr.String(), maxStderr))
}
