package ops

import (
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxParallel bounds the hosts or agents that one operation works on together.
const maxParallel = 32

// Outcome is what became of one host or agent among several.
type Outcome struct {
	Host string `json:"host"`
	Name string `json:"name,omitempty"`
	OK   bool   `json:"ok"`
	// Action says what was, or would be, done with a manifest's agent.
	Action Action      `json:"action,omitempty"`
	Error  *wire.Error `json:"error,omitempty"`
	// From is what a session that has moved has left on Host.
	From *wire.Session `json:"from,omitempty"`
	Result
}

// forEach fills in the outcomes in parallel, and reports how many are done.
func (c *Client) forEach(outcomes []Outcome, doing string, work func(i int, o *Outcome) error) {
	var group errgroup.Group
	var done atomic.Int32
	group.SetLimit(maxParallel)
	for i := range outcomes {
		group.Go(func() error {
			o := &outcomes[i]
			o.Error = wire.ErrorOf(work(i, o))
			o.OK = o.Error == nil
			c.progress(doing, fmt.Sprintf("%d of %d", done.Add(1), len(outcomes)))
			return nil
		})
	}
	_ = group.Wait()
}
