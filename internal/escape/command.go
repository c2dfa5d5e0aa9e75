package escape

const (
	maxParams = 32
	maxValue  = 1<<16 - 1
)

// Command is a parsed CSI or Esc token.
type Command struct {
	// Prefix is one of < = > ?, and Middle the intermediate byte. Either may be zero.
	Prefix, Middle, Final byte

	count  int
	values [maxParams]uint16
	colons uint64
}

// Command parses a CSI or Esc token. One that was cut short has no Final.
func (t Token) Command() (c Command) {
	if len(t.Raw) < t.Size {
		return c
	}
	last := len(t.Raw) - 1
	c.Final = t.Raw[last]
	for _, b := range t.Raw[:last] {
		switch {
		case ' ' <= b && b < '0':
			c.Middle = b
		case '0' <= b && b <= '9':
			if c.count = max(c.count, 1); c.count <= maxParams {
				value := &c.values[c.count-1]
				*value = uint16(min(int(*value)*10+int(b-'0'), maxValue))
			}
		case b == ';' || b == ':':
			if c.count = max(c.count, 1) + 1; b == ':' {
				c.colons |= 1 << (c.count - 1)
			}
		case '<' <= b && b <= '?':
			c.Prefix = b
		}
	}
	c.count = min(c.count, maxParams)
	return c
}

// Len is the number of parameters.
func (c *Command) Len() int { return c.count }

// Arg is parameter i, or zero if it was left out.
func (c *Command) Arg(i int) int {
	if i >= c.count {
		return 0
	}
	return int(c.values[i])
}

// Count is Arg for a distance or a position, which is at least 1.
func (c *Command) Count(i int) int { return max(c.Arg(i), 1) }

// Joined reports whether a colon joins parameter i to the one before it.
func (c *Command) Joined(i int) bool { return i < c.count && c.colons&(1<<i) != 0 }

// Is reports whether the command has this prefix, intermediate and final byte.
func (c *Command) Is(prefix, middle, final byte) bool {
	return c.Final == final && c.Prefix == prefix && c.Middle == middle
}
