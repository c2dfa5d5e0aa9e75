package providers

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// The versions that tests run unless ORCA_TEST_PROVIDERS chooses others.
const (
	pinnedClaude = "2.1.328"
	pinnedCodex  = "0.169.0"
)

// The oldest versions that orca-ctl drives as a chat.
const (
	OldClaude = "2.1.150"
	OldCodex  = "0.140.0"
)

// ClaudeVersion and CodexVersion are the versions that Fetch gets, chosen by
// ORCA_TEST_PROVIDERS: old, pinned (the default) or latest. If that choice
// failed, Fetch returns the error.
var ClaudeVersion, CodexVersion, errVersions = chooseVersions(os.Getenv("ORCA_TEST_PROVIDERS"))

// Old reports whether tests run the oldest supported versions.
func Old() bool { return ClaudeVersion == OldClaude }

func chooseVersions(choice string) (claude, codex string, err error) {
	switch choice {
	case "", "pinned":
		return pinnedClaude, pinnedCodex, nil
	case "old":
		return OldClaude, OldCodex, nil
	case "latest":
		if claude, err = latest("@anthropic-ai/claude-code"); err != nil {
			return "", "", err
		}
		codex, err = latest("@openai/codex")
		return claude, codex, err
	}
	return "", "", fmt.Errorf("ORCA_TEST_PROVIDERS is %q: set it to old, pinned or latest", choice)
}

// latest asks npm once a day, so that every package of a test run gets the same answer.
func latest(pkg string) (string, error) {
	dir, err := need.Cached("latest/"+time.Now().Format(time.DateOnly)+"/"+pkg, func(dir string) error {
		version, err := exec.Command("npm", "view", pkg, "version").Output()
		if err != nil {
			return fmt.Errorf("npm view %s: %w", pkg, err)
		}
		return os.WriteFile(filepath.Join(dir, "version"), version, 0o644)
	})
	if err != nil {
		return "", err
	}
	version, err := os.ReadFile(filepath.Join(dir, "version"))
	return strings.TrimSpace(string(version)), err
}
