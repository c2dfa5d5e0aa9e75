//go:build unix

package launch

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// hooksTimeout allows for an .envrc that fills a cache first.
	hooksTimeout = 30 * time.Second
	// maxShellOutput bounds what start-up files and hooks may print.
	maxShellOutput = 8 << 20

	// reportCommand and enterCommand mean the same in sh, bash, zsh, fish and tcsh.
	reportCommand = `"$` + agentVariable + `" env`
	enterCommand  = `cd "$` + dirVariable + `"`
)

// promptHooks has, for each shell, the commands that run what it runs before a prompt.
// The user's own hook decides what to load, so direnv's refusal of an .envrc holds.
var promptHooks = map[string]string{
	// HISTFILE is cleared because a hook may write the history, and this shell has not loaded it.
	"bash": `for _hook in ${PROMPT_COMMAND+"${PROMPT_COMMAND[@]}"}; do HISTFILE= eval "$_hook"; done`,
	"zsh":  `for _hook in precmd ${precmd_functions-}; do if (( $+functions[$_hook] )); then "$_hook"; fi; done`,
	"fish": `emit fish_prompt`,
	"csh":  ``, // It reads the commands at a prompt, and so runs its hooks by itself.
}

// shell is one start of the user's shell.
type shell struct {
	// agent is this program's path.
	agent string
	path  string
	env   []string
	// dir is the folder in which to run the prompt's hooks.
	dir                string
	login, interactive bool
	// followHandOver sends the report command to the input of whichever program the start-up files exec.
	followHandOver bool
}

// answer holds the reports from one run of a shell.
type answer struct {
	// started is the state after the start-up files, and prompt the state at a prompt in the folder.
	started, prompt report
	// handedOver says that started came from a program that the start-up files ran.
	handedOver bool
	// hooksFailure, if set, is why prompt is only a copy of started.
	hooksFailure error
}

// kind names the shell as promptHooks does. It is empty for one that has no hooks that we know.
func (s shell) kind() string {
	for kind := range promptHooks {
		if strings.Contains(filepath.Base(s.path), kind) {
			return kind
		}
	}
	return ""
}

func (s shell) command(nonce string) *spawn.Cmd {
	cmd := spawn.Command(context.Background(), s.path)
	// The final exec skips the logout files, which may undo what the session needs.
	script := strings.Join([]string{"alias", reportCommand, enterCommand, promptHooks[s.kind()], "exec " + reportCommand + "\n"}, "\n")
	switch {
	case !s.interactive:
		cmd.Args = append(cmd.Args, "-c", script)
	case s.kind() == "csh":
		// With -c, tcsh sets no $prompt, by which its start-up files know an interactive shell.
		cmd.Args, cmd.Stdin = append(cmd.Args, "-i"), strings.NewReader("unset savehist; echo\n"+script)
	default:
		cmd.Args = append(cmd.Args, "-i", "-c", script)
	}
	if s.followHandOver {
		cmd.Stdin = strings.NewReader(reportCommand + "\n")
	}
	if s.login {
		// The dash makes it a login shell; tcsh takes -l only as its sole argument.
		cmd.Args[0] = "-" + filepath.Base(cmd.Path)
	}
	cmd.Env = environ.Set(s.env, agentVariable+"="+s.agent, nonceVariable+"="+nonce, dirVariable+"="+s.dir)
	cmd.Mode = spawn.Isolated
	return cmd
}

// ask runs the shell. Its start-up files must finish by the deadline, and its hooks then have hooksTimeout.
func (s shell) ask(deadline time.Time) (answer, error) {
	nonce := fmt.Sprintf("orca-%x-", rand.Uint64())
	cmd := s.command(nonce)
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return answer{}, err
	}
	if err := cmd.Start(); err != nil {
		return answer{}, err
	}
	// Reap it in the background: a shell that was handed over to may be slow to exit.
	defer func() { go func() { _ = cmd.Wait() }() }()
	kill := func() {
		_ = cmd.Kill()
		pipe.Close()
	}
	output := bufio.NewReader(io.LimitReader(pipe, maxShellOutput))
	next := func(timeout time.Duration, late error) (report, error) {
		timer := time.AfterFunc(timeout, kill)
		found, err := readReport(output, nonce)
		if !timer.Stop() {
			return found, late
		} else if err != nil {
			kill()
		}
		return found, err
	}
	var a answer
	if a.started, err = next(time.Until(deadline), errSlowStart); err != nil {
		return a, err
	}
	if a.prompt, err = next(hooksTimeout, fmt.Errorf("they did not finish within %v", hooksTimeout)); err != nil {
		a.prompt, a.hooksFailure, a.handedOver = a.started, err, s.followHandOver
	}
	return a, nil
}
