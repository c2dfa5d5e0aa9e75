//go:build unix

package checkpoint

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// prune makes the repository forget all that its refs do not reach.
const prune = `; git reflog expire --expire=now --all; git gc -q --prune=now`

// manyFiles makes enough files for a first snapshot to take their content from the repository.
const manyFiles = `mkdir many; for i in $(seq 520); do printf "$i\n" >many/$i; done; `

func TestRestoreAndUndoBringBackEveryByte(t *testing.T) {
	const conflict = `git checkout -qb side; echo side >old; git commit -qam side; git checkout -q main; echo main >old; git commit -qam main; git merge side || true`
	for name, c := range map[string]struct{ before, after string }{
		"files, modes and links":  {smallRepo + `; echo new >new; chmod 600 new; ln -s old link`, `rm old link; chmod +x tool; chmod 644 new; mkdir -p a/b link; echo 1 >a/b/c; echo 2 >link/x`},
		"a folder becomes a link": {smallRepo, `mv src ../outside; ln -s ../outside src`},
		"odd names":               {smallRepo + `; for n in ':(top)x' '-a' 'b c' '*' "$(printf 'n\nl\377')" 'q"\'; do echo 1 >"./$n"; done; git add -A`, `git reset -q; git clean -qf; echo 1 >':!y'`},
		"staged and intended":     {smallRepo + `; echo 1 >old; git add old; echo 2 >old; echo 3 >soon; cp soon gone; ln -s x link; chmod +x soon; git add -N soon gone link; rm gone`, `git add -A; git commit -qm next`},
		"a conflict":              {smallRepo + `; ` + conflict, `echo both >old; git commit -qam merged`},
		"flags":                   {smallRepo + `; git update-index --assume-unchanged old; git update-index --skip-worktree tool; echo 1 >old; echo 2 >tool`, `echo 3 >old; echo 4 >tool; git update-index --no-assume-unchanged old`},
		"a sparse checkout":       {smallRepo + `; mkdir doc; echo 1 >doc/a; git add .; git commit -qm doc; git sparse-checkout set --sparse-index src`, `echo 1 >src/code; echo 2 >src/new; git add -A; git commit -qm next`},
		"no commit yet":           {`git init -qb main; echo 1 >a; git add a; echo 2 >b`, `git add .; git commit -qm first`},
		"detached":                {smallRepo + `; git checkout -q --detach`, `git checkout -qb new; git commit -qm next --allow-empty`},
		"a branch left behind":    {smallRepo, `git commit -qm second --allow-empty; git checkout -qb new; git commit -qm third --allow-empty`},
		"rewritten and pruned":    {smallRepo + `; echo 1 >old; git commit -qam second; git gc -q; echo 2 >tool; git add tool; echo 3 >tool`, `git reset -q --hard HEAD~; git commit -q --amend -m other` + prune},
		"sha-256":                 {strings.Replace(smallRepo, "init", "init --object-format=sha256", 1) + `; echo 1 >new`, `rm new old; git commit -qam next` + prune},
		"a split index":           {smallRepo + `; git update-index --split-index --index-version 4`, `echo 1 >old; git add old`},
		"a linked worktree":       {`(mkdir ../main; cd ../main; ` + smallRepo + `; git worktree add -qb work ../app)`, `echo 1 >old; git commit -qam next`},
		"a shallow, partial clone": {
			`(mkdir ../up; cd ../up; ` + smallRepo + `; echo 1 >old; git commit -qam second; git config uploadpack.allowFilter true); git clone -q --depth 1 --filter=blob:none "file://$HOME/up" .; echo 2 >old; git commit -qam third`,
			`git reset -q --hard HEAD~` + prune},
		"a plain folder": {`mkdir a; echo 1 >a/b; echo 2 >c`, `rm -r a; echo 3 >c; echo 4 >d`},
		"a submodule":    {smallRepo + `; git clone -q . ../lib; git submodule -q add ../lib lib; git commit -qm lib; git init -q inner; echo 1 >inner/a`, `echo 1 >lib/old; echo 2 >lib/new; rm inner/a`},
		"line endings and filters": {
			`git init -qb main; git config core.autocrlf true; git config filter.rot.clean 'tr a-y b-z'; git config filter.rot.smudge false; echo 'secret filter=rot' >.gitattributes; ` +
				manyFiles + `printf 'a\r\nb\n' >mixed; printf 'a\n' >unix; echo abc >secret; touch -d 2020-01-01 * many/*; git add . 2>&1; git commit -qm first`,
			`rm -r many mixed unix secret; git commit -qam none; git checkout -q --orphan new; git commit -qm new; git branch -qD main` + prune},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, c.before)
			first, id := f.state(), f.take()
			f.sh(c.after)
			const branches = `git rev-parse -q --verify main 2>&1 || true`
			second, main := f.state(), f.sh(branches)
			undo, _ := f.rewind(id)
			f.want("restored", f.state(), first)
			_, err := f.Restore(t.Context(), Restore{From: undo, To: id})
			check(t, err)
			f.want("restored again", f.state(), first)
			f.sh(`test -e .git || exit 0; git fsck` + prune)
			f.rewind(undo)
			f.want("undone", f.state(), second)
			if !strings.Contains(c.after, "-qD main") {
				f.want("main", f.sh(branches), main)
			}
		})
	}
}

