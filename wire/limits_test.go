package wire

import (
	"slices"
	"strings"
	"testing"
)

func TestACallAtALimitPassesAndOnePastItIsRefused(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	images := func(sizes ...int) Call {
		prompt := new(Prompt)
		for _, size := range sizes {
			prompt.Images = append(prompt.Images, Image{Data: make([]byte, size)})
		}
		return Call{Prompt: prompt}
	}
	comment := func(text string, quoted int) Call {
		return Call{Comment: &Comment{Path: "a", Line: 1, Text: text, Quote: slices.Repeat([]string{x(MaxQuoteLine)}, quoted)}}
	}
	for name, call := range map[string]func(over int) Call{
		"id":           func(over int) Call { return Call{ID: x(MaxID + over)} },
		"keys":         func(over int) Call { return Call{Keys: []byte(x(MaxKeys + over))} },
		"prompt":       func(over int) Call { return Call{Prompt: &Prompt{Text: x(MaxPrompt + over)}} },
		"answer":       func(over int) Call { return Call{Answer: &Answer{Reason: x(maxAnswer + over)}} },
		"image":        func(over int) Call { return images(MaxImage + over) },
		"images":       func(over int) Call { return images(MaxImage, MaxImage, MaxImages-2*MaxImage+over) },
		"image count":  func(over int) Call { return images(make([]int, maxImageCount+over)...) },
		"name":         func(over int) Call { return Call{Start: &Start{Name: x(MaxName + over)}} },
		"first title":  func(over int) Call { return Call{Start: &Start{Title: x(MaxTitle + over)}} },
		"effort":       func(over int) Call { return Call{Options: &Options{Effort: x(maxOption + over)}} },
		"message":      func(over int) Call { return Call{Land: &Land{Message: x(MaxMessage + over)}} },
		"race name":    func(over int) Call { return Call{Race: &Race{Name: x(MaxRaceName + over)}} },
		"race entries": func(over int) Call { return Call{Race: &Race{Name: "r", Entries: MaxRaceEntries + over}} },
		"race check":   func(over int) Call { return Call{Race: &Race{Name: "r", Check: x(MaxCheck + over)}} },
		"comment":      func(over int) Call { return comment(x(MaxComment+over), 0) },
		"quoted lines": func(over int) Call { return comment("x", MaxQuoteLines+over) },
		"search":       func(over int) Call { return Call{Search: &Search{Text: x(maxSearch + over)}} },
	} {
		at, past := call(0), call(1)
		if err, refusal := at.Check(), past.Check(); err != nil || CodeOf(refusal) != CodeTooLarge {
			t.Errorf("%s: at the limit %v, and past it %v", name, err, refusal)
		}
	}
}
