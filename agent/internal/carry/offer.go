package carry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// recentCommits is how many of the newest commits an offer lists. Older ones are sampled ever more thinly.
const recentCommits = 64

// source is a workspace that is being sent.
type source struct {
	Host
	request *wire.Carry
	path    string
	git     git.Git
	files   *folder
	offer   wire.Offer
	// partial is set in a partial clone.
	partial  bool
	warnings []string
}

// describe makes the offer of the workspace that holds dir. The caller closes s.files.
func (s *source) describe(ctx context.Context, dir string) error {
	found, inGit := workspace.Resolve(dir, nil)
	// A repository of dotfiles would take the user's logins along as untracked files.
	inGit = inGit && found.Kind == wire.WorkspaceGit && !workspace.Within(s.Home, found.Path)
	switch {
	case !inGit && !s.request.Move:
		return wire.Errorf(wire.CodeUsage, "%s is not in the clone of a project; run this in one", dir)
	case !inGit:
		found = wire.Workspace{Path: dir, Repo: dir}
	}
	below, _ := filepath.Rel(found.Path, dir)
	s.path = found.Path
	s.offer = wire.Offer{
		Source: s.identify(found.Path), Repo: s.identify(found.Repo), Home: workspace.Within(s.Home, found.Path),
		Name: strings.TrimSuffix(filepath.Base(found.Repo), ".git"), Folder: wire.RawPath(filepath.ToSlash(below)),
	}
	if s.offer.Home {
		s.warnings = append(s.warnings, "the files in "+dir+" stay where they are, since a home folder is never carried")
		return nil
	}
	var past received
	if err := s.Registry.ReadCarryNote(receivedKey(s.path), &past); err != nil {
		return err
	}
	if len(past.Pending) > 0 {
		s.warnings = append(s.warnings, "the last push or move to "+s.path+" was interrupted, so its files may be incomplete")
	}
	s.offer.Lineage = past.Lineage
	if inGit {
		return s.describeCheckout(ctx, past.Last)
	}
	return s.describeFolder()
}

func (s *source) describeFolder() (err error) {
	if s.files, err = openFolder(s.path, ""); err != nil {
		return err
	}
	names := map[string]bool{}
	err = s.files.walk(".", func(name string) error {
		if path.Base(name) == ".git" {
			return wire.Errorf(wire.CodeUnsupported, "the plain folder %s holds the repository %s, so it cannot be carried; resume the session in one repository first", s.path, path.Dir(name))
		}
		names[name] = false
		return s.checkCount(len(names))
	})
	if err != nil {
		return err
	}
	return s.describePaths(status{}, names)
}

func (s *source) checkCount(paths int) error {
	if paths > maxPaths {
		return wire.Errorf(wire.CodeTooLarge, "%s has over %d files that are not committed; commit, ignore or remove some", s.path, maxPaths)
	}
	return nil
}

func (s *source) describeCheckout(ctx context.Context, last *carried) error {
	program, err := s.Git()
	if err == nil {
		err = checkNotRebasing(s.path)
	}
	if err != nil {
		return err
	}
	// Without a protocol, a partial clone cannot fetch what it lacks.
	s.git = program.In(s.path).Configured("core.fsmonitor=false").With("GIT_ALLOW_PROTOCOL=none")
	var commits string
	var reading sync.WaitGroup
	reading.Go(func() {
		s.readConfig(ctx)
		commits, _ = run(ctx, s.git, "rev-list", "--first-parent", "HEAD", "--") // This fails before the first commit.
	})
	if s.request.Move || s.request.Worktree != "" {
		reading.Go(func() { s.offer.Base = s.git.Base(ctx) })
	}
	now, err := readStatus(ctx, s.git, true)
	if reading.Wait(); err != nil {
		return err
	}
	offer := &s.offer
	offer.Snapshot = wire.Snapshot{Head: now.head, Branch: now.branch, Merging: mergingCommits(s.path)}
	offer.History, offer.Shallow = sample(strings.Fields(commits)), shallowCommits(s.path)
	offer.Linked = now.head != "" && workspace.Linked(s.path)
	if s.files, err = openFolder(s.path, offer.Format); err != nil {
		return err
	}
	names, err := s.uncommitted(ctx, now)
	if err == nil {
		err = s.addIgnored(names, now, last)
	}
	if err == nil && s.request.Measure && now.head != "" {
		s.measure(ctx)
	}
	if err != nil {
		return err
	}
	return s.describePaths(now, names)
}

func (s *source) readConfig(ctx context.Context) {
	s.offer.Format = "sha1"
	settings, _ := run(ctx, s.git, "config", "-z", "--local", "--includes", "--get-regexp", `^(remote|extensions)\.`) // This fails if there are none.
	for _, setting := range records(settings) {
		key, value, _ := strings.Cut(setting, "\n")
		dot := strings.LastIndexByte(key, '.')
		name, isRemote := strings.CutPrefix(key[:dot], "remote.")
		switch field := key[dot+1:]; {
		case key == "extensions.objectformat":
			s.offer.Format = value
		case field == "promisor" || field == "partialclone":
			s.partial = true
		case isRemote && (field == "url" || field == "pushurl"):
			if strings.HasPrefix(value, ".") {
				value = filepath.Join(workspace.RepoKey(s.path), value)
			}
			// A URL that the target would refuse may hide a credential anywhere, so only its remote's name is sent.
			if value = withoutCredentials(value); !safeURL(value) {
				value = ""
			}
			s.offer.Remotes = append(s.offer.Remotes, wire.Remote{Name: name, URL: value, Push: field == "pushurl"})
		}
	}
}

