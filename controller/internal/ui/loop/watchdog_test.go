//go:build unix

package loop

import (
	"context"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"
)

// slowModel draws nothing more after an x, until release is closed.
type slowModel struct {
	keys    string
	release chan struct{}
}

func (m *slowModel) Init() tea.Cmd { return nil }

func (m *slowModel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if press, is := msg.(tea.KeyPressMsg); is {
		m.keys += press.Text
	}
	return m, nil
}

func (m *slowModel) View() tea.View {
	if strings.Contains(m.keys, "x") {
		<-m.release
	}
	view := tea.NewView("ready\n" + m.keys)
	view.AltScreen = true
	return view
}

func TestHungViewQuitsAndRestoresTheTerminal(t *testing.T) {
	for name, quit := range map[string]string{"q": "q", "Ctrl-C": "\x03", "SIGTERM": "", "before the first frame": "q"} {
		t.Run(name, func(t *testing.T) {
			if quit != "" {
				t.Parallel() // The signal would reach every loop.
			}
			keyboard, tty, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer keyboard.Close()
			defer tty.Close()
			_ = pty.Setsize(tty, &pty.Winsize{Rows: 10, Cols: 60})
			before, _ := term.GetState(int(tty.Fd()))
			_ = keyboard.SetReadDeadline(time.Now().Add(time.Minute))
			await := func(text string) {
				t.Helper()
				var shown []byte
				for b := make([]byte, 1); !strings.HasSuffix(string(shown), text); shown = append(shown, b[0]) {
					if _, err := keyboard.Read(b); err != nil {
						t.Fatalf("waiting for %q: %v, after %q", text, err, shown)
					}
				}
			}
			m := &slowModel{release: make(chan struct{})}
			defer close(m.release)
			l := New(context.WithoutCancel(t.Context()))
			defer l.Close()
			early := name == "before the first frame"
			if early && l.Prepare(func() { <-m.release }) {
				t.Fatal("a preparation that hangs has ended")
			}
			ended := make(chan error)
			go func() { ended <- l.Run(m, tea.WithInput(tty), tea.WithOutput(tty)) }()
			if !early {
				await("ready")
				_, _ = io.WriteString(keyboard, "x")
			}
			await("quits.")
			if _, _ = io.WriteString(keyboard, quit); quit == "" {
				_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
			}
			if !early {
				await(ansi.ResetModeAltScreenSaveCursor)
			}
			err = <-ended
			if after, _ := term.GetState(int(tty.Fd())); !errors.Is(err, ErrStuck) || !l.Stuck() || !reflect.DeepEqual(before, after) {
				t.Errorf("got %v, and the terminal went from %v to %v", err, before, after)
			}
		})
	}
}

func TestSlowViewLosesNoKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &slowModel{release: make(chan struct{})}
		w := &New(t.Context()).watchdog
		w.model = m
		press := func(r rune) tea.Cmd {
			_, cmd := w.Update(tea.KeyPressMsg{Code: r, Text: string(r)})
			return cmd
		}
		resume, quit := press('x'), press('q')
		press('u')
		if _, cmd := w.Update(quit()); cmd != nil || !strings.Contains(w.View().Content, busyNotice) {
			t.Fatalf("a q inside a word quit, or the view does not say that it is busy: %q", w.View().Content)
		}
		quit = press('q')
		close(m.release)
		w.Update(resume())
		if _, cmd := w.Update(quit()); cmd != nil || w.View().Content != "ready\nxquq" {
			t.Errorf("a view that came back quit, or lost keys: %q", w.View().Content)
		}
	})
}
