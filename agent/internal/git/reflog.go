package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// move is one entry of HEAD's reflog.
type move struct {
	commit string
	time   time.Time
	// action is the command, such as "commit (amend)", and detail is the rest of the entry's message.
	action, detail string
}

// reflog returns the moves of HEAD, newest first. A repository may keep none.
func (g Git) reflog(ctx context.Context) (moves []move) {
	log, _ := g.output(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
	for _, line := range split(log, '\n') {
		commit, rest, _ := strings.Cut(line, " HEAD@{")
		stamp, message, _ := strings.Cut(rest, "} ")
		seconds, _ := strconv.ParseInt(stamp, 10, 64)
		action, detail, _ := strings.Cut(message, ": ")
		moves = append(moves, move{commit, time.Unix(seconds, 0), action, detail})
	}
	return moves
}

// created reports whether the move made its commit, and did not go to one that existed.
func (m move) created() bool {
	command, _, _ := strings.Cut(m.action, " ")
	switch {
	case command == "commit":
		return true
	case slices.Contains([]string{"", "checkout", "reset", "clone", "Branch", "initial"}, command):
		return false
	}
	step := func(name string) bool { return strings.HasSuffix(m.action, name) }
	return !slices.ContainsFunc([]string{"(start)", "(finish)", "(abort)", "(reset)", "--abort", "finished"}, step) &&
		!strings.HasPrefix(strings.ToLower(m.detail), "fast-forward") && (m.action != "rebase" || !strings.HasPrefix(m.detail, "checkout "))
}

// leftBehind returns the commits that were made on a detached HEAD, and that a checkout then moved away from.
// Only the reflog keeps them. Those that were amended, rebased or reset away were given up on purpose.
func leftBehind(moves []move) (commits []string) {
	created := map[string]bool{}
	for _, m := range slices.Backward(moves) {
		created[m.commit] = created[m.commit] || m.created()
		if from, _, _ := strings.Cut(strings.TrimPrefix(m.detail, "moving from "), " "); m.action == "checkout" && created[from] {
			commits = append(commits, from)
		}
	}
	return commits
}

// fetched is one line of FETCH_HEAD.
type fetched struct {
	commit string
	// source is such as "branch 'main' of URL".
	source  string
	toMerge bool
}

// lastFetch returns what the last fetch got from another repository.
func lastFetch(gitDir string) (all []fetched) {
	content, _ := os.ReadFile(filepath.Join(gitDir, "FETCH_HEAD"))
	for _, line := range split(string(content), '\n') {
		if fields := strings.SplitN(line, "\t", 3); len(fields) == 3 && fields[2] != "." && !strings.HasSuffix(fields[2], " of .") {
			all = append(all, fetched{commit: fields[0], source: fields[2], toMerge: fields[1] == ""})
		}
	}
	return all
}
