package ticket

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestDoneChangesOnlyTheStatus(t *testing.T) {
	for name, text := range map[string]string{
		"clean":      sample,
		"Windows":    "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(sample, "\n", "\r"),
		"comment":    strings.Replace(sample, "status: ready", "# note\n  status: ready   # Ann's word", 1),
		"own keys":   strings.Replace(sample, "format: 1", "labels:\n  - a\nnote: >\n  status: unknown", 1),
		"no newline": strings.TrimSpace(sample),
	} {
		folder := folderWith(t, map[string]string{"fix login.MD": text})
		done, _, err := folder.MarkDone("", "Fix Login")
		check(t, err)
		content, err := os.ReadFile(done.Path)
		check(t, err)
		if want := strings.Replace(text, "status: ready", "status: done", 1); string(content) != want || done.Status != wire.TicketDone {
			t.Errorf("%s: got %q, want %q", name, content, want)
		}
		if info, err := os.Stat(done.Path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s: the file is now %v, %v", name, info.Mode(), err)
		}
	}
}

func TestNewTicketIsMadeOnceForAnID(t *testing.T) {
	folder := folderWith(t, map[string]string{"t-9.md": sample, "broken.md": "\xff"})
	ticket := wire.Ticket{Title: "Faster: \"login\"", Body: "---\r\nstatus: done\r\n", Status: wire.TicketDraft}
	var repeats sync.WaitGroup
	for range 4 {
		repeats.Go(func() {
			if made, _, err := folder.Create("once", ticket); err != nil || made.ID != "T-10" || made.Title != ticket.Title || made.Status != wire.TicketDraft {
				t.Errorf("got %+v, %v", made, err)
			}
		})
	}
	repeats.Wait()
	if made, replayed, err := folder.Create("twice", ticket); err != nil || replayed || made.ID != "T-11" {
		t.Errorf("another id gives %+v, %v", made, err)
	}
	ticket.Title = "Something else"
	if _, _, err := folder.Create("once", ticket); wire.CodeOf(err) != wire.CodeConflict {
		t.Errorf("the id with another title gives %v", err)
	}
	ticket.Title = " "
	if _, _, err := folder.Create("blank", ticket); wire.CodeOf(err) != wire.CodeUsage {
		t.Errorf("a blank title gives %v", err)
	}
}

func TestRepeatedDoneLeavesAReopenedTicket(t *testing.T) {
	folder := folderWith(t, map[string]string{"T-1.md": sample, "T-2.md": sample})
	_, _, err := folder.MarkDone("close", "1")
	check(t, err)
	path := filepath.Join(string(folder), "T-1.md")
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(strings.Replace(string(content), "done", "ready", 1)), 0o600))
	if again, replayed, err := folder.MarkDone("close", "t-1"); err != nil || !replayed || again.Status != wire.TicketReady {
		t.Errorf("the repeat gives %+v, %v, %v", again, replayed, err)
	}
	if _, _, err := folder.MarkDone("close", "T-2"); wire.CodeOf(err) != wire.CodeConflict {
		t.Errorf("the id for another ticket gives %v", err)
	}
}
