package transcript

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// writeLag is how long a provider may take to write down a turn that it has reported as ended.
	writeLag = 2 * time.Second
	lagPoll  = 50 * time.Millisecond
)

// Row is what Cut needs to know of a transcript's row. The zero Row belongs to no turn.
type Row struct {
	// Marks are the ids by which a position may name it.
	Marks []string
	// InTurn says that it is part of a turn, and Opens that a turn can begin with it.
	InTurn, Opens bool
	Time          time.Time
	// Content says that the model sees it.
	Content bool
}

// Cut returns how many of a transcript's rows lie before a position. That is 0 if the model sees none of them.
func Cut(path string, at provider.Position, describe func(line []byte) Row) (int, error) {
	for deadline := time.Now().Add(writeLag); ; time.Sleep(lagPoll) {
		rows, err := describeRows(path, describe)
		if err != nil {
			return 0, err
		}
		complete := len(at.Kept) == 0 || hasLastKept(rows, at) || slices.ContainsFunc(rows, markedBy(at.Dropped))
		if info, err := os.Stat(path); complete || err != nil || time.Since(info.ModTime()) > writeLag || time.Now().After(deadline) {
			return cut(path, rows, at)
		}
	}
}

// describeRows leaves each mark to the first row that has it, since a compaction may write rows again.
func describeRows(path string, describe func(line []byte) Row) (rows []Row, err error) {
	seen := map[string]bool{"": true}
	for line, err := range Rows(path) {
		if err != nil {
			return nil, err
		}
		row := describe(line)
		row.Marks = slices.DeleteFunc(row.Marks, func(mark string) bool { return seen[mark] })
		for _, mark := range row.Marks {
			seen[mark] = true
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func hasLastKept(rows []Row, at provider.Position) bool {
	return slices.ContainsFunc(rows, markedBy(at.Kept[max(0, len(at.Kept)-1):]))
}

func markedBy(marks []string) func(Row) bool {
	set := make(map[string]bool, len(marks))
	for _, mark := range marks {
		set[mark] = true
	}
	return func(row Row) bool { return slices.ContainsFunc(row.Marks, func(mark string) bool { return set[mark] }) }
}

func cut(path string, rows []Row, at provider.Position) (int, error) {
	opens, content := func(row Row) bool { return row.Opens }, func(row Row) bool { return row.Content }
	end := len(rows)
	switch kept, dropped := lastIndex(rows, markedBy(at.Kept)), slices.IndexFunc(rows, markedBy(at.Dropped)); {
	case !at.Time.IsZero():
		if next := slices.IndexFunc(rows, func(row Row) bool { return row.Opens && !row.Time.Before(at.Time) }); next >= 0 {
			end = next
		}
	case kept >= 0 && (dropped < 0 || hasLastKept(rows, at)):
		if next := slices.IndexFunc(rows[kept+1:], opens); next >= 0 {
			end = kept + 1 + next
		}
	case dropped >= 0:
		// A turn can open with several rows, of which the model sees only the last.
		end = max(0, lastIndex(rows[:dropped+1], opens))
		for i := end - 1; i >= 0 && !rows[i].Content; i-- {
			if rows[i].Opens {
				end = i
			}
		}
	case len(at.Kept) > 0 && slices.ContainsFunc(rows, content):
		return 0, wire.Errorf(wire.CodeUnsupported, "the turn is not in the transcript %s", path)
	}
	if !slices.ContainsFunc(rows[:end], content) {
		return 0, nil
	}
	// What lies between two turns is bookkeeping, and may quote the next prompt.
	return lastIndex(rows[:end], func(row Row) bool { return row.InTurn }) + 1, nil
}

func lastIndex(rows []Row, match func(Row) bool) int {
	for i, row := range slices.Backward(rows) {
		if match(row) {
			return i
		}
	}
	return -1
}

// Copy writes the first count rows of a transcript to a new one, which appears whole or not at all.
// edit gives each row as it is to be written, or nil to leave it out.
func Copy(from, to string, count int, edit func(line []byte) []byte) error {
	file, err := os.OpenFile(to+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	out := bufio.NewWriter(file)
	for line, err := range Rows(from) {
		if count--; count < 0 {
			break
		}
		if err != nil {
			return err
		}
		if line = edit(line); line != nil {
			_, _ = out.Write(line) // Flush returns the error.
			_ = out.WriteByte('\n')
		}
	}
	if err := cmp.Or(out.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), to); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		defer folder.Close()
		_ = folder.Sync() // Not every system can.
	}
	return nil
}

// Gone is Branch's result for a conversation without a transcript: an error, unless it never had one.
func Gone(name, root string, at provider.Position) error {
	if len(at.Kept) == 0 {
		return nil
	}
	return wire.Errorf(wire.CodeUnsupported, "%s has no transcript of conversation %s in %s, perhaps because it deletes old ones", name, at.Conversation, root)
}
