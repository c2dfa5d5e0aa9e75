package alarm

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Set calls ring, from another goroutine, once the wall clock has reached at, unless ctx ends first.
// The kernel does the waiting, through suspensions and changes to the clock.
func Set(ctx context.Context, at time.Time, ring func()) {
	timer, err := openTimer(at)
	if err != nil {
		Stepwise(ctx, at, ring) // A process that is out of files must still wake.
		return
	}
	go func() {
		defer timer.Close()
		defer context.AfterFunc(ctx, func() { timer.Close() })()
		if _, err := timer.Read(make([]byte, 8)); err == nil {
			ring()
		}
	}()
}

func openTimer(at time.Time) (*os.File, error) {
	when, err := unix.TimeToTimespec(at)
	if err != nil {
		return nil, err
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	if err := unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: when}, nil); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "alarm"), nil
}
