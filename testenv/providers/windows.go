package providers

import (
	"context"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// WindowsClaude returns a folder for PATH that holds the pinned claude.exe, for amd64.
func WindowsClaude(ctx context.Context) (string, error) {
	src := source{spec: "@anthropic-ai/claude-code-win32-x64@" + pinnedClaude}
	return need.Cached("claude-windows-"+pinnedClaude, func(dir string) error { return src.unpack(ctx, dir) })
}
