package upkeep

import (
	"strings"
	"testing"
)

func TestLoggedOutOnAMacOverSSHNamesTheKeychain(t *testing.T) {
	for _, c := range []struct {
		provider, system  string
		overSSH, keychain bool
	}{{"claude", "darwin", true, true}, {"claude", "darwin", false, false}, {"claude", "linux", true, false}, {"codex", "darwin", true, false}} {
		remedy := loginRemedy(c.provider, c.system, c.overSSH)
		named := strings.Contains(remedy, "security unlock-keychain") && strings.Contains(remedy, "CLAUDE_CODE_OAUTH_TOKEN")
		if named != c.keychain || !strings.Contains(remedy, "orca-ctl login HOST "+c.provider) {
			t.Errorf("%+v: %s", c, remedy)
		}
	}
}
