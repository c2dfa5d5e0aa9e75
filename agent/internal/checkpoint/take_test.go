//go:build unix

package checkpoint

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSnapshotsLeaveNoTraceInTheRepository(t *testing.T) {
	f := newFixture(t, manyFiles+smallRepo+`; mkdir .git/hooks; printf '#!/bin/sh\ntouch "$HOME/app/.git/ran"; cat' >.git/spy; chmod +x .git/spy
		for hook in post-index-change reference-transaction pre-auto-gc; do cp .git/spy .git/hooks/$hook; done
		git config core.fsmonitor .git/spy; git config filter.spy.clean .git/spy; git config core.untrackedCache true; echo '* filter=spy' >.gitattributes`)
	const trace = `find .git -type f -printf '%p %s %T@\n' | sort`
	before, first := f.sh(trace), f.take()
	f.sh(`echo 1 >old; echo 2 >new; touch tool`)
	_, _, err := f.Diff(t.Context(), Comparison{From: first, To: f.take()})
	check(t, err)
	f.want("the git folder", f.sh(trace), before)
}

func TestTheRepositoryIsLinkedOrElseCopied(t *testing.T) {
	for name, pinned := range map[string]int64{"linked": defaultLimits.pinned, "copied": 0} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, smallRepo)
			f.limits.pinned = pinned
			state, id := f.state(), f.take()
			f.want("it copied nothing", f.used() == 0, pinned > 0)
			f.sh(`echo 1 >old; git commit -qam second; echo 2 >tool; git add tool; echo 3 >tool`)
			laterState, later := f.state(), f.take()
			f.sh(`git rm -qrf .; git commit -qm other --allow-empty; git reset -q $(git commit-tree -m new HEAD^{tree})` + prune)
			f.rewind(id)
			f.want("the first", f.state(), state)
			f.rewind(later)
			f.want("the second", f.state(), laterState)
			f.sh(`git fsck`)
		})
	}
}

func TestAStampIsTrustedOnlyOnceTheClockHasMovedOn(t *testing.T) {
	now := time.Unix(100, 5)
	file := stat{size: 1, modified: now.UnixNano(), changed: now.UnixNano()}
	rewritten := file
	rewritten.changed++
	later := now.Add(time.Second)
	if file.stamp(now) != 0 || file.stamp(later) == 0 || file.stamp(later) == rewritten.stamp(later) {
		t.Fatal(file.stamp(now), file.stamp(later), rewritten.stamp(later))
	}
}

func TestLargePlainFoldersAndHomesAreRefused(t *testing.T) {
	f := newFixture(t, `seq 100 >a; mkdir deps; touch deps/1 deps/2 deps/3`)
	refused := func(store *Store) bool {
		_, err := store.Take(t.Context(), nil)
		return wire.CodeOf(err) == wire.CodeTooLarge
	}
	f.limits.folderFiles = 3
	f.want("too many files", refused(f.Store), true)
	f.sh(`echo deps >.gitignore`)
	f.want("ignored files count", refused(f.Store), false)
	f.limits.folderBytes = 100
	f.want("too many bytes", refused(f.Store), true)
	f.want("the home folder", refused(Open(t.TempDir()+"/store", f.user.In(f.home))), true)
	dotfiles := &wire.Session{Cwd: f.root(), Workspace: &wire.Workspace{Kind: wire.WorkspaceGit, Path: f.home}}
	f.want("the root in a repository of dotfiles", Root(dotfiles, f.home), f.root())
	f.want("the root of a subfolder", Root(dotfiles, "/elsewhere"), f.home)
}

func TestATornRecordIsAbsent(t *testing.T) {
	f := newFixture(t, smallRepo)
	state, first := f.state(), f.take()
	f.sh(`echo 1 >old`)
	torn := f.take()
	f.sh(`truncate -s -3 ../store/log; truncate -s +3 ../store/log; printf x | dd of=../store/log bs=1 seek=$(($(wc -c <../store/log) - 20)) conv=notrunc 2>&1`)
	if _, err := f.Describe(torn); err == nil {
		t.Fatal("the torn snapshot is there")
	}
	f.rewind(first)
	f.want("restored", f.state(), state)

	f.sh(`sed -i '1s/1$/2/' ../store/log`)
	_, err := f.Take(t.Context(), nil)
	f.want("a newer log", wire.CodeOf(err), wire.CodeNewerFormat)
}

func TestCompactingKeepsEverySnapshot(t *testing.T) {
	f := newFixture(t, `seq 20000 >list`)
	state, first := f.state(), f.take()
	for range maxSmallPacks {
		f.sh(`echo more >>list`)
		f.take()
	}
	before := f.used()
	check(t, f.Compact(t.Context()))
	f.want("it shrank", f.used() < before/5, true)
	f.rewind(first)
	f.want("restored", f.state(), state)
}

func TestDiffIsAPatchBetweenSnapshots(t *testing.T) {
	f := newFixture(t, smallRepo+`; cp -a . ../copy`)
	first := f.take()
	f.sh(`mv src/code src.go; echo 1 >>old; chmod +x tool; mkdir -p a/b; printf '\0\1' >a/b/c; ln -s old a.link; echo key >.env; git add -A; git commit -qm next; rm .env`)
	second, files := f.take(), f.files(f.root())
	check(t, f.Name("reviewed", first))
	named, err := f.Named("reviewed")
	check(t, err)
	check(t, os.RemoveAll(f.root()))
	diff, _, err := f.Diff(t.Context(), Comparison{From: named, To: second})
	check(t, err)
	f.want("files", diff.Files, "[{a.link added  1 0 false} {a/b/c added  0 0 true} {old modified  1 0 false} {src.go renamed src/code 0 0 false} {tool modified  0 0 false}]")
	check(t, os.WriteFile(f.home+"/patch", diff.Patch, 0o600))
	applied := f.at("copy")
	applied.sh(`git apply ../patch`)
	f.want("applied", f.files(applied.root()), files)
}