func TestAnySnapshotCanBeRestoredFromAnyOther(t *testing.T) {
	t.Parallel()
	paths := rapid.SampledFrom([]string{"a", "a/b", "a/b/c", "a.b", "old", "src", "src/code"})
	steps := []string{
		`clear; echo $N >$P`, `clear; echo $N >$P; chmod 750 $P`, `clear; ln -s $N $P`, `rm -rf $P`, `git add -A`, `git add $P`, `git add -N $P`,
		`git rm -qr --cached $P`, `git commit -qm $N`, `git commit -q --amend -m $N`, `git reset -q --hard HEAD~`, `git checkout -q --detach`, `git checkout -qb b$N`, `true` + prune,
	}
	const clear = `clear() { for d in $(dirname $(dirname $P)) $(dirname $P); do test -d $d -a ! -L $d || { rm -f $d; mkdir $d; }; done; rm -rf $P; }; `
	rapid.Check(t, func(r *rapid.T) {
		f := fixtureFor(r, t, smallRepo)
		var ids []ID
		var states []string
		for turn := range 4 {
			script := clear
			for n := range rapid.IntRange(1, 5).Draw(r, "steps") {
				script += fmt.Sprintf("P=%s N=%d%d; (%s) || true; ", paths.Draw(r, "path"), turn, n, rapid.SampledFrom(steps).Draw(r, "step"))
			}
			f.sh(script)
			ids, states = append(ids, f.take()), append(states, f.files(f.root())+f.sh(showIndex))
		}
		for _, i := range rapid.Permutation([]int{0, 1, 2, 3}).Draw(r, "order")[:3] {
			f.rewind(ids[i])
			f.want("restored", f.files(f.root())+f.sh(showIndex), states[i])
		}
		f.sh("git fsck")
	})
}

func TestRestoreNeverTouchesIgnoredFiles(t *testing.T) {
	f := newFixture(t, smallRepo+`; echo key >.env; echo first >notes`)
	id := f.take()
	f.sh(`printf 'build/\nnotes\n' >.gitignore; mkdir build; echo 1 >build/out; echo second >notes; echo other >.env; git add .env`)
	undo, notes := f.rewind(id)
	_, err := f.Restore(t.Context(), Restore{From: undo, To: id})
	check(t, err)
	f.want("files", f.sh(`cat .gitignore .env build/out notes`), ".env\nother\n1\nsecond")
	f.wantMention(notes, "in the way): notes")
	f.rewind(undo)
	f.want("files after the undo", f.sh(`cat .env build/out notes`), "other\n1\nsecond")
}

func TestRestoreLeavesWhatWasLeftOutAndSaysSo(t *testing.T) {
	f := newFixture(t, smallRepo+`; seq 1000 >large; git worktree add -q other`)
	f.limits.file = 1000
	first, err := f.Take(t.Context(), nil)
	check(t, err)
	f.wantMention(first.LeftOut, "MB): large", "many files): other")
	f.sh(`echo small >large; seq 2000 >old; echo 1 >other/new; git clone -q . clone`)
	_, notes := f.rewind(first.ID)
	f.want("files", f.sh(`cat large other/new clone/tool; wc -l <old`), "small\n1\ntool\n2000")
	f.wantMention(notes, "MB): large, old", "stay: clone")

	f.limits.store = f.used()
	f.sh(`echo more >more`)
	full, err := f.Take(t.Context(), nil)
	check(t, err)
	f.wantMention(full.LeftOut, "may take): more")
}

