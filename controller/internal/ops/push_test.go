package ops

import "testing"

func TestParsePush(t *testing.T) {
	for word, want := range map[string]Push{
		"gpu1":            {Host: "gpu1"},
		"gpu1:":           {Host: "gpu1"},
		"dev@gpu1:~/a:b":  {Host: "dev@gpu1", Dir: "~/a:b"},
		"wsl:Ubuntu":      {Host: "wsl:Ubuntu"},
		"wsl:Ubuntu:src":  {Host: "wsl:Ubuntu", Dir: "src"},
		"ssh://gpu1:2222": {Host: "ssh://gpu1:2222"},
		":app":            {},
	} {
		if got, err := ParsePush(word); got != want || (err != nil) != (want == Push{}) {
			t.Errorf("%q gives %+v, %v", word, got, err)
		}
	}
}
