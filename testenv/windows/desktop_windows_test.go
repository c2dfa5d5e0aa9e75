package windows

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh/agent"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/cmdtext"
	"orca-ctl.invalid/orca-ctl/internal/endpoint"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestProxyCommandAndAnAgentAtANamedPipe(t *testing.T) {
	pipe := must(endpoint.ListenPipe())(t)
	t.Cleanup(func() { pipe.Close() })
	d := newDesk(t, `ProxyCommand "`+self+`" connect %h:%p`, "IdentityAgent "+filepath.ToSlash(pipe.Addr().String()), "ForwardAgent yes")
	keys := agent.NewKeyring()
	check(t, keys.Add(agent.AddedKey{PrivateKey: d.key}))
	check(t, os.Remove(filepath.Join(d.Home, `.ssh\id_ed25519`)))
	go func() {
		for conn, err := pipe.Accept(); err == nil; conn, err = pipe.Accept() {
			go func() {
				defer conn.Close()
				_ = agent.ServeAgent(keys, conn)
			}()
		}
	}()
	d.awaitVerdict(d.startIdle("winbox"), wire.Live)
	var forwarded int
	d.server.locked(func() { forwarded = d.server.agentKeys })
	want(t, "the keys that the host can use", forwarded, 1)
}

func TestAProgramsQuestionReachesTheUser(t *testing.T) {
	d := newDesk(t, `ProxyCommand "`+self+`" ask %h`)
	host := must(hosts.Resolve(t.Context(), "winbox", hosts.Origin{Env: d.Env}, hosts.Settings{}))(t)
	_, err := host.Connect(t.Context(), hosts.Dialog{Ask: func(_ context.Context, q hosts.Question) (string, error) { return "to " + q.Text, nil }})
	wantText(t, fmt.Sprint(err), `was told "to Passphrase for \"C:\\é\\key\": \n"`)
}

func TestAHostsCommandGetsItsArgumentsWhole(t *testing.T) {
	d := newDesk(t)
	d.must("host", "add", "box", "--command", `"`+self+`" show "a & b"`)
	wantText(t, d.refusal(wire.CodeHostUnreachable, "run", "box", "--", "true"), `was given ["a & b" "sh" "-c" ": || rem ;"]`)
}

func TestPathsWithDriveLettersAndSpaces(t *testing.T) {
	d := newDesk(t)
	config := filepath.Join(d.Home, "my ssh config")
	check(t, os.Rename(filepath.Join(d.Home, `.ssh\config`), config))
	there := filepath.Join(d.server.home, "a b.txt")
	d.must("-F", config, "cp", d.write(`my files\a b.txt`, "one\r\n\x00two"), "winbox:")
	want(t, "the file on the host", string(must(os.ReadFile(there))(t)), "one\r\n\x00two")
	d.must("cp", "winbox:"+there, d.Home)
	want(t, "the file brought back", string(must(os.ReadFile(filepath.Join(d.Home, "a b.txt")))(t)), "one\r\n\x00two")
	wantText(t, d.refusal(wire.CodeUsage, "cp", there, "y"), "exactly one side")
}

func TestAnEditorIsNamedAsWindowsUsersNameOne(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Program Files")
	code, file := filepath.Join(dir, "code.cmd"), `C:\a b\draft.md`
	check(t, os.Mkdir(dir, 0o700))
	check(t, os.WriteFile(code, nil, 0o700))
	for text, wanted := range map[string][]string{
		"code --wait":           {code, "--wait", file},
		code:                    {code, file},
		`"` + code + `" "a b" `: {code, "a b", file},
	} {
		want(t, text, fmt.Sprintf("%q", cmdtext.Argv(text, []string{"Path=" + dir}, file)), fmt.Sprintf("%q", wanted))
	}
}
