//go:build unix

package hosts

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/hosts/internal/deploy"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestKeyIsTheDestination(t *testing.T) {
	t.Parallel()
	need.Program(t, "ssh")
	for _, path := range []string{"/usr/bin:/bin", ""} {
		u := newUser(t, "Host a b far piped\r", "  hostname=Box.invalid\r", "  User me\r", "  Port 2200\r",
			"Host far", "ProxyJump ssh://you@gate.invalid:23", "Host piped", "ProxyCommand proxy --password hunter2")
		u.origin.Env = append(u.origin.Env, "PATH="+path)
		key := func(name, state string) string {
			h, err := Resolve(t.Context(), name, u.origin, Settings{StateDir: state})
			u.must(err)
			return h.Key()
		}
		for _, name := range []string{"a", "b", "me@a", "ssh://me@box.invalid:2200"} {
			want(t, "the key of "+name, key(name, ""), "ssh:me@box.invalid:2200")
		}
		want(t, "the key of an IPv6 address", key("ssh://me@[::1]:23", ""), "ssh:me@[::1]:23")
		want(t, "the key with a state folder", key("a", "~/s/"), key("b", "s"))
		seen := map[string]bool{}
		for _, k := range []string{key("a", ""), key("you@a", ""), key("ssh://a:1", ""), key("far", ""), key("piped", ""), key("a", "/s"), key(Local, ""), key(Local, "/s")} {
			if seen[k] || strings.Contains(k, "hunter2") {
				t.Errorf("bad key %q", k)
			}
			seen[k] = true
		}
	}
}

func TestBadNamesAndConfigs(t *testing.T) {
	t.Parallel()
	need.Program(t, "ssh")
	u := newUser(t)
	resolve := func(name string) error {
		_, err := Resolve(t.Context(), name, u.origin, u.settings)
		return err
	}
	for _, name := range []string{"", "-V", "me@-V", "-l@box", "a b", "a;b", "$(id)", "a\nb", "@box", "me@", "ssh://box:0", "ssh://box:99999", "ssh://box/path"} {
		wantError(t, resolve(name), wire.CodeHostUnknown, "cannot be a host")
	}
	u.configure("", "Hots box")
	wantError(t, resolve("box"), wire.CodeBadConfig, "line 2", "hots")
	u.configure("Host a", "ProxyJump b", "Host b", "ProxyJump a")
	wantError(t, resolve("a"), wire.CodeBadConfig, "back to itself")
	u.origin.SSHConfig += "-absent"
	wantError(t, resolve("box"), wire.CodeBadConfig, "config-absent")
	u.settings.StateDir = "a\nb"
	wantError(t, resolve("box"), wire.CodeBadConfig, "state folder")
}

func TestAcceptedNamesAreNeitherOptionsNorShellSyntax(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, err := sshconfig.ParseName(rapid.StringMatching("(ssh://)?(a|b|@|-|:|1|%2[04d]|%3b|[ ;$`|]){1,5}").Draw(t, "name"))
		if err == nil && (name.Host[0] == '-' || strings.HasPrefix(name.User, "-") || strings.ContainsAny(name.User+name.Host+name.Port, " ;$`|")) {
			t.Fatalf("accepted %+v", name)
		}
	})
}

func TestConfiguredListsConcreteAliases(t *testing.T) {
	u := newUser(t, "Host b a *.lab !c # d\r", "HOST=\"é\"", "Match exec true", "  Include conf.d/* ~/absent config", "HostName no")
	u.write(".ssh/conf.d/work", "\thost\tgpu1 a gpu?")
	want(t, "aliases", strings.Join(Configured(u.origin), " "), "a b gpu1 é")
	u.origin.SSHConfig = ""
	want(t, "aliases under HOME", strings.Join(Configured(u.origin), " "), "a b gpu1 é")
}

func TestLocalHost(t *testing.T) {
	t.Setenv("GREETING", "from the controller")
	u := newUser(t)
	g := u.connect(Local)
	want(t, "state folder", g.state, u.origin.Local)
	want(t, "agent folder", filepath.Dir(g.program), filepath.Join(u.origin.Local, "bin"))
	want(t, "the variable", g.greeting, "")

	u.must(os.Truncate(g.program, 0))
	u.origin.Env = append(u.origin.Env, "GREETING=from the user")
	g = u.connect(Local)
	want(t, "the variable", g.greeting, "from the user")
	ended := make(chan error)
	go func() { _, err := io.ReadAll(g); ended <- err }()
	g.Close()
	want(t, "Read fails after Close", <-ended != nil, true)

	u.bundleAgent(deploy.LocalPlatform, echoAgent, 10)
	u.connectMany(8, func(int) string { return Local })
	u.bundleAgent(deploy.LocalPlatform, "#!/bin/sh\necho broken >&2; exit 3\n", 0)
	u.wantFailure(Local, wire.CodeDeployFailed, "exit status 3: broken")
}
