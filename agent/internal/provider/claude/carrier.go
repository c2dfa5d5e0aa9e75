package claude

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// maxProjectName is where Claude cuts the name of a project's folder, and adds a hash.
const maxProjectName = 200

var planName = regexp.MustCompile(`^[a-z0-9-]+$`)

// Files lists the transcript with its subagents and spilled tool results, and the conversation's file history, tasks and plans.
func (transcripts) Files(root, conversation string) (files []provider.File) {
	path := find(root, conversation)
	if path == "" {
		return nil
	}
	project := "projects/" + filepath.Base(filepath.Dir(path)) + "/"
	files = append(files, provider.File{Name: project + conversation + ".jsonl"})
	tree := os.DirFS(root)
	names, _ := fs.Glob(tree, "todos/"+conversation+"-*.json")
	for plan := range plans(path) {
		ofSubagents, _ := fs.Glob(tree, "plans/"+plan+"-agent-*.md")
		names = append(append(names, "plans/"+plan+".md"), ofSubagents...)
	}
	for _, top := range append(names, project+conversation, "file-history/"+conversation, "tasks/"+conversation) {
		// A link could lead to a login, and most conversations lack some of these.
		if info, err := fs.Lstat(tree, top); err != nil || info.Mode()&fs.ModeSymlink != 0 {
			continue
		}
		_ = fs.WalkDir(tree, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && entry.Name() != ".lock" {
				files = append(files, provider.File{Name: name})
			}
			return nil
		})
	}
	return files
}

// plans returns the names under which a transcript's plans are kept.
func plans(path string) map[string]bool {
	names, field := map[string]bool{}, []byte(`"slug":"`)
	for line := range transcript.Readable(path) {
		// Most rows repeat a name, and need no decoding.
		at := bytes.LastIndex(line, field)
		if at < 0 {
			continue
		}
		if name, _, _ := bytes.Cut(line[at+len(field):], []byte(`"`)); names[string(name)] {
			continue
		}
		var r struct{ Slug string }
		if relay.Decode(line, &r); planName.MatchString(r.Slug) {
			names[r.Slug] = true
		}
	}
	return names
}

// Place uses the project folder that has the conversation already, if one does, because Claude finds neither of two copies.
func (transcripts) Place(root, cwd, conversation, name string) string {
	below, inProject := strings.CutPrefix(name, "projects/")
	if !inProject {
		return name
	}
	project := projectName(cwd)
	if path := find(root, conversation); path != "" {
		project = filepath.Base(filepath.Dir(path))
	}
	_, below, _ = strings.Cut(below, "/")
	return "projects/" + project + "/" + below
}

// projectName is the folder in which Claude lists the conversations of cwd.
func projectName(cwd string) string {
	if resolved, err := filepath.EvalSymlinks(cwd); err == nil {
		cwd = resolved
	}
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		if lower := unit | 0x20; (lower < 'a' || lower > 'z') && (unit < '0' || unit > '9') {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) <= maxProjectName {
		return string(name)
	}
	return string(name[:maxProjectName]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// Reopen takes a conversation that has come back to another folder into that one's project, since older versions look
// nowhere else. It keeps the id.
func (transcripts) Reopen(root, cwd, conversation string) (string, error) {
	from, project := find(root, conversation), filepath.Join(root, "projects", projectName(cwd))
	if from == "" || filepath.Dir(from) == project {
		return conversation, nil
	}
	if err := os.MkdirAll(project, 0o700); err != nil {
		return conversation, err
	}
	// Few conversations have this folder of subagents, and one goes on without it.
	_ = os.Rename(strings.TrimSuffix(from, ".jsonl"), filepath.Join(project, conversation))
	return conversation, os.Rename(from, filepath.Join(project, filepath.Base(from)))
}
