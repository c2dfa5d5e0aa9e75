package partialjson

import (
	"encoding/json"
	"slices"
	"testing"
)

func FuzzCutListGivesItsWholeItems(f *testing.F) {
	f.Add(`a "quoted", [text] \`, uint8(60), []byte(`{"a":[1,{}]}}`))
	f.Add("", uint8(19), []byte(`]`))
	f.Fuzz(func(t *testing.T, word string, cut uint8, noise []byte) {
		_ = Unmarshal(noise, new(any))
		type file struct{ Words []string }
		text, _ := json.Marshal(file{[]string{word, "b", word, "d"}})
		var whole, read file
		if err := Unmarshal(text, &whole); err != nil {
			t.Fatal(err)
		}
		text = text[:int(cut)%len(text)]
		if Unmarshal(text, &read) == nil || !slices.Equal(read.Words, whole.Words[:len(read.Words)]) {
			t.Fatalf("%s gave %q", text, read.Words)
		}
		if first, _ := json.Marshal(file{[]string{word}}); len(text) >= len(first) && len(read.Words) == 0 {
			t.Fatalf("%s gave nothing", text)
		}
	})
}
