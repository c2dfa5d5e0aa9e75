//go:build unix

package statefile

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

func replace(path string, text []byte) error {
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
