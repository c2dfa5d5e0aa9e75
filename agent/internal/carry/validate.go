package carry

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/wire"
)

const hexDigits = "0123456789abcdef"

// validate refuses an offer that could make the target act outside the workspace, or misread a name as an option.
func validate(offer *wire.Offer) error {
	snapshot := offer.Snapshot
	objects := slices.Concat(objectsOf(snapshot), offer.History, offer.Shallow)
	for _, commit := range []string{offer.Base.Commit, offer.Base.Tip} {
		if commit != "" {
			objects = append(objects, commit)
		}
	}
	if !slices.Contains([]string{"", "sha1", "sha256"}, offer.Format) || len(offer.Source) < 8 || strings.Trim(offer.Source, hexDigits) != "" ||
		!validObjects(offer.Format, objects...) || len(snapshot.Paths) > maxPaths ||
		len(offer.Lineage) > maxLineage || offer.Format == "" && snapshot.Branch != "" || offer.Format != "" && snapshot.Head == "" && snapshot.Branch == "" {
		return wire.Errorf(wire.CodeBadFrame, "the other host's description of its workspace is malformed; nothing was changed")
	}
	if folder := string(offer.Folder); folder != "." && !validPath(folder) {
		return badPath(folder)
	}
	files := map[string]bool{}
	for i, state := range snapshot.Paths {
		name := string(state.Path)
		if !validPath(name) || i > 0 && state.Path <= snapshot.Paths[i-1].Path || state.File.Mode > 0o777 || state.File.Size < 0 || slices.ContainsFunc(state.Index, invalidEntry) {
			return badPath(name)
		}
		if state.File.Blob == "" {
			continue
		}
		files[name] = true
		for end := range len(name) {
			if name[end] == '/' && files[name[:end]] {
				return badPath(name)
			}
		}
	}
	return nil
}

func invalidEntry(entry wire.IndexEntry) bool {
	return entry.Stage < 0 || entry.Stage > 3 || !slices.Contains([]string{modeFile, modeExecutable, modeLink}, entry.Mode)
}

func badPath(name string) error {
	return wire.Errorf(wire.CodeForbidden, "%q cannot be written safely on this host; rename or remove it", name)
}

// objectLength is the length of an object id in each format.
var objectLength = map[string]int{"sha1": 40, "sha256": 64}

// validObjects reports whether all are object ids. A plain folder has none.
func validObjects(format string, objects ...string) bool {
	length := objectLength[format]
	return !slices.ContainsFunc(objects, func(id string) bool {
		return length == 0 || len(id) != length || strings.Trim(id, hexDigits) != ""
	})
}

// validPath reports whether a path stays inside a workspace, and out of any .git.
func validPath(name string) bool {
	if !filepath.IsLocal(name) || strings.ContainsRune(name, 0) || runtime.GOOS == "windows" && strings.ContainsAny(name, `\:`) {
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || reserved(part) {
			return false
		}
	}
	return true
}

// reserved reports whether some file system takes a name for .git, or for the staging folder. They may ignore letter
// case, invisible characters and trailing dots or spaces, and give a short name.
func reserved(name string) bool {
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1") || strings.EqualFold(name, stagingFolder)
}

// withoutCredentials removes the password and query from a URL. Over HTTP the user goes too, since it may be a token.
func withoutCredentials(url string) string {
	scheme, rest, isURL := strings.Cut(url, "://")
	if !isURL || scheme == "file" {
		return url
	}
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	// An unescaped password may have any character in it, a slash too.
	if last := strings.LastIndexByte(rest, '@'); last > at && hasPassword(rest[:last]) {
		at = last
	}
	if at >= 0 {
		user, _, _ := strings.Cut(rest[:at], ":")
		if rest = rest[at+1:]; strings.Contains(scheme, "ssh") {
			rest = user + "@" + rest
		}
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}

// hasPassword reports whether what follows a colon, before the first slash, is something other than a port.
func hasPassword(start string) bool {
	authority, _, _ := strings.Cut(start, "/")
	_, after, found := strings.Cut(authority[strings.LastIndexByte(authority, ']')+1:], ":")
	return found && strings.Trim(after, "0123456789") != ""
}

// safeURL reports whether git can use a remote's URL without running a program that the URL chooses.
func safeURL(url string) bool {
	if url == "" || strings.ContainsFunc(url, unicode.IsControl) {
		return false
	}
	scheme, address, isURL := strings.Cut(url, "://")
	if isURL && !slices.Contains([]string{"https", "http", "ssh", "git", "git+ssh", "ssh+git", "file"}, scheme) {
		return false
	}
	if !isURL {
		address = url
		before, after, hasHost := strings.Cut(url, ":")
		// NAME::ADDRESS runs a remote helper, and a relative path could name a repository among the carried files.
		if !strings.HasPrefix(url, "/") && (!hasHost || strings.Contains(before, "/") || !strings.Contains(before, "[") && strings.HasPrefix(after, ":")) {
			return false
		}
	}
	return !strings.HasPrefix(address, "-") && !strings.Contains(address, "@-") && !strings.Contains(address, "[-")
}
