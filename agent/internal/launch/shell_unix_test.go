//go:build unix

package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// TestMain lets the test program stand in for the agent's `env` command.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "env" {
		_ = PrintEnv(os.Stdout)
		return
	}
	m.Run()
}

// account is a home with start-up files, and the bare environment of a login to it.
type account struct {
	t           *testing.T
	home, agent string
	env         []string
}

func newAccount(t *testing.T, shell string, files map[string]string) *account {
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	a := &account{t: t, home: home}
	if a.agent, err = os.Executable(); err != nil {
		t.Fatal(err)
	}
	a.env = []string{"HOME=" + home, "TMUX_TMPDIR=" + home, "TERM=vt100", "PATH=" + os.Getenv("PATH"), "SHELL=" + need.Program(t, shell)}
	a.write(".bash_profile", ". ~/.bashrc")
	a.write(".local/share/fish/generated_completions/none", "") // Or fish makes them, in the background.
	for name, text := range files {
		a.write(name, text)
	}
	return a
}

func (a *account) write(name, text string) (dir string) {
	path := filepath.Join(a.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		a.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text+"\n"), 0o600); err != nil {
		a.t.Fatal(err)
	}
	return filepath.Dir(path)
}

func (a *account) allow(dir string) string {
	cmd := exec.Command(need.Program(a.t, "direnv"), "allow", dir)
	cmd.Env = a.env
	if said, err := cmd.CombinedOutput(); err != nil {
		a.t.Fatalf("%v: %s", err, said)
	}
	return dir
}

// want checks NAME=VALUE pairs, where an empty value means unset.
func (a *account) want(found login, pairs ...string) {
	a.t.Helper()
	if found.failure != nil || found.warning != "" {
		a.t.Fatalf("failed with %v, warned %q", found.failure, found.warning)
	}
	for _, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); environ.Get(found.env, name) != value {
			a.t.Errorf("%s is %q, want %q", name, environ.Get(found.env, name), value)
		}
	}
}

const fishConfig = ".config/fish/config.fish"

func TestStartUpFilesThatHandOver(t *testing.T) {
	const first = "case $- in *i*) ;; *) return;; esac\nexport FIRST=1\n"
	const fish, zsh = "status is-interactive; and set -gx SECOND 2", "export SECOND=2"
	for name, c := range map[string]struct {
		shell, second string
		files         map[string]string
		linuxOnly     bool
	}{
		"exec fish":           {"bash", "2", map[string]string{".bashrc": first + "exec fish", fishConfig: fish}, false},
		"fish, then exit":     {"bash", "2", map[string]string{".bashrc": first + "fish; exit", fishConfig: fish}, false},
		"exec zsh":            {"bash", "2", map[string]string{".bashrc": first + "exec zsh", ".zshrc": zsh}, false},
		"exec a login zsh":    {"bash", "2", map[string]string{".bashrc": first + "exec zsh -l", ".zlogin": "[[ -o interactive ]] && " + zsh}, false},
		"zsh, then fish":      {"bash", "2", map[string]string{".bashrc": first + "exec zsh", ".zshrc": "exec fish", fishConfig: fish}, false},
		"in a circle":         {"bash", "2", map[string]string{".bashrc": first + "exec zsh", ".zshrc": zsh + "; exec bash"}, false},
		"tmux by $TMUX":       {"bash", "2", map[string]string{".bashrc": first + `[ -z "$TMUX" ] && exec tmux` + "\n" + zsh}, false},
		"tmux by $TERM":       {"zsh", "2", map[string]string{".zshrc": first + `[[ $TERM = screen* ]] || { tmux new; exit; }` + "\n" + zsh}, false},
		"tmux from fish":      {"fish", "2", map[string]string{fishConfig: "set -gx FIRST 1; set -q TMUX; or exec tmux\n" + fish}, false},
		"tmux, come what may": {"bash", "", map[string]string{".bashrc": first + "exec tmux"}, true},
		"any other program":   {"zsh", "", map[string]string{".zshrc": first + "/bin/true; exec /bin/false"}, true},
	} {
		if c.linuxOnly && runtime.GOOS != "linux" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			for _, program := range []string{"fish", "zsh", "tmux"} {
				need.Program(t, program)
			}
			a := newAccount(t, c.shell, c.files)
			a.want(captureLogin(a.agent, a.env, a.home), "FIRST=1", "SECOND="+c.second, "TERM=vt100", "TMUX=", "STY=", "TERM_PROGRAM=", nonceVariable+"=")
		})
	}
}

