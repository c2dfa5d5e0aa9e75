package proc

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"
)

// Await waits until the process is proved to have ended. It need not be a child.
func (id Identity) Await(ctx context.Context) error {
	id.awaitExitEvent(ctx)
	return id.poll(ctx)
}

// awaitExitEvent waits in kevent itself, since Go's poller cannot take a kqueue: it polls every descriptor for writing,
// which a kqueue does not support.
func (id Identity) awaitExitEvent(ctx context.Context) {
	queue, err := unix.Kqueue()
	if err != nil {
		return
	}
	defer unix.Close(queue)
	exit := unix.Kevent_t{Ident: uint64(id.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	cancel := unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD}
	// The check comes after the registration, so the event is known to be this process's.
	if _, err := unix.Kevent(queue, []unix.Kevent_t{exit, cancel}, nil, nil); err != nil || id.Gone() {
		return
	}
	triggered := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(triggered)
		_, _ = unix.Kevent(queue, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
	})
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	}
	if !stop() {
		<-triggered
	}
}
