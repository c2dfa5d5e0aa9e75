//go:build unix

package agent

import (
	"io"
	"os"
	"syscall"
)

// standardStreams returns standard input and output as a pipe whose Close ends a waiting read or write.
func standardStreams() io.ReadWriteCloser {
	// Only a descriptor that does not block goes through the runtime's poller.
	_ = syscall.SetNonblock(0, true)
	_ = syscall.SetNonblock(1, true)
	in, out := os.NewFile(0, "stdin"), os.NewFile(1, "stdout")
	return stdio{Reader: in, Writer: out, close: func() {
		in.Close()
		out.Close()
	}}
}
