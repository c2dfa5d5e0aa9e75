package codex

import (
	"bytes"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// rollouts indexes ROOT/sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl. Each
// edit of an earlier prompt continues the thread in …-THREAD_ROLLOUT.jsonl.
type rollouts struct {
	// current holds each thread's latest file.
	current map[string]string
	// byID holds every file, archived ones too, since any may be another's base.
	byID map[string]string
}

func listRollouts(root string) (rollouts, error) {
	all := rollouts{current: map[string]string{}, byID: map[string]string{}}
	archived, _ := transcript.Files(filepath.Join(root, "archived_sessions"), 0)
	for _, path := range archived {
		if _, id := rolloutIDs(path); id != "" {
			all.byID[id] = path
		}
	}
	paths, err := transcript.Files(filepath.Join(root, "sessions"), 3)
	for _, path := range paths {
		thread, id := rolloutIDs(path)
		if id == "" {
			continue
		}
		all.byID[id] = path
		// Ids rise with time. The names' times are local, and may not.
		if _, latest := rolloutIDs(all.current[thread]); latest == "" || latest == thread || id != thread && id >= latest {
			all.current[thread] = path
		}
	}
	return all, err
}

// rolloutIDs returns the ids in a file's name. A thread's first file has the thread's own.
func rolloutIDs(path string) (thread, rollout string) {
	const idLength = 36
	start, rollout, edited := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".jsonl"), "_")
	if thread = start[max(0, len(start)-idLength):]; !edited {
		rollout = thread
	}
	if !relay.IsUUID(thread) || !relay.IsUUID(rollout) {
		return "", ""
	}
	return thread, rollout
}

// find returns the path of a conversation's transcript, if it has one.
func find(root, conversation string) string {
	if conversation == "" {
		return ""
	}
	all, _ := listRollouts(root)
	return all.current[conversation]
}

// span is a range of a file's lines, counted from 0.
type span struct{ first, last int }

// rolledBack gives, in order, the lines that edits have abandoned. Earlier
// versions keep them, and append a row that takes back a number of prompts.
func rolledBack(path string) (abandoned []span) {
	var prompts []int
	number := -1
	for line := range transcript.Readable(path) {
		if number++; !bytes.Contains(line, []byte(`"user_message"`)) && !bytes.Contains(line, []byte(`"thread_rolled_back"`)) {
			continue
		}
		var r row
		relay.Decode(line, &r)
		switch turns := min(r.Payload.Turns, len(prompts)); {
		case r.Payload.Type == "user_message":
			prompts = append(prompts, number)
		case r.Payload.Type == "thread_rolled_back" && turns > 0:
			first := prompts[len(prompts)-turns]
			prompts = prompts[:len(prompts)-turns]
			for len(abandoned) > 0 && abandoned[len(abandoned)-1].first > first {
				abandoned = abandoned[:len(abandoned)-1]
			}
			abandoned = append(abandoned, span{first, number})
		}
	}
	return abandoned
}
