package windows

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

var self, programs string

func TestMain(m *testing.M) {
	if hosts.Askpass() {
		return
	}
	self, _ = os.Executable()
	if err := play(m, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// play runs the tests, or is one of the programs that they need.
func play(m *testing.M, args []string) (err error) {
	switch args = append(args, ""); {
	case args[0] == "stay":
		time.Sleep(time.Hour)
		return nil
	case args[0] == "connect":
		conn, err := net.Dial("tcp", args[1])
		if err != nil {
			return err
		}
		go func() { _, _ = io.Copy(conn, os.Stdin) }()
		_, err = io.Copy(os.Stdout, conn)
		return err
	case args[0] == "ask":
		answer, err := exec.Command(os.Getenv("SSH_ASKPASS"), `Passphrase for "C:\é\key": `).Output()
		return fmt.Errorf("was told %q, %v", answer, err) //nolint:errorlint // It is only printed.
	case args[0] == "show":
		return fmt.Errorf("was given %.10q", args[1:min(5, len(args))])
	case os.Getenv(serveVariable) != "":
		return serveForLinux(strings.Cut(os.Getenv(serveVariable), ";"))
	}
	if programs = os.Getenv(programsVariable); programs == "" {
		if programs, err = os.MkdirTemp("", "orca-programs"); err != nil {
			return err
		}
		defer os.RemoveAll(programs)
		if err := buildPrograms(programs); err != nil {
			return err
		}
	}
	if m.Run() != 0 {
		return fmt.Errorf("the tests failed")
	}
	return nil
}

func serveForLinux(keyFile, address string, _ bool) error {
	text, err := os.ReadFile(keyFile)
	if err != nil {
		return err
	}
	key, err := ssh.ParsePrivateKey(text)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err == nil {
		(&sshd{home: os.Getenv("USERPROFILE"), env: os.Environ(), key: key}).serve(listener)
	}
	return err
}

// profile makes a user's folder, and an environment with nothing of the caller's but where Windows is.
func profile(t *testing.T) (home string, env []string) {
	home, err := os.MkdirTemp("", "orca é (x) ") //nolint:usetesting // Programs in it may run a moment longer than the test.
	check(t, err)
	t.Cleanup(func() {
		await(t, "every program in the profile to end", func() (bool, any) {
			err := os.RemoveAll(home)
			return err == nil, err
		})
	})
	// The PATH is without Windows' own ssh, which would not follow USERPROFILE.
	system := os.Getenv("SystemRoot")
	env = []string{"SystemRoot=" + system, "Path=" + system + `\System32`, "USERPROFILE=" + home, "USERNAME=dev", "TMP=" + home, "ProgramData=" + home}
	for _, pair := range os.Environ() {
		if strings.HasPrefix(environ.Name(pair), "WINE") {
			env = append(env, pair)
		}
	}
	return home, env
}

// desk is a Windows user, who knows the Windows machine winbox.
type desk struct {
	*laptop.Laptop
	t      *testing.T
	key    ed25519.PrivateKey
	server *sshd
}

// newDesk adds the lines to winbox's entry in the SSH config.
func newDesk(t *testing.T, lines ...string) *desk {
	t.Parallel()
	d := &desk{t: t, server: new(sshd), Laptop: &laptop.Laptop{Program: filepath.Join(programs, "old.exe")}}
	d.server.home, d.server.env = profile(t)
	d.Home, d.Env = profile(t)
	_, d.key, _ = ed25519.GenerateKey(nil)
	d.server.key = must(ssh.NewSignerFromKey(d.key))(t)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	go d.server.serve(listener)
	t.Cleanup(func() {
		d.server.heal()
		for _, s := range must(d.JSON("", "ps"))(t).Result.Sessions {
			if s.Verdict == wire.Live {
				d.must("stop", s.ID)
			}
		}
		d.must("shutdown")
		d.server.cut()
		listener.Close()
	})
	// The last line keeps the test from the user's own ssh-agent.
	lines = append([]string{"Host winbox", "HostName 127.0.0.1", fmt.Sprint("Port ", listener.Addr().(*net.TCPAddr).Port), "StrictHostKeyChecking yes"}, lines...)
	d.write(`.ssh\config`, strings.Join(append(lines, "IdentityAgent none"), "\r\n"))
	d.write(`.ssh\known_hosts`, knownhosts.Line([]string{listener.Addr().String()}, d.server.key.PublicKey())+"\r\n")
	d.write(`.ssh\id_ed25519`, string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(d.key, ""))(t))))
	return d
}

func (d *desk) write(name, content string) string {
	path := filepath.Join(d.Home, name)
	check(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(d.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (d *desk) must(args ...string) laptop.Result {
	d.t.Helper()
	return must(d.Must(args...))(d.t)
}

// refusal runs a command that has to fail with the code, and gives its message.
func (d *desk) refusal(code wire.Code, args ...string) string {
	d.t.Helper()
	outcome := must(d.JSON("", args...))(d.t)
	want(d.t, "the code of "+outcome.Stdout, outcome.Error.Code, code)
	return outcome.Error.Message
}

// startIdle starts a session that does nothing.
func (d *desk) startIdle(host string) wire.Session {
	d.t.Helper()
	return d.must("run", host, "--", self, "stay").Session
}

func (d *desk) awaitVerdict(before wire.Session, verdict wire.Verdict) {
	d.t.Helper()
	awaitVerdict(d.t, d.Laptop, before, verdict)
}

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}
