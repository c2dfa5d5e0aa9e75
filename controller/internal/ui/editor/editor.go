// Package editor has the user edit a text in $VISUAL or $EDITOR.
package editor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/cmdtext"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// Edit runs the editor on this process's terminal, and returns the text without its last line endings.
// The temporary file is named after pattern, as in os.CreateTemp.
func Edit(text, pattern string) (string, error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := cmp.Or(err, file.Close()); err != nil {
		return "", err
	}
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), map[string]string{"windows": "notepad"}[runtime.GOOS], "vi")
	argv := cmdtext.Argv(editor, os.Environ(), file.Name())
	command := spawn.Command(context.Background(), argv[0], argv[1:]...)
	command.Mode = spawn.Foreground
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("the editor (%s) failed, so the draft is unchanged: %w", editor, err)
	}
	edited, err := os.ReadFile(file.Name())
	return strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(string(edited), "\uFEFF"), "\r\n", "\n"), "\r\n"), err
}
