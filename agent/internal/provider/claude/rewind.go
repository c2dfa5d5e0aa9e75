package claude

import (
	"bytes"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// Branch copies the transcript, where Claude's own --resume-session-at would need a running process, would store
// nothing until the next prompt, and sees only the rows since the last compaction.
func (transcripts) Branch(root string, at provider.Position) (string, error) {
	path := find(root, at.Conversation)
	if path == "" {
		return "", transcript.Gone(name, root, at)
	}
	count, err := transcript.Cut(path, at, describeRow)
	if err != nil || count == 0 {
		return "", err
	}
	id := relay.UUID()
	field := func(id string) []byte { return []byte(`"sessionId":"` + id + `"`) }
	return id, transcript.Copy(path, filepath.Join(filepath.Dir(path), id+".jsonl"), count, func(line []byte) []byte {
		if bytes.HasPrefix(line, []byte(`{"type":"cost-state"`)) {
			return nil // The copy's running total starts from zero.
		}
		return bytes.ReplaceAll(line, field(at.Conversation), field(id))
	})
}

func describeRow(line []byte) transcript.Row {
	var r row
	if relay.Decode(line, &r); r.UUID == "" || r.IsSidechain {
		return transcript.Row{}
	}
	content := r.Message.Content
	text, typed := r.prompt()
	continues := len(content) > 0 && content[0].Type == "tool_result" || r.IsCompactSummary ||
		content.startWith("[Request interrupted") || content.startWith("<local-command-std")
	return transcript.Row{
		Marks:   append([]string{r.UUID, r.Attachment.Source}, r.MergedSendUUIDs...),
		InTurn:  true,
		Time:    relay.Stamp(r.Timestamp),
		Opens:   r.Type == "user" && !continues || r.Subtype == "compact_boundary",
		Content: r.Type == "assistant" || r.IsCompactSummary || typed && text != "/clear",
	}
}
