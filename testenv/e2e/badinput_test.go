//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/yamux"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestBadInputNamesCauseAndRemedy(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude")
	check(t, os.WriteFile(filepath.Join(w.Home, "text.png"), []byte("no picture"), 0o600))
	check(t, os.WriteFile(filepath.Join(w.Home, "huge.png"), append(smallPNG(t), make([]byte, wire.MaxImage)...), 0o600))
	for _, bad := range []struct {
		args    string
		exit    int
		code    wire.Code
		message string
	}{
		{"frobnicate", 2, wire.CodeUsage, "--help"},
		{"run", 2, wire.CodeUsage, "name one host"},
		{"run|gpu1|--terminal|--structured", 2, wire.CodeUsage, "--help"},
		{"run|gpu1|--attach", 2, wire.CodeUsage, "needs a terminal"},
		{"run|gpu1|--cwd|nowhere", 1, wire.CodeFolderNotFound, "nowhere|create it"},
		{"run|gpu1|--cwd|standin", 1, wire.CodeFolderNotFound, "standin|name another"},
		{"run|gpu1|--name|claude", 1, wire.CodeNameInUse, "choose another"},
		{"run|gpu1|--name|a/b", 2, wire.CodeUsage, "slash"},
		{"run|gpu1|--name|" + strings.Repeat("n", wire.MaxName+1), 1, wire.CodeTooLarge, "at most 64"},
		{"run|gpu1|--prompt|", 2, wire.CodeUsage, "empty"},
		{"run|gpu1|--permissions|all", 2, wire.CodeUsage, "ask, edits, plan or full"},
		{"run|gpu1|--env|UNSET", 1, wire.CodeEnvMissing, "export it"},
		{"run|gpu1|--|no-such-program", 1, wire.CodeStartFailed, "no-such-program|full path"},
		{"send|claude| \n", 2, wire.CodeUsage, "empty"},
		{"send|claude|caf\xe9", 2, wire.CodeUsage, "UTF-8"},
		{"send|nobody|hello", 1, wire.CodeSessionNotFound, "ps --all"},
		{"send|" + session.ID[:1] + "|hello", 1, wire.CodeSessionNotFound, "ps --all"},
		{"send|claude|look|--image|missing.png", 1, wire.CodeBadImage, "missing.png"},
		{"send|claude|look|--image|text.png", 1, wire.CodeBadImage, "text.png"},
		{"send|claude|look|--image|huge.png", 1, wire.CodeTooLarge, "huge.png|10 MiB"},
		{"approve|claude", 1, wire.CodeRequestNotFound, "not waiting"},
		{"queue|rm|claude|nothing", 1, wire.CodePromptNotFound, "nothing"},
		{"resume|claude", 1, wire.CodeSessionLive, "stop it first"},
		{"rm|claude", 1, wire.CodeSessionLive, "orca-ctl stop"},
		{"wait|claude|--for|ever", 2, wire.CodeUsage, "idle, input, hold or exit"},
		{"wait|claude|--for|exit|--timeout|50ms", 4, wire.CodeTimeout, "goes on"},
	} {
		outcome := must(w.JSON("", strings.Split(bad.args, "|")...))(t)
		said := outcome.Exit == bad.exit && outcome.Error.Code == bad.code
		for part := range strings.SplitSeq(bad.message, "|") {
			said = said && strings.Contains(outcome.Error.Message, part)
		}
		if !said {
			t.Errorf("want %+v, got exit %d: %s", bad, outcome.Exit, outcome.Stdout)
		}
	}
	want(t, "an oversized prompt", must(w.JSON(strings.Repeat("x", wire.MaxPrompt+1), "send", "claude", "-"))(t).Error.Code, wire.CodeTooLarge)
	w.configure("# mine\nchat_view = false\n")
	w.refused(1, wire.CodeBadConfig, []string{"ps"}, "config.toml:2", "chat_view")
	w.configure(standInConfig)

	want(t, "sessions", len(w.ok("ps", "--all").Sessions), 1)
	w.wantLive(session)
	w.talk("claude", "unharmed")
	want(t, "what arrived", w.host.Run(t, "cat heard"), "unharmed")
	want(t, "the host's files that others may use", w.host.Run(t, "find .local/state/orca-ctl ! -type l -perm /077"), "")
	want(t, "the laptop's files that others may use", string(must(exec.Command("find", w.State, "!", "-type", "l", "-perm", "/077").Output())(t)), "")
}

