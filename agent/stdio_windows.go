package agent

import (
	"io"
	"os"
)

// standardStreams returns standard input and output as a pipe whose Close ends a waiting read or write.
func standardStreams() io.ReadWriteCloser {
	// A read that is about to begin cannot be cancelled, so it is left to a goroutine that nobody waits for.
	in, feed := io.Pipe()
	go func() {
		_, err := io.Copy(feed, os.Stdin)
		feed.CloseWithError(err)
	}()
	return stdio{Reader: in, Writer: os.Stdout, close: func() {
		in.Close()
		go os.Stdout.Close()
	}}
}
