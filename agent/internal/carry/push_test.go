//go:build unix

package carry

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestUntidyWorkArrivesExactlyAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", `
		echo '*.txt text=auto' >.gitattributes; echo a >hidden; echo a >skipped; echo a >clash; git add .; git commit -qm second
		git checkout -qb other; echo b >clash; git commit -qam other; git checkout -q main; echo c >clash; git commit -qam mine; git merge other || true
		echo staged >one; git add one; echo unstaged >>one; git rm -q --cached two; rm src/code; mkdir src/code; echo inside >src/code/file
		printf 'a\r\nb\r\n' >dos.txt; git add dos.txt; echo planned >planned; git add -N planned; ln -s /nowhere link; : >empty
		echo run >tool; chmod 750 tool; echo secret >.env; chmod 600 .env; echo x >"$(printf 'odd \377\n"name\\')"; echo x >./-rf; echo x >':(top)*'
		git update-index --assume-unchanged hidden; echo b >hidden; git update-index --skip-worktree skipped; echo b >skipped`)
	before := laptop.files("app", true)
	pushed := laptop.must(host, trip{from: "app/src", Carry: wire.Carry{Copy: []string{".e*"}}})
	want(t, "the folder", pushed.Made.Folder, host.Home+"/app/src")
	want(t, "the state", host.state("app"), laptop.state("app"))
	want(t, "the modes", host.sh("app", "ls -l .env tool | cut -c1-10"), "-rw-------\n-rwxr-x---")
	want(t, "the clone", laptop.files("app", true), before)
	want(t, "secrets in the repository", host.sh("app", "git fsck --strict --no-dangling 2>&1; git cat-file --batch-all-objects --batch | grep -ac secret || true"), "0")

	laptop.sh("app", "git add -A; git commit -qm merged")
	laptop.mirror(host, trip{})
}

func TestOnlyWhatIsMissingAndListedIsSent(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", `head -c 200000 /dev/urandom >big; git add big; git commit -qm big; head -c 200000 /dev/urandom >new
		head -c 200000 /dev/urandom >staged; git add staged; echo secret >.env`)
	if first := laptop.must(host, trip{}); first.bytes > 650_000 {
		t.Errorf("600,000 bytes took %d", first.bytes)
	}
	want(t, "an ignored file", exists(host.Home+"/app/.env"), false)
	want(t, "the bytes of a repeat", laptop.must(host, trip{}).bytes, 0)
	laptop.sh("app", "rm .env; echo more >>big; git commit -qm more big; echo x >one")
	if later := laptop.mirror(host, trip{}); later.bytes > 2000 {
		t.Errorf("a small change took %d bytes", later.bytes)
	}
}

func TestWorkOnTheHostIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ host, laptop, says string }{
		"an edit to a pushed file":   {"echo mine >new", "", "new"},
		"an edit to a dropped file":  {"echo mine >new", "rm new", "new"},
		"an edit that a commit hits": {"echo mine >two", "echo 3 >two; git commit -qm two two", "two"},
		"a staged edit":              {"echo mine >two; git add two; echo 2 >two", "echo 3 >two", "two"},
		"a hidden edit":              {"git update-index --assume-unchanged two; echo mine >two", "echo 3 >two; git commit -qm two two", "two"},
		"a deletion":                 {"rm two", "echo 3 >two", "two"},
		"an ignored file":            {"echo mine >a.log", "echo x >a.log; git add -f a.log; git commit -qm log", "a.log"},
		"a file in a folder's place": {"echo mine >docs", "mkdir docs; echo x >docs/a", "docs"},
		"a link in a folder's place": {"ln -s src docs", "mkdir docs; echo x >docs/a", "docs"},
		"a folder in a file's place": {"echo mine >src/notes", "git rm -rq src; echo x >src", "src/notes"},
		"edits on another branch":    {"echo mine >two", "git checkout -qb next", "two"},
		"a commit":                   {"git commit -qm 'made here' --allow-empty", "", "made here"},
		"a detached commit":          {"git checkout -q --detach; git commit -qm 'made here' --allow-empty", "", "made here"},
		"a rebase":                   {"mkdir .git/rebase-merge", "", "rebase"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			laptop, host := newPair(t)
			laptop.sh("app", "echo pushed >new")
			laptop.must(host, trip{})
			host.sh("app", c.host)
			laptop.sh("app", c.laptop)
			laptop.refused(host, trip{}, wire.CodeUnsavedWork, c.says)
		})
	}
}

func TestWorkThatIsNotInTheWayStays(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.must(host, trip{})
	host.sh("app", "echo mine >two; echo mine >notes; echo mine >.env")
	laptop.sh("app", "echo new >one; git commit -qam one; echo theirs >.env")
	pushed := laptop.must(host, trip{Carry: wire.Carry{Copy: []string{".env"}}})
	want(t, "the files", host.sh("app", "cat one two notes .env"), "new\nmine\nmine\nmine")
	want(t, "the warning", pushed.warned("keeps its own changes in .env, two"), true)
}

func TestOnlyPushedCommitsMayBeRewritten(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.must(host, trip{})
	old := laptop.sh("app", "git rev-parse HEAD; git commit -q --amend -m amended")
	laptop.mirror(host, trip{})
	want(t, "the kept commit", host.sh("app", "git for-each-ref --format='%(objectname)' refs/orca-ctl"), old)

	colleague := newMachine(t)
	colleague.sh(".", "git clone -q "+laptop.Home+"/app")
	laptop.sh("app", "git commit -qm second --allow-empty; echo x >one")
	laptop.must(host, trip{})
	colleague.refused(host, trip{}, wire.CodeUnsavedWork, "second")
	colleague.sh("app", "git pull -q; echo y >one")
	colleague.refused(host, trip{}, wire.CodeUnsavedWork, "one")

	host.sh("app", "git commit -qm 'made here' --allow-empty")
	laptop.sh("app", "git pull -q "+host.Home+"/app; git commit -qm third --allow-empty")
	laptop.mirror(host, trip{})
	laptop.sh("app", "git reset -q HEAD~2")
	laptop.refused(host, trip{}, wire.CodeUnsavedWork, "lacks")
}

func TestNoBranchMovesUnderALiveSession(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.must(host, trip{})
	host.live = "app"
	laptop.sh("app", "echo x >one")
	laptop.mirror(host, trip{})
	laptop.sh("app", "git checkout -qb next")
	laptop.refused(host, trip{}, wire.CodeSessionLive, "fix (live)")
	laptop.sh("app", "git checkout -q main; git commit -qam one")
	laptop.refused(host, trip{}, wire.CodeSessionLive, "fix (live)")
}

func TestRepositoryIsFoundByItsHistory(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	host.sh(".", "git init -q app; git -C app commit -qm unrelated --allow-empty; git clone -q "+laptop.Home+"/app src/work/renamed; mkdir full; echo x >full/file")
	laptop.sh("app", "for i in $(seq 80); do printf 'commit refs/heads/main\ncommitter a <a> 1 +0000\ndata 0\n'; [ $i != 1 ] || echo 'from main^0'; done | git fast-import --quiet")
	want(t, "the folder", laptop.mirror(host, trip{}).dir, "src/work/renamed")
	laptop.refused(host, trip{to: "app"}, wire.CodeNameInUse, "shares no history")
	laptop.refused(host, trip{to: "full"}, wire.CodeNameInUse, "no git repository")
	host.sh(".", "rm -rf src")
	want(t, "the folder once that is gone", laptop.mirror(host, trip{}).dir, "app-2")
	_, err := laptop.carry(laptop, trip{to: "app"})
	wantRefusal(t, err, wire.CodeUsage, "already")
}

func TestUnusualClones(t *testing.T) {
	t.Parallel()
	const history = "cd app; for i in 1 2; do echo $i >>one; git commit -qam $i; done; git config uploadpack.allowFilter true; cd ..; "
	for name, script := range map[string]string{
		"unborn":          "git init -qb trunk c; cd c; echo x >staged; git add staged",
		"detached":        "git clone -q app c; cd c; git checkout -q --detach",
		"linked worktree": "git -C app worktree add -q ../c -b side; cd c",
		"shallow":         history + "git clone -q --depth 1 file://$PWD/app c; cd c",
		"sha256":          "git init -q --object-format=sha256 c; cd c; echo x >one; git add one; git commit -qm first",
		"split index":     "git clone -q app c; cd c; git update-index --split-index --index-version 4",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			laptop, host := newPair(t)
			laptop.sh(".", script+"; echo new >new")
			first := laptop.mirror(host, trip{from: "c"})
			laptop.sh("c", "git add .; git commit -qm next; echo again >new")
			want(t, "the folder", laptop.mirror(host, trip{from: "c"}).dir, first.dir)
			host.sh(first.dir, "git fsck --strict")
		})
	}
	t.Run("partial", func(t *testing.T) {
		t.Parallel()
		laptop, host := newPair(t)
		laptop.sh(".", history+"git clone -q --filter=blob:none file://$PWD/app c; cd c; echo x >two; git commit -qam two")
		before := laptop.files("c", true)
		_, err := laptop.carry(host, trip{from: "c"})
		wantRefusal(t, err, wire.CodeUnsupported, "partial clone")
		want(t, "a repository was made", exists(host.Home+"/c"), false)
		host.sh(".", "git clone -q --filter=blob:none file://"+laptop.Home+"/app")
		laptop.must(host, trip{from: "c"})
		want(t, "the clone", laptop.files("c", true), before)
		want(t, "the state", host.state("app"), laptop.state("c"))
	})
	t.Run("shallow target", func(t *testing.T) {
		t.Parallel()
		laptop, host := newPair(t)
		laptop.sh(".", history)
		host.sh(".", "git clone -q --depth 1 file://"+laptop.Home+"/app")
		laptop.sh("app", "git checkout -qb side HEAD~2; echo x >two; git commit -qam side; git checkout -q main; git merge -q --no-edit side")
		laptop.mirror(host, trip{})
		host.sh("app", "git fsck --strict")
	})
	t.Run("sparse and autocrlf", func(t *testing.T) {
		t.Parallel()
		laptop, host := newPair(t)
		laptop.sh(".", `git clone -q -c core.autocrlf=true --sparse app c; printf 'new\r\n' >>c/one`)
		laptop.must(host, trip{from: "c"})
		want(t, "the files", host.sh("c", "cat one two; git status --short; wc -l <src/code | tr -d ' '"), "1\r\nnew\r\n2\n M one\n50")
	})
}

func TestSubmodulesAndLFSAreRefusedByName(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", "echo '*.psd filter=lfs' >src/.gitattributes; git init -q nested; git -C nested commit -qm first --allow-empty")
	want(t, "the warning", laptop.must(host, trip{}).warned("stay behind: nested"), true)
	laptop.sh("app", "echo x >src/art.psd")
	laptop.refused(host, trip{}, wire.CodeUnsupported, "LFS", "src/art.psd")
	laptop.sh("app", "rm src/art.psd; git add nested")
	laptop.refused(host, trip{}, wire.CodeUnsupported, "submodules", "nested")
}

func TestWorktreeGetsTheUncommittedWork(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", "git checkout -qb fix; echo x >one; git add one; echo y >new")
	if _, err := laptop.carry(host, trip{Carry: wire.Carry{Worktree: "fix"}, cutAfter: 3}); err == nil || !exists(host.Home+"/app/.git") {
		t.Fatalf("the cut did not leave an empty repository: %v", err)
	}
	for _, branch := range []string{"fix", "try/second"} {
		made := laptop.must(host, trip{Carry: wire.Carry{Worktree: branch, Setup: true}})
		want(t, "the folder", made.dir, "app.worktrees/"+branch)
		want(t, "the state", host.state(made.dir), strings.Replace(laptop.state("app"), "branch.head fix", "branch.head "+branch, 1))
		want(t, "a set-up is due", made.Made.Setup.ID != "", true)
		host.live = made.dir
	}
	want(t, "the main checkout", host.sh("app", "git status --short; cat one"), "1")
}

func TestIDTakesEffectOnce(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	first := laptop.must(host, trip{id: "a"})
	laptop.sh("app", "echo x >one; git commit -qam one")
	if again := laptop.must(host, trip{id: "a"}); !again.Replayed || again.Made.Commit != first.Made.Commit || host.sh("app", "cat one") != "1" {
		t.Errorf("the repeat gave %+v", again.Made)
	}
	laptop.refused(host, trip{id: "a", to: "other"}, wire.CodeConflict)
}
