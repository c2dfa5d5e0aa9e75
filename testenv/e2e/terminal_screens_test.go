//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/screen/screentest"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
)

// script starts a terminal session that runs a shell script in a UTF-8 locale.
func (u *user) script(name, script string) {
	u.t.Helper()
	u.ok("run", "gpu1", "--name", name, "--env", "LANG=C.UTF-8", "--", "sh", "-c", script)
}

// attachBeforeStart starts a program only once a viewer is attached, which so gets the program's own bytes from the first.
func (u *user) attachBeforeStart(name, program string) *tmux.Terminal {
	u.t.Helper()
	u.script(name, `printf 'start?'; read key; printf '\033[A\033[K'; exec `+program)
	term := u.terminal("attach", name)
	term.Wait("start?")
	term.Keys("Enter")
	return term
}

// wantSameScreen waits until two terminals agree in text and colours.
func wantSameScreen(judge, term *tmux.Terminal, flags ...tmux.Flag) {
	flags = append(flags, tmux.Escapes)
	term.WaitUntil("the screen to be\n"+judge.Screen(flags...), func(screen string) bool {
		return screentest.SpelledOut(screen) == screentest.SpelledOut(judge.Screen(flags...))
	}, flags...)
}

func detach(t *testing.T, term *tmux.Terminal) {
	t.Helper()
	term.Keys("C-]")
	want(t, "the exit code of a detach", term.WaitExit(), 0)
}

func TestTerminalShowsEditorAndPagerAsSSHDoes(t *testing.T) {
	w := bareWorld(t)
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "int f%d(void) {\treturn \"日本語 e\u0301\"; } /* %s*/\n", i, strings.Repeat("long ", i%30))
	}
	check(t, os.WriteFile(filepath.Join(w.host.HomeOnDisk, "a.c"), []byte(text.String()), 0o644))
	for name, steps := range map[string][3]string{
		"vim":  {"vim -n -u NONE -N -i NONE -c 'syntax on' -c 'set hls nu cul' a.c", "/f90\r:vsplit\rVjj", "\x04\x17l\x15"},
		"less": {"less -N a.c", "/f90\r", " kkk"},
	} {
		direct := tmux.Start(t, tmux.Options{Argv: []string{"ssh", "-F", w.host.Config, "-t", "gpu1", "TERM=xterm-256color LANG=C.UTF-8 " + steps[0]}, Env: w.Env})
		first := w.attachBeforeStart(name, "env TERM=xterm-256color "+steps[0])
		direct.Wait("f1(void)")
		first.Wait("f1(void)")
		direct.Type(steps[1])
		first.Type(steps[1])
		direct.Wait("f91(void)")
		wantSameScreen(direct, first)
		detach(t, first)

		again := w.terminal("attach", name)
		wantSameScreen(direct, again)
		before := direct.Screen()
		direct.Type(steps[2])
		again.Type(steps[2])
		direct.WaitUntil("a change", func(screen string) bool { return screen != before })
		wantSameScreen(direct, again)
	}
}

func TestTerminalRestoresTop(t *testing.T) {
	w := bareWorld(t)
	attachBeforeStart := w.attachBeforeStart("top", "top -d 1000")
	attachBeforeStart.Wait("COMMAND")
	attachBeforeStart.Type("z")
	attachBeforeStart.Wait("\x1b[31m", tmux.Escapes)
	late := w.terminal("attach", "top")
	wantSameScreen(attachBeforeStart, late)
	late.Type("h")
	attachBeforeStart.Wait("Help for Interactive Commands")
	wantSameScreen(attachBeforeStart, late)
}

func TestTerminalRestoresProviderInterfaces(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.api.On("greet", modelapi.Text(strings.Repeat("Hello **there**, `日本語`.\n\n", 25)+"That is all."))
		attachBeforeStart := w.attachBeforeStart(provider, "sh -lc "+provider)
		attachBeforeStart.Wait(map[string]string{"claude": "❯", "codex": "›"}[provider])
		say := func(term *tmux.Terminal, prompt, reply string) {
			term.Type(prompt)
			term.Wait(prompt)
			term.Keys("Enter")
			attachBeforeStart.Wait(reply)
		}
		say(attachBeforeStart, "greet", "That is all.")

		first := w.terminal("attach", provider)
		wantSameScreen(attachBeforeStart, first, tmux.Scrollback)
		detach(t, first)
		again := w.terminal("attach", provider)
		again.Wait("That is all.")
		say(again, "once more", modelapi.Echo("once more"))
		wantSameScreen(attachBeforeStart, again, tmux.Scrollback)
	})
}
