//go:build unix

package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestTerminalModesComeWithAttachAndGoWithIt(t *testing.T) {
	w := bareWorld(t)
	w.configure(`detach_key = "Ctrl+B"`)
	w.script("modes", `stty raw -echo; printf 'main\033[?1049h\033[?1;2004h\033[31mready'; exec cat -v`)
	for how, leave := range map[string]func(*tmux.Terminal){
		"key":   func(term *tmux.Terminal) { term.Keys("C-b") },
		"kitty": func(term *tmux.Terminal) { term.Type("\x1b[98;5u") },
		"signal": func(term *tmux.Terminal) {
			check(t, syscall.Kill(-term.PID(), syscall.SIGTERM))
		},
	} {
		term := tmux.Start(t, tmux.Options{Env: w.Env, Argv: []string{"sh", "-c", `trap : TERM; "$0" attach modes; echo back; cat >/dev/null`, w.Program}})
		term.Wait("\x1b[31mready", tmux.Escapes)
		term.Keys("Up")
		term.Paste(how)
		term.Wait("^[OA^[[200~" + how + "^[[201~")

		leave(term)
		term.Wait("\nback")
		term.Keys("Up")
		term.Paste("pasted")
		if screen := term.Wait("back\n^[[Apasted", tmux.Escapes); !strings.HasPrefix(screen, "main\n") || strings.Contains(screen, "\x1b") {
			t.Fatalf("after leaving by %s: %q", how, screen)
		}
	}
}

func TestTerminalResumesAfterADropAndOwnsUpToLostKeys(t *testing.T) {
	w := bareWorld(t)
	w.script("count", `mkfifo more; exec 3>typed; seq 100; cat more & exec cat >&3`)
	term := w.terminal("attach", "count")
	term.Wait("100")
	term.Type("101\r")
	eventually(t, "the keys to arrive", func() (bool, any) { return w.host.Run(t, "cat typed") == "101", nil })
	term.Wait("101")

	w.host.Relay.Cut()
	term.Wait("unverifiable, reconnecting")
	term.Type("lost\r")
	w.host.Run(t, "seq 102 9000 >more")
	w.host.Relay.Heal()
	term.Wait("of your typing did not reach the session")
	term.Wait("9000")
	term.Type("9001\r")
	var all []string
	for i := range 9001 {
		all = append(all, strconv.Itoa(i+1))
	}
	term.WaitUntil("each number once", func(screen string) bool { return screen == strings.Join(all, "\n") }, tmux.Scrollback)
	eventually(t, "each key to arrive once", func() (bool, any) {
		typed := w.host.Run(t, "cat typed")
		return typed == "101\n9001", typed
	})

	w.host.Relay.Silence()
	term.Type("late")
	term.Wait("typed keys may arrive late")
	detach(t, term)
	term.Wait("may not have reached the session", tmux.Scrollback)
	w.host.Relay.Cut()
}

func TestTerminalInterruptCutsAFloodShortOnASlowLink(t *testing.T) {
	w := bareWorld(t)
	// All of this flood is too little to be skipped by itself, and takes longer to arrive than any test waits.
	w.script("flood", `trap 'echo; echo interrupted' INT; echo ready; read key; seq 60000; touch flooded; read key; exec cat`)
	term := w.terminal("attach", "flood")
	term.Wait("ready")
	w.host.Relay.Delay(50 * time.Millisecond)
	w.host.Relay.Limit(10_000)
	term.Keys("Enter")
	eventually(t, "the program to be done", func() (bool, any) { return w.host.Command("test -e flooded").Run() == nil, nil })
	term.Keys("C-c")
	term.Wait("interrupted")
	term.Wait("[orca-ctl: skipped", tmux.Scrollback)
}

func TestTerminalReadOnlyViewerSeesTheEndAndItOutlastsTheProgram(t *testing.T) {
	w := bareWorld(t)
	w.script("job", `echo ready; read word; echo "got $word at $(stty size)"; exit 7`)
	writer := w.terminal("attach", "job")
	writer.Wait("ready")
	watcher := tmux.Start(t, tmux.Options{Argv: []string{w.Program, "attach", "job", "--read-only"}, Env: w.Env, Cols: 60, Rows: 10})
	watcher.Wait("ready")
	watcher.Type("no\r")
	watcher.Wait("read-only")
	writer.Type("yes\r")
	for _, term := range []*tmux.Terminal{writer, watcher} {
		term.WaitExit()
		wantText(t, "the screen", term.Screen(tmux.Scrollback), "ready\nyes\ngot yes at 30 100\n")
	}
	ended := w.wait("job", "exit")
	want(t, "the verdict", ended.Verdict, wire.Exited)
	want(t, "the exit code", *ended.ExitCode, 7)
	w.terminal("attach", "job").Wait("got yes at 30 100", tmux.Scrollback)
}
