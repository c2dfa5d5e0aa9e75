// Package wsl is what the agent knows of being in a WSL distro: which one it
// is, what belongs to Windows there, and what Windows' paths mean. Anywhere
// else it changes nothing.
package wsl

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// translator is put into every distro by WSL.
	translator = "/bin/wslpath"
	// wslpathTimeout bounds one run of it.
	wslpathTimeout = 5 * time.Second
)

// Distro is the name of the distro that this process runs in, or empty.
var Distro = sync.OnceValue(func() string {
	if name := os.Getenv("WSL_DISTRO_NAME"); name != "" {
		return name
	}
	// The variable is missing in a holder, which has no environment, and in a login through the distro's own sshd.
	if _, err := os.Stat(translator); err != nil {
		return ""
	}
	name, _, _ := inDistro(wslpath("-w", "/"))
	return name
})

// wslpath returns the translator's answer, or nothing.
func wslpath(direction, path string) string {
	ctx, cancel := context.WithTimeout(context.Background(), wslpathTimeout)
	defer cancel()
	// Ignore the error: a holder reaps every child, so the exit status may be lost. On failure the output is empty.
	answer, _ := spawn.Command(ctx, translator, direction, path).Output()
	return strings.TrimSuffix(string(answer), "\n")
}
