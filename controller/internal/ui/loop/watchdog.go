package loop

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// stallTimeout is how long an update and its drawing may take before the view says that it is
// busy. A key that quits then waits as long again, in case the view comes back to handle it.
const stallTimeout = time.Second

const busyNotice = "Busy drawing. q or Ctrl-C quits."

// ErrStuck says that the user quit a view that had stopped responding.
var ErrStuck = errors.New("the view stopped responding and was closed, which stops no session; `orca-ctl logs` shows one without drawing it")

// watchdog is the model that Bubble Tea sees. It runs each step of the real one on another
// goroutine, so that if a step hangs, Bubble Tea still reads keys and signals, and can
// restore the terminal. Steps never overlap, and messages keep their order.
type watchdog struct {
	model tea.Model
	view  tea.View
	// stalled is the step that has taken too long, or nil. Until it ends, later ones wait in queue.
	stalled *step
	queue   []func() tea.Cmd
	// backpressure is full during a stall, which makes workers wait rather than fill the queue.
	backpressure chan struct{}
	// quitKey numbers the keys of a stall, so that a q that is part of a word quits nothing.
	quitKey int
}

// step is one call into the model, and the drawing that follows it. The rest is set once done is closed.
type step struct {
	done  chan struct{}
	cmd   tea.Cmd
	view  *tea.View
	panic any
}

type (
	stallEnded struct{}
	// quitDue carries the number of the key that asked, or anyKey for Ctrl-C, which no later key takes back.
	quitDue struct {
		stalled *step
		key     int
	}
)

const anyKey = -1

func (w *watchdog) Init() tea.Cmd {
	var resume tea.Cmd
	if w.stalled != nil {
		resume = w.stalled.awaitEnd
	}
	w.queue = append(w.queue, w.model.Init)
	return tea.Batch(resume, w.runQueue())
}

func (w *watchdog) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case stallEnded:
		cmd, w.stalled = w.finish(w.stalled), nil
		<-w.backpressure
	case quitDue:
		if msg.stalled == w.stalled && (msg.key == anyKey || msg.key == w.quitKey) {
			cmd = tea.Quit
		}
	default:
		if press, is := msg.(tea.KeyPressMsg); is && w.stalled != nil {
			cmd = w.pressInStall(press)
		}
		w.queue = append(w.queue, func() tea.Cmd {
			_, cmd := w.model.Update(msg)
			return cmd
		})
	}
	return w, tea.Batch(cmd, w.runQueue())
}

func (w *watchdog) pressInStall(press tea.KeyPressMsg) tea.Cmd {
	due := quitDue{w.stalled, w.quitKey}
	switch press.String() {
	case "q":
	case "ctrl+c":
		due.key = anyKey
	default:
		w.quitKey++
		return nil
	}
	return tea.Tick(stallTimeout, func(time.Time) tea.Msg { return due })
}

func (w *watchdog) View() tea.View {
	view := w.view
	if w.stalled != nil {
		view.Content = view.Content[:strings.LastIndexByte(view.Content, '\n')+1] + look.Alert(busyNotice)
	}
	return view
}

// runQueue runs the steps that wait, until one stalls.
func (w *watchdog) runQueue() tea.Cmd {
	var cmds []tea.Cmd
	for w.stalled == nil && len(w.queue) > 0 {
		update := w.queue[0]
		w.queue = w.queue[1:]
		s := w.start(func(s *step) {
			s.cmd = update()
			s.view = new(w.model.View())
		})
		if w.stalled == nil {
			cmds = append(cmds, w.finish(s))
		} else {
			cmds = append(cmds, s.awaitEnd)
		}
	}
	return tea.Batch(cmds...)
}

// start runs work, and waits until it has ended or stalled.
func (w *watchdog) start(work func(*step)) *step {
	s := &step{done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer func() {
			if cause := recover(); cause != nil {
				s.panic = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			}
		}()
		work(s)
	}()
	if !s.endsInTime() {
		w.stalled = s
		w.backpressure <- struct{}{}
	}
	return s
}

// finish takes the results of a step that has ended. Bubble Tea restores the terminal after a panic.
func (w *watchdog) finish(s *step) tea.Cmd {
	if s.panic != nil {
		panic(s.panic)
	}
	if s.view != nil {
		w.view = *s.view
	}
	return s.cmd
}

func (s *step) endsInTime() bool {
	select {
	case <-s.done:
		return true
	case <-time.After(stallTimeout):
		return false
	}
}

func (s *step) awaitEnd() tea.Msg {
	<-s.done
	return stallEnded{}
}
