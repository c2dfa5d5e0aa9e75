package git

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// home is a folder with the repository app, and the real git to work on it.
type home struct {
	Git
	t     *testing.T
	root  string
	state registry.Registry
}

func newHome(t *testing.T) home {
	t.Helper()
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	program, err := exec.LookPath("git")
	check(t, err)
	env := []string{"HOME=" + root, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	h := home{Git{Program: proc.Program{Path: program, Args: []string{"git"}, Env: env}, Dir: root + "/app"}, t, root, registry.Registry(t.TempDir())}
	_, err = h.state.Open()
	check(t, err)
	h.sh(`git config --global user.name Dev; git config --global user.email dev@example.com; git config --global protocol.file.allow always
		git init -qb main app; cd app; mkdir src; seq 50 >src/code; seq 100 140 >old; echo 1 >doomed; echo 2 >tool; echo .env >.gitignore
		git add .; git commit -qm first`)
	return h
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func wantRefusal(t *testing.T, err error, code wire.Code, parts ...string) {
	t.Helper()
	if err == nil || wire.CodeOf(err) != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) }) {
		t.Fatalf("want %s with %q, got %v", code, parts, err)
	}
}

func (h home) sh(script string) string {
	h.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = h.root, h.Program.Env
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(bytes.TrimSpace(output))
}

func (h home) at(dir string) wire.Workspace {
	found, _ := workspace.Resolve(filepath.Join(h.root, dir), nil)
	return found
}

func (h home) create(from string, worktree wire.Worktree) (wire.Made, error) {
	created, err := h.worktrees().Create(h.t.Context(), h.at(from), worktree, registry.Claim{ID: rand.Text()})
	return created.Made, err
}

func (h home) worktrees() Worktrees {
	return Worktrees{Git: h.Git, Registry: h.state, CheckUnused: func(string, string) error { return nil }}
}

// remove removes the worktree of app at dir, in whatever state it is.
func (h home) remove(dir string, force bool) error {
	_, err := h.worktrees().Remove(h.t.Context(), workspace.Planned(filepath.Join(h.root, dir), h.Dir, ""), Removal{Force: force})
	return err
}

