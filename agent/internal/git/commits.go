package git

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// Unattended returns the same git for a run that no person asked for. It starts no file system monitor.
func (g Git) Unattended() Git { return g.withConfig("core.fsmonitor=false") }

// CommitsAfter returns the commits of HEAD that the base of a diff lacks, with the times at which they were made.
func (g Git) CommitsAfter(ctx context.Context, base string) (map[string]time.Time, error) {
	args := []string{"rev-list", "--timestamp", "--ignore-missing", "HEAD"}
	if g.Commit(ctx, base) != "" { // Before the first commit, the base is the empty tree.
		args = append(args, "^"+base)
	}
	listed, err := g.output(ctx, append(args, "--")...)
	commits := map[string]time.Time{}
	for _, line := range split(listed, '\n') {
		stamp, commit, _ := strings.Cut(line, " ")
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		commits[commit] = time.Unix(seconds, 0)
	}
	return commits, err
}