func TestExportCarriesOnlyWhatTheTargetLacks(t *testing.T) {
	f := newFixture(t, `head -c 200000 /dev/urandom >noise; `+smallRepo+`; git clone -q . ../target`)
	target, haves := f.at("target"), []string{f.sh(`git rev-parse HEAD`), strings.Repeat("1", 40), "--all"}
	var ids []ID
	var states []string
	var last ID
	for _, step := range []string{`echo 1 >old; git commit -qam second; echo 2 >new`, `echo 3 >tool; git add tool; echo 4 >tool`} {
		f.sh(step)
		ids, states = append(ids, f.take()), append(states, f.state())
		var export bytes.Buffer
		var err error
		last, err = f.Export(t.Context(), &export, haves, last)
		check(t, err)
		f.want("it is small", export.Len() < 5000, true)
		for range 2 {
			check(t, target.Import(t.Context(), bytes.NewReader(export.Bytes())))
		}
	}
	for i, id := range ids {
		target.rewind(id)
		f.want("restored on the target", target.state(), states[i])
	}
}

func TestImportedSnapshotsCannotWriteOutsideTheWorkspace(t *testing.T) {
	f := newFixture(t, smallRepo+`; git clone -q . ../target; ln -s .git link; echo payload >payload`)
	target := f.at("target")
	f.take()
	carry := func(path string) (ID, error) {
		log, err := f.readLog()
		check(t, err)
		log.records = log.records[:1]
		state, err := log.latest()
		check(t, err)
		state.ID = newID()
		check(t, f.appendRecord(log, state.header, []entry{{path: path, file: find(state.entries, "payload").file}}))
		var export bytes.Buffer
		_, err = f.Export(t.Context(), &export, nil, "")
		check(t, err)
		return state.ID, target.Import(t.Context(), &export)
	}
	for _, path := range []string{"../planted", "/planted", "a/../../planted"} {
		_, err := carry(path)
		f.want(path, wire.CodeOf(err), wire.CodeBadFrame)
	}
	for _, path := range []string{".git/planted", "src/.GIT/planted", "link/planted"} {
		id, err := carry(path)
		check(t, err)
		target.rewind(id)
		f.want(path, f.sh(`find .. -path '*/.[gG][iI][tT]/planted'`), "")
	}
}

func TestAStoreThatCouldNotBeMadeIsMadeLater(t *testing.T) {
	f := newFixture(t, smallRepo+"; echo new >new")
	check(t, os.MkdirAll(f.path("HEAD"), 0o700)) // Like a full disk, this keeps the file from being written.
	if _, err := f.Take(t.Context(), nil); err == nil {
		t.Fatal("the first snapshot met no obstacle")
	}
	check(t, os.Remove(f.path("HEAD")))
	f.take()
}

func FuzzLog(f *testing.F) {
	record, _ := encodeRecord(header{ID: "a"}, []entry{{path: "a/b", file: file{regular, 0o644, "blob"}, index: "\x00\x00\x01x"}})
	f.Add(record, "100644 00 0\ta\x00  ctime: 1:2\n  mtime: 1:2\n  size: 3\tflags: 0\n")
	f.Fuzz(func(_ *testing.T, data []byte, listing string) {
		_, _ = parseIndex(listing)
		_, _ = parseLog(append([]byte(logStart), data...))
		entries, _ := decodeEntries(string(data))
		for _, e := range entries {
			e.blobs()
		}
	})
}

func TestAFailedImportBlocksNoLaterSnapshot(t *testing.T) {
	f := newFixture(t, smallRepo)
	f.take()
	// A full disk stops git just after it has claimed the pack's name.
	f.sh(`cp -R ../store ../before; echo new >new`)
	f.take()
	f.sh(`for pack in ../store/objects/pack/*.pack; do touch "../before/objects/pack/$(basename "$pack" .pack).keep"; done
		rm -rf ../store; mv ../before ../store`)
	wanted, again := f.state(), f.take()
	f.sh(`rm new`)
	f.rewind(again)
	f.want("the workspace", f.state(), wanted)
}

func TestAnUnchangedWorkspaceWritesNothingAndEachChangeIsSeen(t *testing.T) {
	f := newFixture(t, smallRepo+`; echo 1 >new`)
	// A snapshot settles once the clock has moved past its files' times.
	settled := func() ID {
		for last, next := ID(""), f.take(); ; last, next = next, f.take() {
			log, err := f.readLog()
			check(t, err)
			state, err := log.latest()
			check(t, err)
			if next == last && state.IndexStamp != 0 && !slices.ContainsFunc(state.entries, func(e entry) bool { return e.stamp == 0 }) {
				return next
			}
		}
	}
	for _, change := range []string{`cp -p old ../times; echo new >old; touch -r ../times old`, `touch zz`, `touch aa`, `chmod 600 new`, `mkdir -p .git/info; echo zz >.git/info/exclude`, `rm new`} {
		before := settled()
		f.sh(change)
		_, from, to, err := f.readPair(before, f.take())
		check(t, err)
		f.want("the files changed by "+change, len(compareFiles(from, to, nil).files), 1)
	}
}

func TestNoTimeGoesIntoComparingOneFileWithAnother(t *testing.T) {
	f := newFixture(t, `seq 1000 >a; seq 1001 >b`)
	f.take()
	f.wantMention([]string{f.sh(`git verify-pack --stat-only ../store/objects/pack/*.idx`)}, "non delta: 2 objects")
}