// changed names the files of a diff.
func (h home) changed(in Git, with Comparison) string {
	h.t.Helper()
	diff, _, err := in.Diff(h.t.Context(), with)
	check(h.t, err)
	var paths []string
	for _, file := range diff.Files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

func (h home) worktree(branch string) Git {
	h.t.Helper()
	made, err := h.create("app", wire.Worktree{Branch: branch})
	check(h.t, err)
	return h.In(made.Workspace.Path)
}

func TestResolverAgreesWithGit(t *testing.T) {
	h := newHome(t)
	h.sh(`git clone -q app lib; git clone -q --bare app store.git; git -C store.git worktree add -q ../of-bare main
		git init -qb inner app/src/nested; git clone -q --separate-git-dir apart.git app apart; mkdir -p notes/deep
		cd app; git submodule -q add ../lib vendor/lib; git worktree add -qb fix/a ../linked; git worktree add -q --detach ../loose`)
	for _, c := range []struct {
		dir, path, repo, branch string
		kind                    wire.WorkspaceKind
	}{
		{"app/src", "app", "app", "main", wire.WorkspaceGit},
		{"app/.git/refs", "app", "app", "main", wire.WorkspaceGit},
		{"app/src/nested", "app/src/nested", "app/src/nested", "inner", wire.WorkspaceGit},
		{"app/vendor/lib/src", "app/vendor/lib", "app/vendor/lib", "main", wire.WorkspaceGit},
		{"linked/src", "linked", "app", "fix/a", wire.WorkspaceGit},
		{"loose", "loose", "app", "", wire.WorkspaceGit},
		{"apart/src", "apart", "apart", "main", wire.WorkspaceGit},
		{"store.git/refs/heads", "store.git", "store.git", "main", wire.WorkspaceBare},
		{"of-bare/src", "of-bare", "store.git", "main", wire.WorkspaceGit},
		{"notes/deep", "notes", "notes", "", wire.WorkspaceFolder},
	} {
		got, _ := workspace.Resolve(h.root+"/"+c.dir, []string{h.root + "/notes"})
		want(t, c.dir, [4]string{got.Path, got.Repo, got.Branch, string(got.Kind)}, [4]string{h.root + "/" + c.path, h.root + "/" + c.repo, c.branch, string(c.kind)})
	}
	want(t, "the worktrees of app", len(workspace.Worktrees(h.at("app"))), 3)

	for from, repo := range map[string]string{"linked": "app", "store.git": "store.git", "of-bare": "store.git", "app/vendor/lib": "app/vendor/lib", "apart": "apart.git"} {
		made, err := h.create(from, wire.Worktree{Branch: "from/" + from})
		check(t, err)
		want(t, "the repository of a worktree made from "+from, made.Workspace.Repo, h.root+"/"+repo)
		_, err = h.worktrees().Remove(t.Context(), made.Workspace, Removal{})
		check(t, err)
	}
}

func TestFailedCreationLeavesNothing(t *testing.T) {
	h := newHome(t)
	h.sh(`git -C app branch taken/below; git init -q empty`)
	const state = `git -C app for-each-ref; git -C app worktree list; ls`
	before := h.sh(state)
	for _, branch := range []string{"a b", "../up", "-f", "HEAD", "x.lock", "a~1", "@{-1}", "/abs", ""} {
		_, err := h.create("app", wire.Worktree{Branch: branch})
		wantRefusal(t, err, wire.CodeUsage, "cannot name a branch")
	}
	_, err := h.create("app", wire.Worktree{Branch: "main"})
	wantRefusal(t, err, wire.CodeNameInUse, "is checked out in")
	_, err = h.create("app", wire.Worktree{Branch: "new", Base: "nowhere"})
	wantRefusal(t, err, wire.CodeFailed, "no commit nowhere")
	_, err = h.create("empty", wire.Worktree{Branch: "new"})
	wantRefusal(t, err, wire.CodeFailed, "commit first")
	_, err = h.create("app", wire.Worktree{Branch: "taken"})
	wantRefusal(t, err, wire.CodeFailed, "taken/below")
	h.sh(`cd app; echo 'tool filter=bad' >.git/info/attributes; git config filter.bad.required true; git config filter.bad.smudge 'echo the filter objects >&2; false'`)
	_, err = h.create("app", wire.Worktree{Branch: "deep/new"})
	wantRefusal(t, err, wire.CodeFailed, "the filter objects")
	want(t, "what is there", h.sh(state), before)
}

func TestCopyBringsOnlyWhatIsInsideAndUntracked(t *testing.T) {
	h := newHome(t)
	h.sh(`echo private >outside; cd app; echo KEY >.env; chmod 600 .env; mkdir -p conf/sub; echo deep >conf/sub/a; echo edited >tool; ln -s ../outside link`)
	made, err := h.create("app", wire.Worktree{Branch: "b", Copy: []string{".env*", "conf", "tool", "absent", "link"}})
	check(t, err)
	want(t, "the files", h.sh(`cd app.worktrees/b; cat .env conf/sub/a tool; ls -l .env | cut -c-10; test ! -e link`), "KEY\ndeep\n2\n-rw-------")
	if len(made.Warnings) != 1 || !strings.HasPrefix(made.Warnings[0], "link was not copied") {
		t.Fatalf("warnings: %q", made.Warnings)
	}
}

func TestPatchRebuildsTheWorktree(t *testing.T) {
	h := newHome(t)
	in := h.worktree("b")
	h.sh(`git config --global diff.noprefix true; git config --global color.ui always; git config --global diff.context 0
		git clone -q app clone; (cd app; echo later >later; git add later; git commit -qm later)
		cd app.worktrees/b; echo committed >>src/code; git mv old 'new name'; git commit -qam work
		echo uncommitted >>src/code; rm doomed; chmod +x tool; printf '\0\1\2' >blob; : >empty; ln -s tool link; echo secret >.env
		echo staged >staged; git add staged; printf 'caf\351\r\nno end' >latin
		for name in 'é "q"' ':colon' '-dash' "$(printf 'tab\tand\nline')"; do echo "x$name" >"./$name"; done`)
	const status = `git -C app.worktrees/b status --porcelain; ls app/.git/worktrees/b`
	before := h.sh(status)
	diff, _, err := in.Diff(t.Context(), Comparison{})
	check(t, err)
	want(t, "the worktree's own state", h.sh(status), before)
	wanted := []wire.FileDiff{
		{Path: "-dash", Status: "added", Added: 1},
		{Path: ":colon", Status: "added", Added: 1},
		{Path: "blob", Status: "added", Binary: true},
		{Path: "doomed", Status: "deleted", Removed: 1},
		{Path: "empty", Status: "added"},
		{Path: "latin", Status: "added", Added: 2},
		{Path: "link", Status: "added", Added: 1},
		{Path: "new name", Status: "renamed", From: "old"},
		{Path: "src/code", Status: "modified", Added: 2},
		{Path: "staged", Status: "added", Added: 1},
		{Path: "tab\tand\nline", Status: "added", Added: 2},
		{Path: "tool", Status: "modified"},
		{Path: `é "q"`, Status: "added", Added: 1},
	}
	if !slices.Equal(diff.Files, wanted) {
		t.Fatalf("got %+v\nwant %+v", diff.Files, wanted)
	}
	check(t, os.WriteFile(h.root+"/patch", diff.Patch, 0o600))
	const tree = "; git add -A; git write-tree"
	want(t, "the patched clone", h.sh("cd clone; git apply --whitespace=nowarn ../patch"+tree), h.sh("cd app.worktrees/b"+tree))
}

func TestBaseIsWhereTheWorkBegan(t *testing.T) {
	h := newHome(t)
	changed := func(in Git, revision, started string) string {
		t.Helper()
		return h.changed(in, Comparison{Revision: revision, Commit: started})
	}
	first := h.sh(`cd app; git rev-parse HEAD; git branch behind; echo >second; git add .; git commit -qm second`)
	want(t, "a branch that was behind already", changed(h.worktree("behind"), "", ""), "")
	in := h.worktree("b")
	h.sh(`cd app; echo >third; git add .; git commit -qm third; cd ../app.worktrees/b; echo >own; git add .; git commit -qm own; git rebase -q main`)
	want(t, "a rebased branch", changed(in, "", ""), "own")
	want(t, "a base that is named", changed(in, "behind", ""), "own second third")
	want(t, "the main checkout", changed(h.Git, "", first), "second third")
	merged := h.worktree("merged")
	h.sh(`cd app.worktrees/merged; echo >done; git add .; git commit -qm done; git -C ../../app merge -q merged; cd ../..; git init -q fresh; echo >fresh/new`)
	want(t, "a merged branch", changed(merged, "", ""), "done")
	want(t, "a repository without a commit", changed(h.In(h.root+"/fresh"), "", ""), "new")
	_, _, err := in.Diff(t.Context(), Comparison{Revision: "nowhere"})
	wantRefusal(t, err, wire.CodeUsage, "nowhere")
}

func TestPatchPastTheLimitKeepsItsSummary(t *testing.T) {
	h := newHome(t)
	line := strings.Repeat("x", 1023) + "\n"
	check(t, os.WriteFile(h.Dir+"/huge", []byte(strings.Repeat(line, wire.MaxPatch/len(line)+1)), 0o600))
	diff, _, err := h.Diff(t.Context(), Comparison{Revision: "HEAD"})
	check(t, err)
	if !diff.TooLarge || diff.Patch != nil || len(diff.Files) != 1 {
		t.Fatalf("too large: %v, %d bytes, %+v", diff.TooLarge, len(diff.Patch), diff.Files)
	}
}

func TestRemovalNamesWhatWouldBeLost(t *testing.T) {
	h := newHome(t)
	remove := h.remove
	wantRefusal(t, remove("app", true), wire.CodeForbidden, "never removed")
	h.sh(`git -C app branch mine; git config --global status.showUntrackedFiles no`)
	for _, branch := range []string{"fix/merged", "forced", "mine"} {
		h.worktree(branch)
	}
	h.sh(`cd app.worktrees/fix/merged; echo >>tool; git commit -qam 'Sharpen the tool'; echo >notes
		cd ../../forced; echo >>old; git commit -qam kept; echo >dropped`)
	wantRefusal(t, remove("app.worktrees/fix/merged", false), wire.CodeUnsavedWork, "?? notes", "Sharpen the tool")
	h.sh(`rm app.worktrees/fix/merged/notes`)
	wantRefusal(t, remove("app.worktrees/fix/merged", false), wire.CodeUnsavedWork, "Sharpen the tool")
	h.sh(`git -C app merge -q fix/merged`)
	check(t, remove("app.worktrees/fix/merged", false))
	check(t, remove("app.worktrees/forced", true))
	check(t, remove("app.worktrees/mine", false))
	want(t, "what is left", h.sh(`ls; git -C app branch --format='%(refname:short)'`), "app\nforced\nmain\nmine")
}

func FuzzParseDiff(f *testing.F) {
	f.Add([]byte(":100644 100644 a b M\x00f\x00:100644 100644 a b R090\x00g\x00h\x001\t2\tf\x00-\t-\t\x00g\x00h\x00\x00diff --git a/f b/f\n"))
	f.Add([]byte(":\x00"))
	f.Fuzz(func(t *testing.T, output []byte) {
		diff := parseDiff(output)
		if !bytes.HasSuffix(output, diff.Patch) {
			t.Fatalf("the patch %q is not the end of the output", diff.Patch)
		}
		for _, file := range diff.Files {
			if !bytes.Contains(output, []byte(file.Path)) || file.Status == "" {
				t.Fatalf("invented %+v", file)
			}
		}
	})
}
