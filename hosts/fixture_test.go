//go:build unix

package hosts

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/hosts/internal/agents"
	"orca-ctl.invalid/orca-ctl/hosts/internal/agents/pack"
	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMain(m *testing.M) {
	if !Askpass() {
		os.Exit(m.Run())
	}
}

const defaultState = "/home/dev/.local/state/orca-ctl"

// echoAgent says how it was started, then echoes. What follows the script only gives it bulk.
const echoAgent = `#!/bin/sh
printf '\n\000orca-agent\000\n%s\t%s\t%s\t%s\n' "$0" "$2" "$(umask)" "$GREETING"
exec cat
`

// user is someone with a fresh home and an SSH config of their own.
type user struct {
	t        testing.TB
	home     string
	origin   Origin
	settings Settings
	agents   agents.Set // nil for the real ones

	mu      sync.Mutex
	answers []string // nil when nobody is there
	asked   []Question
	steps   []string
}

func newUser(t testing.TB, config ...string) *user {
	u := &user{t: t, home: t.TempDir()}
	u.origin = Origin{
		SSHConfig: u.write(".ssh/config", strings.Join(config, "\n")+"\n"),
		Env:       []string{"HOME=" + u.home, "PATH=/usr/bin:/bin"},
		Dir:       u.home, Local: filepath.Join(u.home, "local"), Cache: filepath.Join(u.home, "cache"),
	}
	u.bundleAgent(deploy.LocalPlatform, echoAgent, 100<<10)
	return u
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) write(name, content string) string {
	path := filepath.Join(u.home, name)
	u.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
	return path
}

func (u *user) read(path string) string {
	content, err := os.ReadFile(path)
	u.must(err)
	return string(content)
}

func (u *user) configure(lines ...string) { u.write(".ssh/config", strings.Join(lines, "\n")+"\n") }

// bundleAgent gives the user's orca-ctl one new agent.
func (u *user) bundleAgent(platform, script string, bulk int) {
	noise := make([]byte, bulk)
	_, _ = rand.Read(noise)
	dir := u.t.TempDir()
	_, err := pack.Write(dir, platform, append([]byte(script+strings.Repeat("#\n", 200)), noise...))
	u.must(err)
	u.agents = agents.Packed(os.DirFS(dir))
}

func (u *user) run(program string, args ...string) string {
	u.t.Helper()
	cmd := exec.Command(need.Program(u.t, program), args...)
	cmd.Env, cmd.Dir = u.origin.Env, u.home
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v: %s", cmd, err, out)
	}
	return string(out)
}

// background starts a program that runs until the test ends, and returns once it prints.
func (u *user) background(program string, args ...string) {
	cmd := exec.CommandContext(u.t.Context(), need.Program(u.t, program), args...)
	cmd.Env = u.origin.Env
	_, err := cmd.StdinPipe()
	u.must(err)
	out, err := cmd.StdoutPipe()
	u.must(errors.Join(err, cmd.Start()))
	u.t.Cleanup(func() { _ = cmd.Wait() })
	_, err = bufio.NewReader(out).ReadString('\n')
	u.must(err)
}

func (u *user) newKey(name string, args ...string) (path string) {
	u.run("ssh-keygen", append([]string{"-q", "-t", "ed25519", "-N", "", "-f", name}, args...)...)
	return filepath.Join(u.home, name)
}

func (u *user) willAnswer(answers ...string) { u.answers, u.asked = answers, nil }

func (u *user) dialog() Dialog {
	d := Dialog{Progress: func(step string) {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.steps = append(u.steps, step)
	}}
	if u.answers != nil {
		d.Ask = func(_ context.Context, q Question) (string, error) {
			u.mu.Lock()
			defer u.mu.Unlock()
			if u.asked = append(u.asked, q); len(u.asked) > len(u.answers) {
				u.t.Errorf("one question too many: %q", q.Text)
				return "", io.EOF
			}
			return u.answers[len(u.asked)-1], nil
		}
	}
	return d
}

