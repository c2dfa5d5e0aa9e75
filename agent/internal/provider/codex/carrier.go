package codex

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// followsBases is the oldest version that is known to read a rollout's earlier rows from another. 0.140 silently drops them.
const followsBases = "0.169.0"

// rolloutFile is a rollout under a root, with what its first row says of others.
type rolloutFile struct {
	name, thread, id string
	// base is the rollout that has its earlier rows, and parent the thread whose subagent it is.
	base, parent string
}

// Files lists the thread's rollouts, those of its subagents, and all in which their earlier rows are.
// Codex rebuilds its databases from these.
func (transcripts) Files(root, conversation string) (files []provider.File) {
	if find(root, conversation) == "" {
		return nil
	}
	all := rolloutFiles(root)
	taken := map[string]bool{}
	var bases []string
	for threads := []string{conversation}; len(threads) > 0; threads = threads[1:] {
		for _, file := range all {
			if taken[file.name] || file.thread != threads[0] && file.parent != threads[0] {
				continue
			}
			if file.thread != threads[0] {
				threads = append(threads, file.thread)
			}
			taken[file.name], bases = true, append(bases, file.base)
			files = append(files, file.carried(conversation))
		}
	}
	for ; len(bases) > 0; bases = bases[1:] {
		for _, file := range all {
			if file.id == bases[0] && !taken[file.name] {
				taken[file.name], bases = true, append(bases, file.base)
				files = append(files, file.carried(conversation))
			}
		}
	}
	return files
}

func (f rolloutFile) carried(conversation string) provider.File {
	file := provider.File{Name: f.name, Shared: f.thread != conversation}
	if f.base != "" {
		file.Needs = followsBases
	}
	return file
}

// rolloutFiles lists every rollout. The first row of a compressed one is not read.
func rolloutFiles(root string) (all []rolloutFile) {
	for _, name := range rolloutNames(root) {
		file := rolloutFile{name: name}
		if file.thread, file.id = rolloutIDs(strings.TrimSuffix(name, ".zst")); file.id == "" {
			continue
		}
		for line := range transcript.Readable(filepath.Join(root, name)) {
			var first row
			var subagent struct {
				Spawn struct {
					Parent string `json:"parent_thread_id"`
				} `json:"thread_spawn"`
			}
			relay.Decode(line, &first)
			relay.Decode(first.Payload.Source.Subagent, &subagent)
			file.base, file.parent = first.Payload.Base.Thread, subagent.Spawn.Parent
			break
		}
		all = append(all, file)
	}
	return all
}

// rolloutNames includes archived and compressed rollouts.
func rolloutNames(root string) (names []string) {
	for _, folder := range []string{"sessions/*/*/*", "archived_sessions"} {
		found, _ := fs.Glob(os.DirFS(root), folder+"/rollout-*.jsonl*")
		names = append(names, found...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(strings.TrimSuffix(name, ".zst"), ".jsonl") })
}

// Place keeps the name, by which Codex's database may still know the rollout.
func (transcripts) Place(_, _, _, name string) string { return name }

// Reopen copies a thread in which a prompt was edited. If the thread was here before the edit, Codex's database names the
// file from then, and Codex would go on in that. It cannot be told otherwise, but has no row for a new id.
func (t transcripts) Reopen(root, _, conversation string) (string, error) {
	if thread, rollout := rolloutIDs(find(root, conversation)); rollout == thread {
		return conversation, nil
	}
	id, err := t.Branch(root, provider.Position{Conversation: conversation})
	return cmp.Or(id, conversation), err
}
