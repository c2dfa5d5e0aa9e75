package termview

import (
	"bytes"
	"io"
	"os"
)

// Listen calls leave at the detach key or Ctrl-C, for a view that only prints. Other
// keys are dropped. The terminal is raw until release, so lines must go through [Lines].
func Listen(key Key, leave func()) (release func(), err error) {
	c := &console{in: os.Stdin, keys: watcher{key: key}, start: func(read func()) { go read() }}
	c.typed = func(input []byte, detach bool) {
		if detach || bytes.IndexByte(input, 'C'&0x1f) >= 0 {
			leave()
		}
	}
	if err := c.take(); err != nil {
		return nil, err
	}
	return c.release, nil
}

// Lines ends each line as a raw terminal needs it.
type Lines struct{ Out io.Writer }

func (l Lines) Write(p []byte) (int, error) {
	if _, err := l.Out.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}
