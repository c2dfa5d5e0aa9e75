package carry

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzRemotesAndPaths(f *testing.F) {
	f.Add("https://user:secret@example.org/a.git?token=1", "a/b")
	f.Add("https://token@example.org/a@v1", "a/.GIT./config")
	f.Add("ssh://git:secret@[::1]:22/a", "1 .M N... 100644 100644 100644 a b c")
	f.Fuzz(func(t *testing.T, remote, name string) {
		if before, err := url.Parse(remote); err == nil && before.User != nil && before.Scheme != "" && before.Scheme != "file" {
			if after, err := url.Parse(withoutCredentials(remote)); err == nil && after.User != nil {
				if _, has := after.User.Password(); has || strings.HasPrefix(after.Scheme, "http") && !strings.Contains(after.Scheme, "ssh") {
					t.Errorf("%q keeps a credential as %q", remote, after)
				}
			}
		}
		if safeURL(remote) && (strings.HasPrefix(remote, "-") || strings.HasPrefix(remote, "ext::")) {
			t.Errorf("git would run a program for %q", remote)
		}
		if validPath(name) && (path.Join("/top", name) != "/top/"+name || strings.Contains(strings.ToLower("/"+name+"/"), "/.git/")) {
			t.Errorf("%q leads out of the workspace", name)
		}
		(&status{changes: map[string]change{}}).parse(name)
	})
}
