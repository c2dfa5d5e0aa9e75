package codex

import (
	"bytes"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// Branch copies the rollout, where Codex's own thread/fork would need a running process, and takes no turn in old versions.
func (transcripts) Branch(root string, at provider.Position) (string, error) {
	path := rolloutWith(root, at)
	if path == "" {
		return "", transcript.Gone(name, root, at)
	}
	count, err := transcript.Cut(path, at, describeRow)
	if err != nil || count == 0 {
		return "", err
	}
	id := relay.UUID()
	prefix, _, _ := strings.Cut(filepath.Base(path), at.Conversation)
	// The first row has the thread's own id. Its thread_id names the file that has the earlier rows, and must stay.
	fields := []string{"id", "session_id"}
	return id, transcript.Copy(path, filepath.Join(filepath.Dir(path), prefix+id+".jsonl"), count, func(line []byte) []byte {
		for _, field := range fields {
			line = bytes.ReplaceAll(line, []byte(`"`+field+`":"`+at.Conversation+`"`), []byte(`"`+field+`":"`+id+`"`))
		}
		fields = []string{"thread_id", "session_id"}
		return line
	})
}

// rolloutWith finds the file that has a position. That is the thread's latest, unless a prompt was edited since.
func rolloutWith(root string, at provider.Position) string {
	all, _ := listRollouts(root)
	if len(at.Kept) > 0 {
		for _, path := range all.byID {
			thread, _ := rolloutIDs(path)
			if thread == at.Conversation && path != all.current[thread] &&
				transcript.Holds(path, at.Kept[len(at.Kept)-1], func(line []byte) bool { return describeRow(line).Opens }) {
				return path
			}
		}
	}
	return all.current[at.Conversation]
}

func describeRow(line []byte) transcript.Row {
	var r row
	relay.Decode(line, &r)
	if r.Payload.Type == "task_started" {
		return transcript.Row{Marks: []string{r.Payload.Turn}, InTurn: true, Opens: true, Time: relay.Stamp(r.Timestamp)}
	}
	return transcript.Row{InTurn: true, Content: r.Type == "response_item" || r.Type == "compacted" || r.Payload.Base.Thread != ""}
}