func TestHostThatCannotBeTrustedOrEnteredIsRefused(t *testing.T) {
	w := bareWorld(t)
	w.endsLockedOut = true
	// An empty label makes a name that no resolver is asked about.
	w.refused(3, wire.CodeHostUnknown, []string{"attach", "no..such.invalid"}, "no..such.invalid")

	stranger := sshhost.Start(t, sshhost.Options{Kind: sshhost.Embedded})
	u := newUser(t)
	withFile := func(ours, theirs string) {
		check(t, os.WriteFile(u.SSHConfig(), []byte(strings.ReplaceAll(w.host.Stanza(), ours, theirs)), 0o600))
	}
	withFile(w.host.Key, stranger.Key)
	u.refused(1, wire.CodeAuthFailed, []string{"attach", "gpu1"}, "gpu1")
	withFile(w.host.KnownHosts, filepath.Join(u.Home, "known_hosts"))
	u.fails(1, wire.CodeHostKeyUnknown, "attach", "gpu1")

	session := w.ok("run", "gpu1", "--", "cat").Session
	w.ok("shutdown")
	check(t, w.host.ChangeHostKey())
	w.refused(1, wire.CodeHostKeyChanged, []string{"attach", "gpu1"}, "known_hosts:1", "remove that line")
	want(t, "the verdict behind a changed key", w.ps(session).Verdict, wire.Unverifiable)
}

// childPipes joins a child's standard streams.
type childPipes struct {
	io.Reader
	io.WriteCloser
}

func TestGarbledFramesHarmNeitherGatewayNorHolder(t *testing.T) {
	u := localUser(t)
	session := u.ok("run", "local", "--structured", "--name", "s").Session
	holder := strings.Split(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", session.HolderPID)))(t)), "\x00")

	gateway := exec.Command(holder[0], "serve", filepath.Join(u.State, "local"))
	gateway.Env = u.Env
	input, output := must(gateway.StdinPipe())(t), bufio.NewReader(must(gateway.StdoutPipe())(t))
	check(t, gateway.Start())
	must(output.Discard(len(wire.Marker)))(t)
	must(output.ReadString('{'))(t)
	must(output.ReadString('}'))(t) // The hello holds no other object.
	mux := must(yamux.Client(childPipes{output, input}, nil))(t)
	defer func() {
		input.Close()
		check(t, gateway.Wait())
	}()
	folder := must(os.Open(holder[2]))(t)
	defer folder.Close()

	frame := func(kind byte, payload string) string {
		return string([]byte{0, 0, 0, byte(len(payload)), kind}) + payload
	}
	for raw, code := range map[string]wire.Code{
		"\xff\xff\xff\xffC":                 wire.CodeTooLarge,
		"GET / HTTP/1.1\r\n\r\n":            wire.CodeTooLarge,
		frame('C', `{"op":`):                wire.CodeBadFrame,
		frame('C', `{"op":7}`):              wire.CodeBadFrame,
		frame('C', ""):                      wire.CodeBadFrame,
		frame('?', `{}`):                    wire.CodeBadFrame,
		frame('C', `null`):                  wire.CodeUnsupported,
		frame('C', `{"op":"levitate"}`):     wire.CodeUnsupported,
		frame('C', `{"op":"read"}`):         wire.CodeUsage,
		frame('C', `{"op":"set","id":"x"}`): wire.CodeUsage,
	} {
		// By way of the open folder, since the socket's own path may be too long to dial.
		socket := must(net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/holder.sock", folder.Fd())))(t)
		check(t, wire.NewConn(socket).Receive(wire.TypeHello, new(wire.Hello)))
		for peer, stream := range map[string]net.Conn{"holder": socket, "gateway": must(mux.Open())(t)} {
			must(io.WriteString(stream, raw))(t)
			if err := wire.NewConn(stream).Receive(wire.TypeReply, new(wire.Reply)); wire.CodeOf(err) != code {
				t.Errorf("the %s answered %q with %v, want %s", peer, raw, err, code)
			}
			stream.Close()
		}
	}
	u.talk("s", "unharmed")
	want(t, "the holder", u.ps(session).HolderPID, session.HolderPID)
}
