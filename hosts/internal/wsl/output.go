package wsl

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns what wsl.exe itself has printed: UTF-16 without a mark, or UTF-8
// with WSL_UTF8=1. Lines from the start-up files of an SSH login may come first.
func Decode(output []byte) string {
	zero := bytes.IndexByte(output, 0) // Every line of UTF-16 ends with one.
	if zero < 0 {
		return string(output)
	}
	start := zero
	for start > 0 && (output[start-1] != '\n' || (len(output)-start)%2 != 0) {
		start--
	}
	units := make([]uint16, (len(output)-start)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(output[start+2*i:])
	}
	return strings.ToValidUTF8(string(output[:start]), string(utf8.RuneError)) + strings.TrimPrefix(string(utf16.Decode(units)), "\uFEFF")
}

// Distro is a row of the list.
type Distro struct {
	Name    string
	Default bool
}

// Distros reads the output of List, and leaves out those that are not ForUsers.
// It relies on no word of the header or the states, which may be translated.
func Distros(output string) (all []Distro) {
	for line := range strings.Lines(output) {
		row, isDefault := strings.CutPrefix(line, "* ")
		fields := strings.Fields(row)
		if len(fields) < 3 || !isDefault && !strings.HasPrefix(line, "  ") {
			continue
		}
		if version := fields[len(fields)-1]; (version == "1" || version == "2") && isPlain(fields[0]) && ForUsers(fields[0]) {
			all = append(all, Distro{fields[0], isDefault})
		}
	}
	return all
}

// Lists reports whether the output of ListRunning has the distro.
func Lists(output, distro string) bool {
	return slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool { return strings.EqualFold(strings.TrimSpace(line), distro) })
}
