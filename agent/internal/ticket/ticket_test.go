package ticket

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

const sample = "---\nformat: 1\nstatus: ready\n---\n# Déjà vu\n\nFix it.\n"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderWith(t *testing.T, files map[string]string) Folder {
	t.Helper()
	dir := t.TempDir()
	check(t, Init(dir))
	folder, err := Of(wire.Workspace{Tickets: dir})
	check(t, err)
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(string(folder), name), []byte(content), 0o600))
	}
	return folder
}

func TestTicketReadsTheSameHoweverItIsSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":       sample,
		"Windows":     "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(sample, "\n", "\r"),
		"blank lines": "\n" + strings.ReplaceAll(sample, "---\n", "--- \n\n"),
		"letter case": strings.Replace(sample, "status: ready", "  Status : READY", 1),
		"comments":    strings.Replace(sample, "status: ready", "# note\nstatus: ready # at last", 1),
		"quotes":      strings.Replace(sample, "ready", "'ready'", 1),
		"own keys":    strings.Replace(sample, "format: 1", "labels:\n  - a\nnote: >\n  status: unknown\n  and more", 1),
	} {
		got := parse("T-1.md", []byte(text)).ticket
		if got.Status != wire.TicketReady || got.Title != "Déjà vu" || got.Body != "# Déjà vu\n\nFix it." || got.Mistakes != nil {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestMistakeHasItsLine(t *testing.T) {
	for text, wanted := range map[string]string{
		"":                       "1: the header is missing",
		"\n---\nstatus: draft\n": "2: this header is never closed",
		"---\nstatus: done\n\x1b[1madvice: x\n---\n# T": "3: the key",
		"---\n---\n# T":                               "2: the header has no status",
		"---\n\nstatus: reddy\n---\n# T":              `3: the status "reddy"`,
		"---\nstatus: done\nstatus: ready\n---\n# T":  "3: status is given twice",
		"---\nstatus: done\nwords\n---\n# T":          "3: a header line must be",
		"---\nformat: 2\nstatus: done\n---\n# T":      "2: this orca-ctl reads format 1",
		"---\nstatus: done\n---\ntext":                "4: the ticket has no title",
		"---\nstatus: done\n---\n# caf\xe9":           "4: this is not UTF-8",
		"---\nstatus: done\n---\n# T\n<<<<<<< HEAD\n": "5: a merge conflict",
	} {
		if got := parse("T-1.md", []byte(text)).ticket.Mistakes; len(got) != 1 || !strings.HasPrefix(got[0].String(), "T-1.md:"+wanted) {
			t.Errorf("%q: got %v, want %s", text, got, wanted)
		}
	}
}

func TestEditKeepsWhatWasTypedAndRefusesWithoutAChange(t *testing.T) {
	const typed = "---\r\n# mine\r\nowner: me\r\nstatus: ready\r\n---\r\n# Title\r\n"
	folder := folderWith(t, map[string]string{"T-1.md": typed, "T-2.md": "no header"})
	_, err := folder.Advise("t-1", "go\nstatus: started", "")
	check(t, err)
	_, err = folder.MarkStarted("1", "b", "s")
	check(t, err)
	for code, refused := range map[wire.Code][2]string{
		wire.CodeForbidden: {"T-1", ""}, wire.CodeBadTicket: {"T-2", ""}, wire.CodeTicketNotFound: {"../T-1", ""}, wire.CodeTooLarge: {"", strings.Repeat("x", maxSize)},
	} {
		if _, err := folder.Write(refused[0], "Other", refused[1]); wire.CodeOf(err) != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	content, _ := os.ReadFile(filepath.Join(string(folder), "T-1.md"))
	wanted := strings.Replace(typed, "status: ready", "status: started\r\nadvice: \"go\\nstatus: started\"\r\nbranch: b\r\nsession: s", 1)
	if files, _ := os.ReadDir(string(folder)); string(content) != wanted || len(files) != 3 {
		t.Fatalf("%q among %v", content, files)
	}
}

func TestTicketsWrittenAtOnceGetIDsOfTheirOwn(t *testing.T) {
	folder := folderWith(t, map[string]string{"T-7.md": sample})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			if _, err := folder.Write("", "Title", "Body"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	tickets, err := folder.List()
	check(t, err)
	var ids []string
	for _, ticket := range tickets {
		ids = append(ids, ticket.ID)
	}
	if got := strings.Join(ids, " "); got != "T-7 T-8 T-9 T-10 T-11" {
		t.Fatal(got)
	}
}

// Whatever the file and the advice, the advice reads back as it was given, and changes nothing else.
func FuzzParse(f *testing.F) {
	f.Add(sample, "plain")
	f.Add("---\r\nstatus: 'draft'\r\ntitle: \"x\"\r\nadvice: |\r\n  long\r\n  status: done\r\n---", "a\nstatus: started # \"")
	f.Fuzz(func(t *testing.T, content, advice string) {
		d := parse("T-1.md", []byte(content))
		before := d.ticket
		for _, mistake := range before.Mistakes {
			if mistake.Line < 1 || mistake.Line > len(d.lines) {
				t.Fatalf("no such line: %v", mistake)
			}
		}
		if before.Mistakes != nil {
			return
		}
		d.set("advice", advice)
		after := parse("T-1.md", d.content()).ticket
		if after.Mistakes != nil || after.Advice != advice || after.Status != before.Status || after.Title != before.Title {
			t.Fatalf("%+v became %+v", before, after)
		}
	})
}

func TestBrokenTicketsOfAnySizeLeaveTheListSmall(t *testing.T) {
	largest := "---\n" + strings.Repeat("x\n", maxSize/2-4) + "---\n"
	tickets, err := folderWith(t, map[string]string{"T-1.md": largest, "T-2.md": largest + "x"}).List()
	check(t, err)
	if count := len(tickets[0].Mistakes); count != maxMistakes {
		t.Errorf("a ticket at the limit has %d mistakes", count)
	}
	if said := tickets[1].Mistakes[0].Message; !strings.Contains(said, "512 KiB") {
		t.Errorf("a ticket past the limit gave %q", said)
	}
}
