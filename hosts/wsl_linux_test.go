package hosts

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/hosts/internal/distro"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/shell"
	"orca-ctl.invalid/orca-ctl/hosts/internal/wsl"
	standin "orca-ctl.invalid/orca-ctl/testenv/wsl"
	"orca-ctl.invalid/orca-ctl/wire"
)

// specialText is text made of all that some shell or command line acts on.
var specialText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	" ", "\t", "\n", "\r\n", "'", `"`, `\`, "$HOME", "$(id)", "`id`", "%PATH%", "&", "^", "!", ";", "*", "~", "’", "‘", "é", "上", "😀", "a", "--",
}), 0, 6), func(parts []string) string { return strings.Join(parts, "") })

// hold keeps a distro running for the test.
func hold(t *testing.T, windows *standin.Windows, name string) {
	cmd := windows.Command("-d", name, "--exec", "sh", "-c", "echo; exec sleep infinity")
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	_, _ = output.Read(make([]byte, 1))
}

func TestWordsReachADistroUnchangedOnEachWay(t *testing.T) {
	t.Parallel()
	windows, name := standin.Start(t, "Ubuntu", "Ünï上"), wsl.Name{Distro: "ünï上", User: "dev"}
	hold(t, windows, name.Distro)
	arrived := filepath.Join(windows.Distro(name.Distro).Home, "arrived")
	if output, err := exec.Command("mkfifo", "-m", "666", arrived).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	run := func(argv []string, input string) error {
		cmd := exec.Command(shell.Shell{Env: windows.Env}.Find(argv[0]), argv[1:]...)
		cmd.Env, cmd.Stdin = windows.Env, strings.NewReader(input)
		return cmd.Run()
	}
	rapid.Check(t, func(t *rapid.T) {
		sent := rapid.SliceOfN(specialText, 0, 4).Draw(t, "words")
		words := append([]string{"/bin/sh", "-c", `printf '%s\0' "$WSL_DISTRO_NAME" "$@" >~/arrived`, "sh"}, sent...)
		argv, input := name.Exec(words...), ""
		switch rapid.SampledFrom([]string{"arguments", "input", "WMI"}).Draw(t, "way") {
		case "input":
			argv, input = name.Piped("token", words)
		case "WMI":
			argv = wsl.ThroughWMI(argv)
		}
		// Opened for writing too, the pipe does not wait for a program that never starts.
		pipe, err := os.OpenFile(arrived, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer pipe.Close()
		if err := run(argv, input); err != nil {
			t.Fatalf("%q: %v", argv, err)
		}
		_ = pipe.SetReadDeadline(time.Now().Add(time.Minute))
		got := make([]byte, 4096)
		n, _ := pipe.Read(got)
		if wanted := strings.Join(append([]string{"Ünï上"}, sent...), "\x00") + "\x00"; string(got[:n]) != wanted {
			t.Fatalf("got %q, want %q", got[:n], wanted)
		}
	})
	// The stand-in would show a slip: after a bare -- a shell expands, and a quoted name is no distro's.
	want(t, "a word after --", windows.Run("-d", name.Distro, "--", "echo", "$HOME"), "/home/dev")
	want(t, "a quoted name is refused", windows.Command("-d", `"Ubuntu"`, "--exec", "true").Run() != nil, true)
}

func TestReportsAreFoundAmongAnyBanners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token, banner := rand.Text(), rapid.OneOf(specialText, rapid.String(), rapid.Just(strings.Repeat("long ", 2000)))
		details := rapid.SliceOfN(specialText.Filter(func(s string) bool { return !strings.Contains(s, "\n") }), 0, 3).Draw(t, "details")
		var output bytes.Buffer
		for _, detail := range details {
			output.WriteString(banner.Draw(t, "banner") + "\n" + token + " word " + detail + "\n")
		}
		stream := specialText.Draw(t, "stream")
		output.WriteString(banner.Draw(t, "banner") + wire.Marker + stream)
		p := &pipe.Process{Stdout: bufio.NewReader(&output)}
		for _, detail := range details {
			if r, err := p.Next(token); err != nil || r.Word != "word" || r.Detail != detail {
				t.Fatalf("read %q, %v for %q", r, err, detail)
			}
		}
		r, err := p.Next(token)
		if rest, _ := io.ReadAll(p.Stdout); err != nil || r.Word != pipe.ReportServing || string(rest) != stream {
			t.Fatalf("read %q, %v and then %q", r, err, rest)
		}
	})
}

func TestHangingWSLIsGivenUp(t *testing.T) {
	windows := standin.Start(t, "Ubuntu")
	defer func(limit time.Duration) { distro.Timeout = limit }(distro.Timeout)
	distro.Timeout = 50 * time.Millisecond
	defer windows.Hang()()
	origin := Origin{Env: windows.Env}
	h, err := Resolve(t.Context(), "wsl:Ubuntu", origin, Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for _, unasked := range []bool{false, true} {
		_, err = h.Connect(t.Context(), Dialog{Unasked: unasked})
		wantError(t, err, wire.CodeHostUnreachable, "for wsl.exe to answer", "wsl --shutdown")
	}
	_, err = Default(t.Context(), "wsl:", origin, Settings{}, Dialog{})
	wantError(t, err, wire.CodeHostUnreachable, "for wsl.exe to answer")
}

func TestMachineWithoutAUsableDistroSaysSo(t *testing.T) {
	t.Parallel()
	for phrase, distros := range map[string][]string{
		"keine Distributionen installiert": nil,
		"wsl --install":                    {"docker-desktop"},
		"use one of: wsl:Debian":           {"docker-desktop", "Debian"},
	} {
		_, err := Default(t.Context(), "wsl:", Origin{Env: standin.Start(t, distros...).Env}, Settings{}, Dialog{})
		wantError(t, err, wire.CodeHostUnknown, phrase)
	}
	_, err := Default(t.Context(), "wsl:", Origin{}, Settings{}, Dialog{})
	wantError(t, err, wire.CodeUnsupported, "no wsl.exe", "wsl:DISTRO@HOST")
}

func TestEachDistroUserAndMachineIsAHostOfItsOwn(t *testing.T) {
	var keys []string
	for _, name := range []string{"wsl:Ünï", "wsl:üNÏ", "wsl:Ünï@local", "wsl:Debian", "wsl:Ünï+root", "wsl:Ünï@box", "wsl:Ünï@kim@box", "box"} {
		h, err := Resolve(t.Context(), name, Origin{SSHConfig: os.DevNull, Env: []string{"USER=dev"}}, Settings{})
		if err != nil {
			t.Fatal(err)
		}
		keys = append(keys, h.Key())
	}
	want(t, "the keys of one distro's three names", len(slices.Compact(slices.Clone(keys[:3]))), 1)
	want(t, "the keys of all", len(slices.Compact(slices.Sorted(slices.Values(keys)))), len(keys)-2)
}
