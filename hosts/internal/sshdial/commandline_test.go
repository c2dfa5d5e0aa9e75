package sshdial

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOneLineServesCmdAndPowerShell(t *testing.T) {
	for argv, wanted := range map[string]string{
		`wsl.exe|-d|Ubuntu-22.04|--exec|/bin/sh`: `wsl.exe -d Ubuntu-22.04 --exec /bin/sh`,
		`x.exe|上é|a b|a&b|it's|-a.b|--|YQ+/==`:   `x.exe 上é "a b" "a&b" "it's" "-a.b" "--" YQ+/==`,
		`C:\a (b)\x.exe|serve|C:\a (b)`:          `cmd.exe /d /c call "C:\a (b)\x.exe" serve "C:\a (b)"`,
	} {
		if got, err := remoteCommand(strings.Split(argv, "|")); err != nil || got != wanted {
			t.Errorf("%s gives %s, %v", argv, got, err)
		}
	}
	refused := [][]string{{`C:\a&b\x.exe`}, {`C:\a b\x.exe`, "a&b"}}
	for _, word := range []string{"", "%PATH%", "$HOME", "a`n", `a"b`, "a”b", "a\nb", "a|b", "a>b", "a^b", "!a!", `a b\`, strings.Repeat("a", 8200)} {
		refused = append(refused, []string{"x.exe", word})
	}
	for _, argv := range refused {
		if got, err := remoteCommand(argv); wire.CodeOf(err) != wire.CodeBadConfig {
			t.Errorf("%q gives %s, %v", argv, got, err)
		}
	}
}
