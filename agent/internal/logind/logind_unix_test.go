//go:build unix

package logind

import (
	"strings"
	"testing"
)

func TestWhomLogoutKills(t *testing.T) {
	for _, c := range []struct {
		user, properties string
		killed           bool
	}{
		{"dev", "b true\nas 0\nas 0\n", true},
		{"dev", "b false\nas 0\nas 0\n", false},
		{"root", "b true\nas 0\nas 0\n", false},
		{"root", "b true\nas 0\nas 1 \"dev\"\n", true},
		{"dev", "b true\nas 1 \"dev\"\nas 2 \"a\" \"dev\"\n", false},
		{"dev", "b false\nas 1 \"dev\"\nas 0\n", true},
		{"dev", "b true\nas 1 \"devops\"\nas 0\n", false},
		{"dev", "", false},
	} {
		if got := kills(c.user, c.properties); got != c.killed {
			t.Errorf("%s with %q: got %v", c.user, c.properties, got)
		}
	}
}

func TestServiceManagerWithoutLingerIsACaution(t *testing.T) {
	const desktop = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/vte-spawn-1.scope\n"
	if got := caution(desktop, "dev", false); !strings.Contains(got, "enable-linger dev") {
		t.Errorf("without linger: %q", got)
	}
	if got := caution(desktop, "dev", true) + caution("0::/user.slice/user-1000.slice/session-4.scope\n", "dev", false); got != "" {
		t.Errorf("with linger, or in a login's own scope: %q", got)
	}
}
