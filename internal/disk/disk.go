// Package disk tells a full disk from other failures, and flushes a file system.
package disk

import (
	"slices"
	"strings"
)

// Full reports whether err means that the disk is full. It compares the text, because bbolt does not wrap some of its
// errors.
func Full(err error) bool {
	return err != nil && slices.ContainsFunc(fullErrors, func(full error) bool { return strings.Contains(err.Error(), full.Error()) })
}
