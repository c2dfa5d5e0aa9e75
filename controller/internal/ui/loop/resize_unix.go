//go:build unix

package loop

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"
)

// handover is how long resizes are also heard here, once the program takes messages.
const handover = time.Second

// catchEarlyResizes must come before the program runs. Bubble Tea reads the size first and
// listens for changes later, so a window that is resized as it opens would stay garbled.
func (l *Loop) catchEarlyResizes() {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	l.Go(func() {
		defer signal.Stop(resized)
		l.Tell(func() {})
		for over := time.After(handover); ; {
			select {
			case <-resized:
				// Not tea.RequestWindowSize, which races with Bubble Tea's own handler of the signal.
				if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
					l.program.Send(tea.WindowSizeMsg{Width: width, Height: height})
				}
			case <-over:
				return
			case <-l.ctx.Done():
				return
			}
		}
	})
}
