package proc

import (
	"context"

	"golang.org/x/sys/windows"
)

// Await waits until the process is proved to have ended. It need not be a child.
func (id Identity) Await(ctx context.Context) error {
	if process, err := id.open(0); err == nil {
		defer windows.CloseHandle(process)
		awaitHandle(ctx, process)
	}
	return id.poll(ctx)
}

func awaitHandle(ctx context.Context, process windows.Handle) {
	cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return
	}
	defer windows.CloseHandle(cancelled)
	signalled := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(cancelled)
		close(signalled)
	})
	_, _ = windows.WaitForMultipleObjects([]windows.Handle{process, cancelled}, false, windows.INFINITE)
	if !stop() {
		<-signalled
	}
}
