//go:build unix

package hosts

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestContainerHereAndBehindSSH(t *testing.T) {
	t.Parallel()
	box, u := hostWith(t, sshhost.Options{Kind: sshhost.Container})
	gate := sshhost.Start(t, sshhost.Options{Kind: sshhost.Embedded}) // Its commands run beside the engine.
	u.configure(gate.Stanza())
	engine, name := box.Engine()
	enter := func(flags string) string {
		return fmt.Sprintf(`PATH=/usr/sbin:/usr/bin:/bin %s exec -u dev -e "GREETING=it's me!" %s %s`, engine, flags, name)
	}
	u.settings.Command = enter("")
	u.wantFailure("box", wire.CodeBadConfig, "add -i")
	ways := []Settings{{Command: enter("-i")}, {Command: enter("-i"), Via: gate.Name}, {Command: enter("-i"), Via: gate.Name, SystemSSH: true}}
	for _, u.settings = range ways {
		u.bundleAgent(hostPlatform, echoAgent, 100<<10)
		g := u.connect("any label")
		want(t, "upload", u.uploaded(), true)
		want(t, "state folder", g.state, defaultState)
		want(t, "the variable", g.greeting, "it's me!")
		g.Close()
	}
	u.must(exec.Command("sh", "-c", engine+" stop "+name).Run())
	said, _ := exec.Command("sh", "-c", enter("-i")+" true").CombinedOutput()
	for _, u.settings = range ways {
		u.wantFailure("box", wire.CodeHostUnreachable, strings.TrimSpace(string(said)))
	}
}

func TestCommandThatBringsNoHome(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	u.settings = Settings{Command: "env -i", Via: h.Name}
	want(t, "state folder", u.connect("box").state, defaultState)
	h.RunRoot(t, "chmod 600 /etc/passwd") // As for a uid that the image does not list.
	want(t, "state folder with no account", u.connect("box").state, "/var/tmp/orca-ctl-1000/.local/state/orca-ctl")
	u.settings.Command = `sh -c 'exec script -qec "$(bash -c '\''printf "%q " "$@"'\'' - "$@")" /dev/null' -`
	u.wantFailure("box", wire.CodeBadConfig, "remove -t")
}

func TestMistakenCommands(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for command, said := range map[string]string{
		"no-such-engine exec": "no-such-engine", "true": "started no shell", "podman exec 'box": "started no shell", "a\nb": "line break",
	} {
		u.settings.Command = command
		u.wantFailure("box", wire.CodeBadConfig, said)
	}
	u.settings = Settings{Via: "gate"}
	u.wantFailure("box", wire.CodeBadConfig, "no command")

	seen := map[string]bool{}
	for _, settings := range []Settings{{}, {Command: "a hunter2"}, {Command: "b"}, {Command: "b", Via: "gate"}, {Command: "b", Via: "other"}, {Command: "b", StateDir: "s"}} {
		h, err := Resolve(t.Context(), "gate", u.origin, settings)
		u.must(err)
		want(t, h.Key()+" is taken or holds the command", seen[h.Key()] || strings.Contains(h.Key(), "hunter2"), false)
		seen[h.Key()] = true
	}
}
