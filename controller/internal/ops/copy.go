package ops

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// CopyRequest asks for files and folders to be copied between this machine and a host.
type CopyRequest struct {
	// Either the Destination or all Sources are written as SESSION:PATH or HOST:PATH.
	Sources     []string
	Destination string
	// Confirm is given a warning before a copy overwrites the work of live sessions,
	// and decides whether it goes on. Nil refuses.
	Confirm func(warning string) bool
}

// CopyFiles copies each source in turn, and stops at the first that fails.
func (c *Client) CopyFiles(ctx context.Context, request CopyRequest) (transfer.Totals, error) {
	job := &copyJob{client: c, CopyRequest: request, downloaded: map[string]downloaded{}}
	_, _, uploading := splitRemote(request.Destination)
	if err := job.check(uploading); err != nil {
		return transfer.Totals{}, err
	}
	if len(job.Sources) > 1 && !strings.HasSuffix(job.Destination, ":") {
		job.Destination += "/"
	}
	copyOne := job.download
	if uploading {
		copyOne = job.upload
	}
	var all transfer.Totals
	for _, source := range job.Sources {
		c.progress(source, "copying")
		totals, err := copyOne(ctx, source)
		if ctx.Err() != nil {
			return all, context.Cause(ctx)
		}
		if err != nil {
			return all, fmt.Errorf("copy %s: %w", source, err)
		}
		all.Files, all.Bytes = all.Files+totals.Files, all.Bytes+totals.Bytes
	}
	return all, nil
}

type copyJob struct {
	CopyRequest
	client *Client
	// downloaded holds the top-level paths that have been written here, by their lower case.
	downloaded map[string]downloaded
	// live holds the live sessions of the destination's host, once surveyed is set.
	live     []wire.Session
	surveyed bool
}

type downloaded struct{ source, path string }

// splitRemote splits SESSION:PATH as scp does: a colon counts unless the word is plainly a path here.
func splitRemote(word string) (owner, path string, remote bool) {
	if filepath.IsAbs(word) || strings.HasPrefix(word, ".") || filepath.VolumeName(word) != "" {
		return "", word, false
	}
	if rest, ok := strings.CutPrefix(word, hosts.WSL); ok && strings.Contains(rest, ":") {
		owner, path, _ = strings.Cut(rest, ":")
		return hosts.WSL + owner, path, true
	}
	return strings.Cut(word, ":")
}

// check refuses what can be refused before anything is copied.
func (j *copyJob) check(uploading bool) error {
	sourceOf := map[string]string{}
	for _, source := range j.Sources {
		if !utf8.ValidString(source + j.Destination) {
			return wire.Errorf(wire.CodeUsage, "a path is not UTF-8 text; rename it")
		}
		if _, _, remote := splitRemote(source); remote == uploading {
			return wire.Errorf(wire.CodeUsage, "exactly one side must be SESSION:PATH or HOST:PATH")
		}
		for _, name := range namesWritten(source, uploading) {
			if other, taken := sourceOf[name]; taken && other != source {
				return wire.Errorf(wire.CodeUsage, "%s and %s would both be copied to %s; copy one of them to another place", other, source, name)
			}
			sourceOf[name] = source
		}
	}
	return nil
}

// namesWritten returns the names that a source will take in the destination folder, as far as they are known here.
func namesWritten(source string, uploading bool) (names []string) {
	name := downloadName(source)
	if uploading {
		name = transfer.NameOf(source)
	}
	if name != transfer.Content {
		return []string{name}
	}
	if uploading {
		entries, _ := os.ReadDir(source) // The copy itself reports a failure.
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return names
}

// downloadName derives the local name from the path that was asked for, and never from what the host says.
func downloadName(source string) string {
	owner, asked, _ := splitRemote(source)
	if len(asked) > 2 && asked[1:3] == `:\` { // A path on a Windows host.
		asked = strings.ReplaceAll(asked, `\`, "/")
	}
	switch name := path.Base(asked); {
	case asked == "" || name == "~" || name == "/":
		return path.Base(owner)
	case name == "..":
		return transfer.Content
	default:
		return name
	}
}

// open starts a stream for a remote word. name is the name of what is uploaded.
func (j *copyJob) open(ctx context.Context, op wire.Op, word, name string) (conn *wire.Conn, host string, reply wire.Reply, err error) {
	owner, path, _ := splitRemote(word)
	if owner == "" {
		return nil, "", reply, wire.Errorf(wire.CodeUsage, "%q names no session or host before its colon", word)
	}
	target, err := j.client.sessionOrHost(ctx, owner)
	if err != nil {
		return nil, "", reply, err
	}
	conn, reply, err = j.client.OpenNowWithReply(ctx, target, wire.Call{Op: op, Place: &wire.Place{Path: path, Name: name}})
	return conn, target.Host, reply, err
}

func (j *copyJob) upload(ctx context.Context, source string) (transfer.Totals, error) {
	if _, err := os.Stat(source); err != nil {
		return transfer.Totals{}, wire.Errorf(wire.CodeFileNotFound, "%v", err)
	}
	name := transfer.NameOf(source)
	conn, host, reply, err := j.open(ctx, wire.OpUpload, j.Destination, name)
	if err != nil {
		return transfer.Totals{}, err
	}
	defer conn.Close()
	if reply.Existing != "" {
		err := j.confirmOverwrite(ctx, host, reply.Existing, func(below string) bool {
			if below == "." && name == transfer.Content {
				below = ".git" // Adding files to a session's folder is what cp is for.
			}
			_, err := os.Lstat(filepath.Join(source, below))
			return err == nil
		})
		if err != nil {
			return transfer.Totals{}, err
		}
	}
	return transfer.Send(conn, source)
}

func (j *copyJob) download(ctx context.Context, source string) (transfer.Totals, error) {
	conn, _, _, err := j.open(ctx, wire.OpDownload, source, "")
	if err != nil {
		return transfer.Totals{}, err
	}
	defer conn.Close()
	return transfer.Receive(conn, transfer.Destination{
		Path: j.Destination, Name: downloadName(source), MustBeFolder: transfer.NamesFolder(j.Destination),
		Allow: func(path string) error { return j.allowDownload(ctx, source, path) },
	})
}

// allowDownload catches the clashes that check cannot foresee: in a remote folder's content, and between names that
// this file system treats as the same.
func (j *copyJob) allowDownload(ctx context.Context, source, path string) error {
	key := strings.ToLower(path)
	earlier, seen := j.downloaded[key]
	j.downloaded[key] = downloaded{source, path}
	info, err := os.Lstat(path)
	if err != nil {
		return nil
	}
	if other, err := os.Lstat(earlier.path); seen && earlier.source != source && err == nil && os.SameFile(info, other) {
		return wire.Errorf(wire.CodeUsage, "it would overwrite %s, which has just been copied from %s; copy it to another place", path, earlier.source)
	}
	if path, err = filepath.Abs(path); err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return j.confirmOverwrite(ctx, hosts.Local, path, func(string) bool { return true })
}

// sessionOrHost resolves a word that names either.
func (c *Client) sessionOrHost(ctx context.Context, word string) (api.Target, error) {
	session, err := c.Identify(ctx, word)
	if session == nil {
		return api.Target{Host: word}, err
	}
	return api.Of(*session), nil
}
