package escape

// Unstyler turns a terminal's output into its text. A sequence may be split
// between two calls. The zero value is ready to use.
type Unstyler struct {
	scanner Scanner
	// returned says that the cursor went back to the start of a line that has text, and skipped that it moved along it.
	returned, skipped, lineHasText bool
}

// Append adds the text of the next piece of output to text.
func (u *Unstyler) Append(text, output []byte) []byte {
	for len(output) > 0 {
		token, n := u.scanner.Next(output)
		switch output = output[n:]; token.Kind {
		case Text:
			for _, b := range token.Raw {
				text = u.appendByte(text, b)
			}
		case CSI:
			u.move(token.Raw[len(token.Raw)-1])
		}
	}
	return text
}

func (u *Unstyler) appendByte(text []byte, b byte) []byte {
	switch {
	case b == '\n':
		u.returned, u.skipped, u.lineHasText = false, false, false
		return append(text, b)
	case b == '\r':
		u.returned = u.lineHasText
		return text
	case b < ' ' && b != '\t', b == del:
		return text
	case u.returned:
		// What would overwrite a line, as a progress bar does, gets a line of its own.
		text = append(text, '\n')
	case u.skipped:
		text = append(text, ' ')
	}
	u.returned, u.skipped, u.lineHasText = false, false, true
	return append(text, b)
}

// move keeps the words and rows of a full-screen program apart.
func (u *Unstyler) move(final byte) {
	switch final {
	case 'C', 'G':
		u.skipped = u.lineHasText
	case 'A', 'B', 'E', 'F', 'H', 'd', 'f':
		u.returned = u.lineHasText
	}
}
