package sshdial

import (
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
)

// responds reports whether the server answers a keepalive, or sends anything else, within timeout.
// On a busy link the answer waits behind other bytes. It is false too once ctx has ended.
func (c *Client) responds(ctx context.Context, timeout time.Duration) bool {
	reads := c.raw.reads.Load()
	answer := make(chan error, 1)
	go func() {
		_, _, err := c.SSH.SendRequest("keepalive@openssh.com", true, nil)
		answer <- err
	}()
	for deadline, look := time.After(timeout), time.Tick(keepaliveInterval); ; {
		select {
		case err := <-answer:
			return err == nil
		case <-look:
			if c.raw.reads.Load() > reads {
				return true
			}
		case <-deadline:
			return c.raw.reads.Load() > reads
		case <-ctx.Done():
			return false
		}
	}
}

// CloseIfSilent reports whether the server responds, and closes the connection if it does not respond in time.
func (c *Client) CloseIfSilent(ctx context.Context) (alive bool) {
	if alive = c.responds(ctx, attempt.KeepaliveTimeout); !alive && ctx.Err() == nil {
		c.Close()
	}
	return alive
}

// Watch tests the server after each interval until ctx ends. If it does not respond within timeout, watch calls silent and returns.
func (c *Client) Watch(ctx context.Context, interval, timeout time.Duration, silent func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if !c.responds(ctx, timeout) {
			if ctx.Err() == nil {
				silent()
			}
			return
		}
	}
}
