//go:build unix

package registry

import (
	"context"
	"os"
)

func readFile(path string) ([]byte, error) { return os.ReadFile(path) }

func rename(from, to string) error { return os.Rename(from, to) }

func (f Folder) erase() error { return os.RemoveAll(string(f)) }

// Sweep has nothing to do where open files can be deleted.
func (f Folder) Sweep(context.Context) {}

// Sweep has nothing to do where open files can be deleted.
func (r Registry) Sweep() {}

// RemoveAll is os.RemoveAll.
func RemoveAll(path string) error { return os.RemoveAll(path) }
