package config

import (
	"bytes"
	"os"
	"path/filepath"
)

// LoadOrLast is like Load, but if the file is invalid it returns the last valid config along with the error. A session
// can then still be stopped, on the host and in the state folder that it was started in.
func LoadOrLast(paths Paths) (*Config, error) {
	last := paths
	last.File = filepath.Join(paths.State, "last-config.toml")
	config, loadErr := Load(paths)
	if loadErr != nil {
		config, err := Load(last)
		if err != nil {
			config, _ = Load(Paths{})
		}
		config.Paths = paths
		return config, loadErr
	}
	text, _ := os.ReadFile(paths.File)
	if kept, _ := os.ReadFile(last.File); !bytes.Equal(text, kept) {
		saveCopy(last.File, text)
	}
	return config, nil
}

// saveCopy writes the file and ignores errors, since no command should fail for lack of the copy.
func saveCopy(path string, text []byte) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	file, err := os.CreateTemp(filepath.Dir(path), ".config")
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if file.Close() == nil && err == nil {
		_ = os.Rename(file.Name(), path)
	}
}
