package disk

import "golang.org/x/sys/unix"

// Flush starts writing all file systems out, since macOS has no call for one.
func Flush(string) error { return unix.Sync() }
