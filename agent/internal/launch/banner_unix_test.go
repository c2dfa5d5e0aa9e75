//go:build unix

package launch

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLoginEnvironmentIsReadThroughAnyBanner(t *testing.T) {
	const nonce = "orca-5eed-"
	t.Setenv(nonceVariable, nonce)
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{
		" ", "\n", "\r\n", "'", `"`, `\`, "$HOME", "=", "é", "上", "\xff", "\x1b[1m", "orca-5eef-00", nonce + "not hex", "Welcome to Ubuntu",
	})), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(r *rapid.T) {
		value, before := text.Draw(r, "value"), text.Draw(r, "before")
		t.Setenv("VALUE", value)
		output := bytes.NewBufferString(before)
		if err := PrintEnv(output); err != nil {
			r.Fatal(err)
		}
		output.WriteString(text.Draw(r, "after"))
		if found, err := readReport(bufio.NewReader(output), nonce); err != nil || !slices.Contains(found.Env, "VALUE="+value) || found.printed != before+"\n" {
			r.Fatalf("read %q after %q, %v", found.Env, found.printed, err)
		}
	})
}
