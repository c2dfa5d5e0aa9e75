package serve

import (
	"context"
	"net"
	"time"

	"github.com/cenkalti/backoff/v4"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Relay keeps a listener on an SSH host for as long as the server runs. Only
// the first dial may ask questions, and only its refusal is an error.
func (s *Server) Relay(ctx context.Context, relay *hosts.Host, port uint16, dialog hosts.Dialog) error {
	listener, err := relay.ListenAsRelay(ctx, dialog, port)
	if err != nil && (wire.CodeOf(err) != wire.CodeHostUnreachable || ctx.Err() != nil) {
		return err
	}
	s.tasks.Go(func() { s.keepRelay(relay, port, listener, err) })
	return nil
}

func (s *Server) keepRelay(relay *hosts.Host, port uint16, listener net.Listener, err error) {
	retry := backoff.NewExponentialBackOff(backoff.WithInitialInterval(firstRetryDelay), backoff.WithMaxInterval(maxRetryDelay), backoff.WithMaxElapsedTime(0))
	for logged := false; ; listener, err = relay.ListenAsRelay(s.ctx, hosts.Dialog{}, port) {
		if err == nil {
			s.log.Info("listening on the relay", "address", listener.Addr())
			began := time.Now()
			if s.accept(listener); time.Since(began) > stableRelayAge {
				retry.Reset()
			}
		}
		if s.ctx.Err() != nil {
			return
		}
		pause := retry.NextBackOff()
		switch {
		case err == nil:
			s.log.Warn("lost the relay; dialling again")
		case wire.CodeOf(err) != wire.CodeHostUnreachable:
			pause = refusedRetryDelay
			s.log.Error("the relay refuses", "error", err, "retry", pause)
		case !logged:
			s.log.Warn("cannot reach the relay; trying until it answers", "error", err)
		}
		logged = err != nil
		select {
		case <-time.After(pause):
		case <-s.ctx.Done():
			return
		}
	}
}