func TestPromptHooksRunInTheSessionsFolder(t *testing.T) {
	const bash, fish = `eval "$(direnv hook bash)"`, "direnv hook fish | source"
	for name, c := range map[string]struct {
		shell string
		files map[string]string
	}{
		"bash":            {"bash", map[string]string{".bashrc": bash}},
		"bash with array": {"bash", map[string]string{".bashrc": "set -u\n" + bash + "\nPROMPT_COMMAND=(false 'printf title' _direnv_hook)"}},
		"zsh":             {"zsh", map[string]string{".zshrc": `eval "$(direnv hook zsh)"; chpwd_functions=()`}},
		"fish":            {"fish", map[string]string{fishConfig: fish}},
		"tcsh":            {"tcsh", map[string]string{".tcshrc": "eval `direnv hook tcsh`"}},
		"bash, then fish": {"bash", map[string]string{".bashrc": "exec fish", fishConfig: fish}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, c.shell, c.files)
			allowed := a.allow(a.write("it's my app/.envrc", "export PROJECT=app"))
			a.want(captureLogin(a.agent, a.env, allowed), "PROJECT=app")
			a.want(captureFolder(a.agent, a.env, allowed), "PROJECT=app")
			stranger := a.write("stranger/.envrc", "export PROJECT=stranger; touch ~/loaded")
			a.want(captureLogin(a.agent, a.env, stranger), "PROJECT=")
			if _, err := os.Stat(filepath.Join(a.home, "loaded")); err == nil {
				t.Error("an .envrc that is not allowed was run")
			}
		})
	}
}

func TestEnvrcNeedsTheUsersHook(t *testing.T) {
	a := newAccount(t, "bash", map[string]string{".bashrc": ""})
	a.want(captureLogin(a.agent, a.env, a.allow(a.write("app/.envrc", "export PROJECT=app"))), "PROJECT=")
}

func TestHooksOnCdRunAndTheHistoryIsKept(t *testing.T) {
	a := newAccount(t, "bash", map[string]string{
		".bashrc":       "cd() { builtin cd \"$@\" && export NODE=$(cat .nvmrc); }\nPROMPT_COMMAND='history -c; history -w'\numask 027; ulimit -Sn 300",
		".bash_history": "make",
	})
	found := captureLogin(a.agent, a.env, a.write("app/.nvmrc", "22"))
	a.want(found, "NODE=22")
	if history, _ := os.ReadFile(filepath.Join(a.home, ".bash_history")); string(history) != "make\n" {
		t.Errorf("the history is now %q", history)
	}
	if found.limits.Umask != 0o027 || found.limits.Resources["nofile"].Soft != 300 {
		t.Errorf("the limits are %+v", found.limits)
	}
}

func TestFailedHookIsAWarning(t *testing.T) {
	a := newAccount(t, "bash", map[string]string{".bashrc": "export FIRST=1; PROMPT_COMMAND=exit"})
	if found := captureLogin(a.agent, a.env, a.home); found.failure != nil || !slices.Contains(found.env, "FIRST=1") || !strings.Contains(found.warning, a.home) {
		t.Errorf("got %+v", found)
	}
}

func TestAnotherFolderSwapsItsEnvrcForTheCallers(t *testing.T) {
	a := newAccount(t, "bash", map[string]string{".bashrc": `PATH=/rc:$PATH; export EDITOR=rc; eval "$(direnv hook bash)"`})
	here := captureLogin(a.agent, a.env, a.allow(a.write("here/.envrc", "export HERE=1; PATH_add /here")))
	path := environ.Get(here.env, "PATH")
	there := a.allow(a.write("there/.envrc", "export THERE=1; PATH_add /there"))
	a.want(captureFolder(a.agent, environ.Set(here.env, "EDITOR=mine"), there),
		"HERE=", "THERE=1", "EDITOR=mine", "PATH="+strings.Replace(path, "/here", "/there", 1))
}

// A logout file may end the ssh-agent or the ticket that the start-up files have just got for the session.
func TestLogoutFilesAreNotRun(t *testing.T) {
	for name, file := range map[string]string{"bash": ".bash_logout", "zsh": ".zlogout", "tcsh": ".logout"} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t, name, map[string]string{file: "echo logged-out", ".bashrc": ""})
			s := shell{agent: a.agent, path: shellOf(a.env), env: a.env, dir: a.home, login: true, interactive: true}
			said, err := s.command("report-").Output()
			if err != nil || strings.Count(string(said), "\nreport-") != 2 || strings.Contains(string(said), "logged-out") {
				t.Errorf("the shell ended with %v after %.100q", err, said[max(0, len(said)-100):])
			}
		})
	}
}