func TestRestoreLosesNoCommitAndNamesPushes(t *testing.T) {
	f := newFixture(t, smallRepo+`; git init -q --bare ../origin; git remote add origin ../origin`)
	id, first := f.take(), f.sh(`git rev-parse HEAD`)
	tip := f.sh(`git branch side; git commit -qm second --allow-empty; git rev-parse HEAD; git checkout -q side; git commit -qm third --allow-empty; git push -q origin side`)
	_, notes := f.rewind(id)
	f.want("HEAD and main", f.sh(`git rev-parse HEAD main`), first+"\n"+tip)
	f.wantMention(notes, "main has other commits", "origin/side")

	f.sh(`git branch -qf main; git checkout -q side; git worktree add -q ../elsewhere main`)
	_, notes = f.rewind(id)
	f.wantMention(notes, "another worktree")
}

func TestRestoreNamesTheCommitsThatItTakesOffAndOnlyItsOwnPushes(t *testing.T) {
	f := newFixture(t, smallRepo+`; git init -q --bare ../origin; git remote add origin ../origin; git worktree add -qb theirs ../elsewhere`)
	id := f.take()
	f.sh(`git push -q origin HEAD:refs/heads/ours; git commit -qm 'Landed work' --allow-empty; cd ../elsewhere; git commit -qm other --allow-empty; git push -q origin theirs`)
	restored, err := f.Restore(t.Context(), Restore{From: f.take(), To: id, Since: time.Unix(1, 0)})
	check(t, err)
	f.want("the notes", strings.Join(restored.Notes, "\n"),
		"a push cannot be taken back, and later commits stay on: origin/ours\nthese commits are no longer on main: "+f.sh(`git rev-parse --short main@{1}`)+" Landed work")
}

func TestRestoreThatFailedHalfwayCompletesWhenRepeated(t *testing.T) {
	f := newFixture(t, smallRepo)
	first, id := f.state(), f.take()
	f.sh(`echo 1 >src/code; rm old; echo 2 >new; git add -A; git commit -qm next; touch .git/index.lock`)
	second, request := f.state(), Restore{From: f.take(), To: id}
	if _, err := f.Restore(t.Context(), request); err == nil {
		t.Fatal("it passed over the lock of the index")
	}
	f.want("refused", f.state(), second)
	f.sh(`mv .git/index.lock .git/refs/heads/main.lock; echo half >` + scratchName("src/code"))
	if _, err := f.Restore(t.Context(), request); err == nil {
		t.Fatal("it passed over the lock of the branch")
	}
	// A power cut would have left the locks, and the sign that they are the restore's own.
	f.sh(`touch ../store/restoring; touch .git/index.lock .git/refs/heads/main.lock`)
	_, err := f.Restore(t.Context(), request)
	check(t, err)
	f.want("repeated", f.state(), first)
}

func TestRestoreIntoANewWorktree(t *testing.T) {
	f := newFixture(t, smallRepo+`; echo 1 >old; git commit -qam second; echo 2 >tool; git add tool; echo 3 >new; rm src/code`)
	state, id := f.files(f.root())+f.sh(showIndex), f.take()
	f.sh(`git reset -q --hard HEAD~` + prune + `; git worktree add -qb fork ../fork`)
	source, fork := f.state(), f.at("fork")
	_, err := f.RestoreInto(t.Context(), id, fork.root())
	check(t, err)
	f.want("the fork", f.files(fork.root())+fork.sh(showIndex), state)
	f.want("its branch", fork.sh(`git branch --show-current`), "fork")
	f.want("the source", f.state(), source)
}

func TestRestoreLeavesOtherPathsAndLaterEdits(t *testing.T) {
	f := newFixture(t, smallRepo)
	id := f.take()
	f.sh(`echo 1 >old; echo 2 >tool; echo 3 >new; echo 4 >src/code; git add old`)
	request := Restore{From: f.take(), To: id, Paths: []string{"old", "tool", "new"}}
	f.sh(`echo 5 >tool; echo 6 >new`)
	restored, err := f.Restore(t.Context(), request)
	check(t, err)
	f.want("files and index", f.sh(`cat old tool new src/code; git show :old`), "old\n5\n6\n4\n1")
	f.wantMention(restored.Notes, "meanwhile): new, tool")
}
