package serve

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/lockfile"
)

var errNoDevice = errors.New("the key is not a paired device's")

// links are the connections of devices, or the open requests of browsers.
type links struct {
	store Store
	log   *slog.Logger
	// most bounds one device's connections. One more cuts its oldest.
	most int
	// usePrecision is how far a device's time of last use may lag, which saves writes.
	usePrecision time.Duration
	handlers     sync.WaitGroup

	mu      sync.Mutex
	present map[string]*presence // by device id; nil once closed
}

// presence is a device that is connected.
type presence struct {
	device Device
	lock   io.Closer
	conns  []io.Closer // oldest first
}

// add registers the connection under its device until release is called.
func (l *links) add(key string, v io.Closer) (device Device, release func(), err error) {
	if device, err = l.lookUp(key); err != nil {
		return device, nil, err
	}
	if err := l.register(device, v); err != nil {
		return device, nil, err
	}
	// Check again: a revocation since the first lookup saw no presence lock, and so did not wait for this connection.
	if _, err := l.lookUp(key); err != nil {
		l.unregister(device.ID, v)
		l.handlers.Done()
		return device, nil, err
	}
	recordUse := func() {
		if time.Since(device.LastUsed) >= l.usePrecision {
			l.recordUse(device.ID)
		}
	}
	l.handlers.Go(recordUse) // The device does not wait for our disk.
	return device, func() {
		defer l.handlers.Done()
		recordUse()
		l.unregister(device.ID, v)
	}, nil
}

func (l *links) lookUp(key string) (Device, error) {
	state, err := l.store.Read()
	if err != nil {
		return Device{}, err
	}
	if at := withKey(state.Devices, key); at >= 0 {
		return state.Devices[at], nil
	}
	return Device{}, errNoDevice
}

func (l *links) register(device Device, v io.Closer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.present == nil {
		return net.ErrClosed
	}
	p := l.present[device.ID]
	if p == nil {
		lock, err := lockfile.Take(l.store.presence(device.ID))
		if err != nil {
			return err
		}
		p = &presence{device: device, lock: lock}
		l.present[device.ID] = p
	}
	p.conns = append(p.conns, v)
	for _, old := range p.conns[:max(0, len(p.conns)-l.most)] {
		old.Close()
	}
	l.handlers.Add(1)
	return nil
}

func (l *links) unregister(id string, v io.Closer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.present[id]
	if p == nil {
		return
	}
	if p.conns = slices.DeleteFunc(p.conns, func(other io.Closer) bool { return other == v }); len(p.conns) == 0 {
		p.lock.Close()
		delete(l.present, id)
	}
}

func (l *links) recordUse(ids ...string) {
	if err := l.store.recordUse(ids...); err != nil {
		l.log.Warn("cannot record a device's use", "error", err)
	}
}

// sweep disconnects revoked devices, until ctx ends.
func (l *links) sweep(ctx context.Context) {
	look, note := time.Tick(sweepEvery), time.Tick(recordUseEvery)
	for {
		select {
		case <-ctx.Done():
			return
		case <-look:
			l.disconnectRevoked()
		case <-note:
			l.mu.Lock()
			ids := slices.Collect(maps.Keys(l.present))
			l.mu.Unlock()
			if len(ids) > 0 {
				l.recordUse(ids...)
			}
		}
	}
}

func (l *links) disconnectRevoked() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.present) == 0 {
		return
	}
	state, err := l.store.Read() // If the list cannot be read, every device is disconnected.
	for _, p := range l.present {
		if withKey(state.Devices, p.device.Key) >= 0 {
			continue
		}
		if err == nil {
			l.log.Info("revoked", "device", p.device.Label())
		}
		for _, v := range p.conns {
			v.Close()
		}
	}
}

// close waits for the handlers, whose connections must have been closed.
func (l *links) close() {
	l.mu.Lock()
	for _, p := range l.present {
		p.lock.Close()
	}
	l.present = nil
	l.mu.Unlock()
	l.handlers.Wait()
}
