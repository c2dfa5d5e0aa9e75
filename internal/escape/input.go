package escape

// IsReport reports whether a token of a terminal's input is its answer to a
// query, rather than a key, a click or a paste.
func (t Token) IsReport() bool {
	if t.Kind != CSI {
		return t.Kind == String
	}
	switch c := t.Command(); c.Final {
	case 'c', 'u', 'S':
		return c.Prefix != 0
	case 'm':
		return c.Prefix == '>'
	case 'R':
		return c.count >= 2
	case 'n', 't', 'y':
		return true
	}
	return false
}

// WithoutReports returns one read of a terminal's input without its answers to queries.
func WithoutReports(input []byte) []byte {
	return without(input, Token.IsReport)
}

// Typed returns one read of a terminal's input without what the terminal sends by itself: answers to queries, focus
// changes and mouse events.
func Typed(input []byte) []byte {
	return without(input, func(t Token) bool {
		if t.Kind != CSI {
			return t.IsReport()
		}
		c := t.Command()
		return t.IsReport() || c.Is(0, 0, 'I') || c.Is(0, 0, 'O') || c.Prefix == '<'
	})
}

func without(input []byte, unwanted func(Token) bool) (kept []byte) {
	var scanner Scanner
	for len(input) > 0 {
		token, n := scanner.Next(input)
		if kept, input = append(kept, input[:n]...), input[n:]; unwanted(token) {
			kept = kept[:len(kept)-token.Size]
		}
	}
	return kept
}
