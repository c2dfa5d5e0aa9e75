package tomlfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

type sample struct {
	Version Version
	Copy    []string
	Setup   string
}

func TestMistakeLateInALongFileIsFoundWithoutTryingEveryLine(t *testing.T) {
	text := strings.Repeat("# a comment\n", 5000) + "version = 2\nsetup = '''\n" + strings.Repeat("make\n", 20_000) + "'''\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Decode("f", []byte(text), new(sample))
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !strings.HasPrefix(fmt.Sprint(err), "f:5001: ") || used > uint64(200*len(text)) {
		t.Errorf("%d bytes were allocated to say: %v", used, err)
	}
}

func TestSmallFileHasFewKeysHoweverTheyAreWritten(t *testing.T) {
	for text, refused := range map[string]bool{
		"version=1\ncopy=['a=','b=','c=','d=']\nsetup='e=f'": false,
		"a=1\nb=1\n[c]\n[[d]]":                               true,
		"a.b.c.d=1":                                          true,
		"a=[{b=1},{c={d=1}}]":                                true,
	} {
		if _, err := DecodeSmall("f", []byte(text), new(sample), 3); strings.Contains(fmt.Sprint(err), "more than 3 keys") != refused {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
