package ops

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ReadTickets gives the inbox's items of ready tickets their text. It warns if a host does not answer in time.
func (c *Client) ReadTickets(ctx context.Context, items []inbox.Item, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var reading errgroup.Group
	reading.SetLimit(maxParallel)
	for i, item := range items {
		if item.Kind != wire.ItemTicket || item.Verdict == wire.Unverifiable {
			continue
		}
		reading.Go(func() error {
			_, ticket, err := c.Quiet().Site(item.Host, item.Folder).Ticket(ctx, item.ID)
			if err != nil {
				return fmt.Errorf("the text of %s on %s is left out: %w", item.ID, item.Host, err)
			}
			items[i].Ticket = &ticket
			return nil
		})
	}
	if err := reading.Wait(); err != nil {
		c.warn("%v", err)
	}
}
