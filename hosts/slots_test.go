//go:build unix

package hosts

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/hosts/internal/slots"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const defaultStartups = "MaxStartups 10:30:100"

func TestSilentHostsHoldUpNoOther(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.configure("Host silent*", "ProxyCommand sleep 600", "Host node", "ProxyCommand busybox nc %h %p", "Host silent*", "HostName %h.invalid", anyName(h))
	ctx, cancel := context.WithCancel(t.Context())
	var dialling, ended sync.WaitGroup
	defer ended.Wait()
	defer cancel()
	for i := range 2 * slots.Processors().Size {
		dialling.Add(1)
		started := sync.OnceFunc(dialling.Done)
		ended.Go(func() {
			defer started()
			if _, err := u.open(ctx, fmt.Sprint("silent", i), Dialog{Progress: func(string) { started() }}); !errors.Is(err, context.Canceled) {
				t.Errorf("a silent dial ended before the living host's: %v", err)
			}
		})
	}
	dialling.Wait()
	u.connect("node")
}

// BenchmarkFleet connects to 200 hosts at once, beside as many runs of `ssh HOST true`.
func BenchmarkFleet(b *testing.B) {
	const size = 200
	var names, stanzas []string
	for range size {
		h := sshhost.Start(b, sshhost.Options{Kind: sshhost.Namespace, SSHDConfig: []string{defaultStartups}})
		names, stanzas = append(names, h.Name), append(stanzas, h.Stanza())
	}
	u := newUser(b, stanzas...)
	each := func(do func(name string)) {
		var all sync.WaitGroup
		for _, name := range names {
			all.Go(func() { do(name) })
		}
		all.Wait()
	}
	inUse := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}
	before := inUse()
	u.connectMany(size, func(i int) string { return names[i] })
	perHost := (inUse() - before) / size // The relays' memory is in it, too.
	for name, do := range map[string]func(string) error{
		"ssh": func(name string) error {
			return u.origin.shell().Command(b.Context(), "ssh", "-F", u.origin.SSHConfig, name, "true").Run()
		},
		"resolve": func(name string) error {
			_, err := Resolve(b.Context(), name, u.origin, Settings{})
			return err
		},
		"cold": func(name string) error {
			g, err := u.try(name)
			if err == nil {
				g.Close()
			}
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				each(func(name string) {
					if err := do(name); err != nil {
						b.Error(err)
					}
				})
			}
			if name == "cold" {
				b.ReportMetric(perHost/1e3, "kB/host")
			}
		})
	}
}