// sample keeps the newest commits, the oldest, and a few dozen of those between.
func sample(commits []string) (kept []string) {
	for i := 0; i < len(commits)-1; i += 1 + i/recentCommits*recentCommits/8 {
		kept = append(kept, commits[i])
	}
	return append(kept, commits[max(len(commits)-1, 0):]...)
}

// uncommitted returns the paths that may differ from HEAD, each with whether git ignores it.
func (s *source) uncommitted(ctx context.Context, now status) (map[string]bool, error) {
	names := map[string]bool{}
	var submodules []string
	attributes := []string{filepath.Join(workspace.CommonDir(s.path), "info", "attributes")}
	noteAttributes := func(name string) {
		if path.Base(name) == ".gitattributes" {
			attributes = append(attributes, filepath.Join(s.path, name))
		}
	}
	for name := range now.changes {
		names[name] = false
		noteAttributes(name)
	}
	for _, line := range now.index {
		name := indexedPath(line)
		if noteAttributes(name); strings.HasPrefix(line[2:], modeSubmodule) {
			submodules = append(submodules, name)
		}
		// A flag hides changes from git. A file that a sparse checkout leaves out is not deleted.
		if tag := line[0]; tag == 'h' {
			names[name] = false
		} else if tag == 'S' || tag == 's' {
			if info, _ := s.files.stat(name); info != nil {
				names[name] = false
			}
		}
	}
	if len(submodules) > 0 {
		return nil, wire.Errorf(wire.CodeUnsupported, "%s has submodules (%s), which cannot be carried; take this work to the other host with git", s.path, list(slices.Compact(submodules)))
	}
	if len(now.nested) > 0 {
		s.warnings = append(s.warnings, "repositories inside the workspace stay behind: "+list(now.nested))
	}
	return names, s.checkNoLFS(ctx, attributes)
}

func (s *source) checkNoLFS(ctx context.Context, attributeFiles []string) error {
	if !slices.ContainsFunc(attributeFiles, func(file string) bool {
		content, _ := os.ReadFile(file)
		return bytes.Contains(content, []byte("filter=lfs"))
	}) {
		return nil
	}
	files, err := run(ctx, s.git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(attr:filter=lfs)")
	if files != "" {
		return wire.Errorf(wire.CodeUnsupported, "%s has files in Git LFS (%s), which cannot be carried; take this work to the other host with git", s.path, list(records(files)))
	}
	return err
}

// addIgnored adds the files that the request lists, and those that came with the last carry. This host's git may
// ignore some of these, and leaving them out would delete them when the work goes back.
func (s *source) addIgnored(names map[string]bool, now status, last *carried) error {
	add := func(name string) error {
		if _, listed := names[name]; !listed && len(now.indexed(name).Index) == 0 && validPath(name) {
			names[name] = true
		}
		return s.checkCount(len(names))
	}
	var roots []string
	for _, pattern := range s.request.Copy {
		matches, err := fs.Glob(s.files.FS(), filepath.ToSlash(filepath.Clean(pattern)))
		if err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("%s was not copied: %v", pattern, err))
		}
		roots = append(roots, matches...)
	}
	var err error
	for _, root := range roots {
		err = cmp.Or(err, s.files.walk(root, add))
	}
	for _, before := range cmp.Or(last, new(carried)).Snapshot.Paths {
		if info, _ := s.files.stat(string(before.Path)); info != nil && !info.IsDir() {
			err = cmp.Or(err, add(string(before.Path)))
		}
	}
	return cmp.Or(err, s.checkCount(len(names)))
}

func (s *source) describePaths(now status, names map[string]bool) (err error) {
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if top, _, _ := strings.Cut(name, "/"); top == stagingFolder {
			continue
		}
		state := now.indexed(name)
		if state.File, err = s.files.state(name); errors.Is(err, fs.ErrPermission) {
			return wire.Errorf(wire.CodeFailed, "%s in %s cannot be read; make it readable, or have git ignore it", name, s.path)
		} else if err != nil {
			return err
		}
		// Where the file system has no links or modes, git knows them.
		switch mode := now.changes[name].mode; {
		case state.File.Blob == "":
			state.Intended = false
		case mode == modeLink:
			state.File.Link, state.File.Mode = true, 0
		case mode == modeExecutable && !hasModes:
			state.File.Mode = 0o755
		}
		state.Ignored = names[name]
		s.offer.Snapshot.Paths = append(s.offer.Snapshot.Paths, state)
	}
	return nil
}

// measure estimates the room that a new checkout needs. What git cannot tell counts as nothing.
func (s *source) measure(ctx context.Context) {
	files, _ := run(ctx, s.git, "ls-tree", "-r", "-l", "-z", "HEAD")
	for _, line := range records(files) {
		if fields := strings.Fields(line); len(fields) > 3 {
			size, _ := strconv.ParseInt(fields[3], 10, 64)
			s.offer.CheckoutBytes += size
		}
	}
	usage, _ := run(ctx, s.git, "rev-list", "--disk-usage", "--objects", "--missing=allow-any", "--use-bitmap-index", "HEAD", "--")
	s.offer.HistoryBytes, _ = strconv.ParseInt(usage, 10, 64)
}