func (u *user) wantAsked(secret bool, texts ...string) {
	u.t.Helper()
	if len(u.asked) != len(texts) {
		u.t.Fatalf("asked %v, want %q", u.asked, texts)
	}
	for i, q := range u.asked {
		if !strings.Contains(q.Text, texts[i]) || q.Secret != secret {
			u.t.Errorf("asked %+v, want %q with secret=%v", q, texts[i], secret)
		}
	}
}

// uploaded reports whether an agent was uploaded since the last call.
func (u *user) uploaded() bool {
	steps := strings.Join(u.steps, "\n")
	u.steps = nil
	return strings.Contains(steps, "uploading agent 100%")
}

func (u *user) open(ctx context.Context, name string, d Dialog) (io.ReadWriteCloser, error) {
	h, err := Resolve(ctx, name, u.origin, u.settings)
	if err != nil {
		return nil, err
	}
	if u.agents != nil {
		h.deployer.Agents = u.agents
	}
	return h.Connect(ctx, d)
}

// gateway is a running echoAgent.
type gateway struct {
	io.ReadWriteCloser
	program, state, umask, greeting string
}

func (u *user) try(name string) (*gateway, error) {
	ctx, cancel := context.WithCancel(u.t.Context())
	link, err := u.open(ctx, name, u.dialog())
	cancel() // The link must outlive its context.
	if err != nil {
		return nil, err
	}
	u.t.Cleanup(func() { link.Close() })
	line, err := bufio.NewReader(link).ReadString('\n')
	fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	if len(fields) != 4 {
		return nil, errors.Join(fmt.Errorf("the stream starts with %q", line), err)
	}
	g := &gateway{link, fields[0], fields[1], fields[2], fields[3]}
	return g, g.echo()
}

func (g *gateway) echo() error {
	const sent = "\x00\xff\r\n~.\x03\x04"
	got := make([]byte, len(sent))
	if _, err := io.WriteString(g, sent); err != nil {
		return err
	}
	if _, err := io.ReadFull(g, got); string(got) != sent {
		return errors.Join(fmt.Errorf("echo is %q", got), err)
	}
	return nil
}

func (u *user) connect(name string) *gateway {
	u.t.Helper()
	g, err := u.try(name)
	u.must(err)
	return g
}

func (u *user) connectMany(n int, name func(int) string) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			if _, err := u.try(name(i)); err != nil {
				u.t.Error(err)
			}
		})
	}
	all.Wait()
}

func (u *user) wantFailure(name string, code wire.Code, phrases ...string) {
	u.t.Helper()
	_, err := u.try(name)
	wantError(u.t, err, code, append(phrases, name)...)
}

func wantError(t testing.TB, err error, code wire.Code, phrases ...string) {
	t.Helper()
	if wire.CodeOf(err) != code {
		t.Fatalf("got %s (%v), want %s", wire.CodeOf(err), err, code)
	}
	t.Log(err)
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func want[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// openSSH starts a host with those sshd_config lines, and a user who can log in to it.
func openSSH(t testing.TB, sshdConfig ...string) (*sshhost.Host, *user) {
	// OpenSSH's first choice of key exchange costs more than all the rest of a login.
	return hostWith(t, sshhost.Options{Kind: sshhost.Namespace, SSHDConfig: append(sshdConfig, "KexAlgorithms curve25519-sha256")})
}

func hostWith(t testing.TB, opts sshhost.Options) (*sshhost.Host, *user) {
	need.Program(t, "ssh")
	h := sshhost.Start(t, opts)
	u := newUser(t, h.Stanza())
	u.bundleAgent("linux/"+runtime.GOARCH, echoAgent, 100<<10)
	return h, u
}

// keyless is the host's stanza without its key.
func keyless(h *sshhost.Host) string {
	return strings.NewReplacer(h.Key, "~/absent", "IdentitiesOnly yes", "").Replace(h.Stanza())
}

// eachPipe runs a test with the library, and with the system ssh.
func eachPipe(t *testing.T, test func(t *testing.T, settings Settings)) {
	t.Parallel()
	for name, system := range map[string]bool{"library": false, "system": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, Settings{SystemSSH: system})
		})
	}
}
