//go:build unix

package carry

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// edits are what a user may do at the path $p. One that does not apply fails, and is passed over.
var edits = []string{
	`clear; echo $n >"$p"`, `clear; echo $n >"$p"; git add -- "$p"`, `clear; echo $n >"$p"; git add -N -- "$p"`, `clear; ln -s ../$n "$p"`,
	`test ! -L "$p" && echo $n >>"$p"`, `test -f "$p" -a ! -L "$p" && chmod +x "$p"`, `rm -rf "$p"`, `git rm -rq --cached -- "$p"`, `git add -A`,
	`git commit -qm $n`, `git add -A; git commit -qm $n`, `git commit -q --amend -m $n`, `git reset -q --hard`, `git reset -q HEAD~`,
	`git checkout -qb b$n`, `git checkout -q main`, `git checkout -q --detach`,
}

// clearPath makes room for a file at $p.
const clearPath = `clear() { d=$(dirname "$p"); test -d "$d" -a ! -L "$d" || rm -f "$d"; mkdir -p "$d"; rm -rf "$p"; }; `

func drawEdits(t *rapid.T) string {
	var script strings.Builder
	for range rapid.IntRange(1, 6).Draw(t, "edits") {
		path := rapid.SampledFrom([]string{"one", "one/below", "src", "src/code", "src/new", "a b"}).Draw(t, "path")
		fmt.Fprintf(&script, "p='%s'; n=%d; (%s) || true\n", path, rapid.IntRange(0, 99).Draw(t, "n"), rapid.SampledFrom(edits).Draw(t, "edit"))
	}
	// git does not tell a deleted file that was only intended from a deleted empty one.
	return clearPath + script.String() + `git diff-files --name-only --diff-filter=D | while read -r p; do
		test "$(git cat-file -s ":$p")" != 0 || git update-index --force-remove -- "$p"; done`
}

// Whatever the user does between pushes, and wherever those are cut, the next whole one makes the host the same.
func TestAnyWorkArrivesAfterAnyInterruption(t *testing.T) {
	// A round takes about a hundred runs of git. RAPID_CHECKS asks for more rounds.
	if os.Getenv("RAPID_CHECKS") == "" {
		check(t, flag.Set("rapid.checks", "15"))
	}
	rapid.Check(t, func(t *rapid.T) {
		laptop, host := newPair(t)
		for range rapid.IntRange(2, 4).Draw(t, "pushes") {
			laptop.sh("app", drawEdits(t))
			switch fault := rapid.IntRange(0, 12).Draw(t, "fault"); {
			case fault < 4:
				laptop.mirror(host, trip{})
			case fault < 7:
				_, _ = laptop.carry(host, trip{cutAfter: fault - 1})
			default:
				interrupted, steps := errors.New("interrupted"), fault-6
				host.afterStep = func() error {
					if steps--; steps == 0 {
						return interrupted
					}
					return nil
				}
				_, err := laptop.carry(host, trip{})
				wantRefusal(t, err, "failed", "interrupted")
				host.afterStep = nil
			}
		}
		want(t, "the folder", laptop.mirror(host, trip{}).dir, "app")
	})
}

func TestCheckoutThatWasKilledIsFinished(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", "seq 9 >short; seq 9 >empty")
	steps := 4
	host.afterStep = func() error {
		if steps--; steps == 0 {
			return errors.New("interrupted")
		}
		return nil
	}
	_, err := laptop.carry(host, trip{})
	wantRefusal(t, err, "failed", "interrupted")
	host.sh("app", "mkdir src; seq 7 >src/code; : >one; seq 3 >short; : >empty; echo mine >two; : >.git/index.lock")
	_, err = laptop.carry(host, trip{})
	wantRefusal(t, err, "unsaved_work", "changes of its own in two;")
	host.sh("app", "rm two")
	laptop.mirror(host, trip{})
}
