//go:build !linux || race

package rawio

import (
	"io"
	"os"
)

// Stream returns s as it is. The race detector has to see the reads and writes, which order memory too.
func Stream(s io.ReadWriteCloser) io.ReadWriteCloser { return s }

// Terminal returns nil.
func Terminal(*os.File) io.ReadWriteCloser { return nil }

// OneThread does nothing: a thread that waits in a read would hold up all the rest.
func OneThread() {}

// AllThreads undoes OneThread.
func AllThreads() {}
