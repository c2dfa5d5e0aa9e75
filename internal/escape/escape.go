// Package escape splits a terminal's byte stream into text and escape sequences. How the stream is cut into reads
// changes nothing but where text is split, and memory stays bounded for any input.
package escape

import "bytes"

// MaxRaw is how much of one sequence a Token holds.
const MaxRaw = 4096

const (
	bel = 0x07
	can = 0x18
	sub = 0x1a
	esc = 0x1b
	del = 0x7f
)

// Kind says what a Token is.
type Kind uint8

// The kinds of token.
const (
	// None stands for bytes that completed nothing.
	None Kind = iota
	// Text is everything outside escape sequences, including control characters.
	Text
	// Esc is a short sequence, such as ESC 7 or ESC ( B.
	Esc
	// CSI is a control sequence: ESC [, parameters and a final byte.
	CSI
	// String is an OSC, DCS, APC, PM or SOS, with its terminator.
	String
)

// Token is a piece of the stream that ends at the last byte consumed.
type Token struct {
	Kind Kind
	// Raw is valid until the next call of the Scanner. Of a sequence it holds at most MaxRaw bytes.
	Raw []byte
	// Size is the token's length in the stream.
	Size int
}

type state uint8

const (
	ground state = iota
	afterEsc
	inEsc
	inCSI
	inOSC
	inString
	afterStringEsc
)

// Scanner keeps its place between reads. The zero value is ready to use.
type Scanner struct {
	state state
	held  []byte
	size  int
}

// Pending is the length of the sequence that has begun and not ended.
func (s *Scanner) Pending() int { return s.size }

// Held is the start of that sequence.
func (s *Scanner) Held() []byte { return s.held }

// Next consumes n bytes of p, which is not empty, and returns the token that
// they complete. A sequence that is broken off gives no token.
func (s *Scanner) Next(p []byte) (token Token, n int) {
	if s.state == ground && p[0] != esc {
		if n = bytes.IndexByte(p, esc); n < 0 {
			n = len(p)
		}
		return Token{Text, p[:n], n}, n
	}
	if s.state == ground && len(p) > 2 && p[1] == '[' {
		// Nearly all sequences are a CSI that came in one piece.
		for n = 2; n < min(len(p), MaxRaw)-1 && ' ' <= p[n] && p[n] < '@'; {
			n++
		}
		if '@' <= p[n] && p[n] < del {
			return Token{CSI, p[:n+1], n + 1}, n + 1
		}
	}
	return s.step(p)
}

func (s *Scanner) step(p []byte) (token Token, n int) {
	start := 0
	for i, b := range p {
		if s.state == afterStringEsc {
			if b == '\\' {
				return s.finish(String, p[start:i+1]), i + 1
			}
			// The string was broken off, and its ESC begins the next sequence.
			s.state, s.held, s.size, start = afterEsc, append(s.held[:0], esc), 1, i
		}
		inText := s.state == inOSC || s.state == inString
		switch {
		case b == can || b == sub:
			s.reset()
			return Token{}, i + 1
		case b == esc && inText:
			s.state = afterStringEsc
		case b == esc:
			s.reset()
			s.state, start = afterEsc, i
		case b == bel && s.state == inOSC:
			return s.finish(String, p[start:i+1]), i + 1
		case inText || b < ' ' || b == del:
		case b > del:
			s.reset()
			if i == 0 {
				return s.Next(p)
			}
			return Token{}, i
		case s.state == inCSI:
			if b >= '@' {
				return s.finish(CSI, p[start:i+1]), i + 1
			}
		case b < '0':
			s.state = inEsc
		case s.state == afterEsc && opens(b) != ground:
			s.state = opens(b)
		default:
			return s.finish(Esc, p[start:i+1]), i + 1
		}
	}
	s.hold(p[start:])
	return Token{}, len(p)
}

func opens(b byte) state {
	switch b {
	case '[':
		return inCSI
	case ']':
		return inOSC
	case 'P', 'X', '^', '_', 'k':
		return inString
	}
	return ground
}

func (s *Scanner) hold(p []byte) {
	s.held = append(s.held, p[:min(len(p), MaxRaw-len(s.held))]...)
	s.size += len(p)
}

func (s *Scanner) finish(kind Kind, last []byte) Token {
	token := Token{kind, last[:min(len(last), MaxRaw)], len(last)}
	if s.size > 0 {
		s.hold(last)
		token.Raw, token.Size = s.held, s.size
	}
	s.reset()
	return token
}

func (s *Scanner) reset() { s.state, s.held, s.size = ground, s.held[:0], 0 }

// Payload returns a String's type, such as ']' for an OSC, and its text, which
// is cut short if the token is.
func (t Token) Payload() (kind byte, text []byte) {
	opener := bytes.IndexFunc(t.Raw, func(r rune) bool { return r > ' ' && r != del })
	if opener < 0 {
		return 0, nil
	}
	text = t.Raw[opener+1:]
	if body, ok := bytes.CutSuffix(text, []byte("\x1b\\")); ok {
		return t.Raw[opener], body
	}
	return t.Raw[opener], bytes.TrimSuffix(text, []byte{bel})
}
