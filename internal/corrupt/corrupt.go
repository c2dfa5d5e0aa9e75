// Package corrupt damages copies of a file, for tests.
package corrupt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

// Bytes yields copies of a small file: truncated at every length, and with one bit of each byte flipped. Each copy
// comes with a description of its damage.
func Bytes(intact []byte, random *rand.Rand) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for at := range intact {
			if !yield(fmt.Sprint("cut at ", at), intact[:at:at]) || !yield(flip(intact, at, random)) {
				return
			}
		}
	}
}

// Pages yields copies of a bbolt file: one for each branch page, in which that page points to itself, and then count
// more that are truncated, or have a page or a bit changed.
func Pages(intact []byte, random *rand.Rand, count int) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		size := os.Getpagesize()
		pages := (len(bytes.TrimRight(intact, "\x00")) + size - 1) / size
		for id := range pages {
			if page := intact[id*size:]; binary.NativeEndian.Uint64(page) == uint64(id) && binary.NativeEndian.Uint16(page[8:]) == 1 {
				content := slices.Clone(intact)
				binary.NativeEndian.PutUint64(content[id*size+24:], uint64(id))
				if !yield(fmt.Sprint("a loop in page ", id), content) {
					return
				}
			}
		}
		for round := range count {
			content, start := slices.Clone(intact), random.IntN(pages)*size
			how := fmt.Sprint("the page at ", start)
			switch at := start + random.IntN(size); round % 6 {
			case 0:
				how, content = fmt.Sprint("cut at ", at), content[:at]
			case 1:
				how += " zeroed"
				clear(content[start : start+size])
			case 2:
				how += " filled with noise"
				for i := range size {
					content[start+i] = byte(random.Uint32())
				}
			case 3:
				how, content = flip(intact, at, random)
			default:
				how, content = flip(intact, start+random.IntN(64), random) // A page's header and first entries.
			}
			if !yield(how, content) {
				return
			}
		}
	}
}

func flip(intact []byte, at int, random *rand.Rand) (how string, content []byte) {
	content, bit := slices.Clone(intact), random.IntN(8)
	content[at] ^= 1 << bit
	return fmt.Sprintf("bit %d of byte %d flipped", bit, at), content
}

// Write puts content at path. It makes a new file, since some file systems sync one that is emptied and filled again.
func Write(t testing.TB, path string, content []byte) {
	t.Helper()
	_ = os.Remove(path)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}
