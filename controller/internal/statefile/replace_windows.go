package statefile

import "os"

// replace is called under the file's lock, so one name serves for the new text.
func replace(path string, text []byte) error {
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
