// Package partialjson reads what is left of a damaged JSON file.
package partialjson

import (
	"encoding/json"
	"errors"
	"slices"
)

// Unmarshal is like json.Unmarshal, but on a syntax error it still decodes all the values that come before it.
func Unmarshal(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if syntax, is := errors.AsType[*json.SyntaxError](err); is {
		_ = json.Unmarshal(closePrefix(text[:max(syntax.Offset-1, 0)]), into)
	}
	return err
}

// closePrefix truncates the start of a document after its last complete value, and closes the brackets that are open
// there.
func closePrefix(start []byte) []byte {
	var open, closers []byte
	end, inString := 0, false
	for at := 0; at < len(start); at++ {
		switch b := start[at]; {
		case b == '\\':
			at++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{':
			open = append(open, '}')
		case b == '[':
			open = append(open, ']')
		case b == '}' || b == ']':
			open = open[:len(open)-1]
			end, closers = at+1, append(closers[:0], open...)
		case b == ',':
			end, closers = at, append(closers[:0], open...)
		}
	}
	slices.Reverse(closers)
	return append(start[:end:end], closers...)
}
