// Package supervised tells a process which session it runs in.
package supervised

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxDepth ends the walk if reused process ids make a loop, as they can on Windows.
const maxDepth = 256

// Session returns the session whose holder is this process's nearest ancestor, or nil if there is none.
// It does not rely on a variable, because Codex passes almost none to its MCP servers.
func Session() (*wire.Session, error) {
	ancestor := &process.Process{Pid: int32(os.Getppid())}
	for range maxDepth {
		// A process that cannot be read is another user's, and so no holder of ours.
		args, _ := ancestor.CmdlineSlice()
		if len(args) > 2 && strings.Contains(filepath.Base(args[0]), "orca-agent") && args[1] == "hold" {
			return readRecord(args[2] + ".json")
		}
		parent, _ := ancestor.Ppid()
		if parent <= 0 {
			break
		}
		ancestor = &process.Process{Pid: parent}
	}
	return nil, nil
}

func readRecord(path string) (*wire.Session, error) {
	var record struct {
		Session wire.Session `json:"session"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("read the record of the session that this runs in: %w", err)
	}
	return &record.Session, nil
}
