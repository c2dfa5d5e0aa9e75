package registry

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/corrupt"
	"orca-ctl.invalid/orca-ctl/wire"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	succeed(t, err)
	return content
}

// version1 is a copy of the sample state folder, and its one session.
func version1(t *testing.T) (Registry, Folder) {
	t.Helper()
	r := Registry(t.TempDir())
	succeed(t, os.CopyFS(string(r), os.DirFS("testdata/v1")))
	folders, err := r.Folders()
	succeed(t, err)
	succeed(t, os.Mkdir(string(folders[0]), 0o700))
	return r, folders[0]
}

func TestVersion1IsReadWhole(t *testing.T) {
	r, folder := version1(t)
	before := slices.Concat(contentOf(t, folder.record()), contentOf(t, r.repos()))
	record, err := folder.Read()
	succeed(t, err)
	succeed(t, folder.Write(record))
	succeed(t, r.EditRepos(func(*Repos) {}))
	if after := slices.Concat(contentOf(t, folder.record()), contentOf(t, r.repos())); !bytes.Equal(before, after) {
		t.Errorf("%s\nwas written back as\n%s", before, after)
	}
	_, err = r.Claimed(Claim{ID: "start-2"})
	if gone, found := r.RemovedBy("remove-1"); !found || gone.Name != "gone" || wire.CodeOf(err) != wire.CodeConflict {
		t.Errorf("the removed session is %+v, and its start gives %v", gone, err)
	}
}

func TestLaterVersionIsRefusedAndLeftAlone(t *testing.T) {
	r, folder := version1(t)
	const later = `{"version":2,"session":[],"paths":{}}`
	succeed(t, os.WriteFile(folder.record(), []byte(later), 0o600))
	succeed(t, os.WriteFile(r.repos(), []byte(later), 0o600))
	_, err := folder.Read()
	for _, err := range []error{err, r.EditRepos(func(*Repos) {})} {
		if wire.CodeOf(err) != wire.CodeNewerFormat || string(contentOf(t, r.repos())) != later {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamagedRecordIsNeverBelieved(t *testing.T) {
	_, folder := version1(t)
	intact, err := folder.Read()
	succeed(t, err)
	for how, content := range corrupt.Bytes(contentOf(t, folder.record()), rand.New(rand.NewPCG(1, 0))) {
		corrupt.Write(t, folder.record(), content)
		if record, err := folder.Read(); err == nil && !reflect.DeepEqual(record, intact) || err != nil && !strings.Contains(err.Error(), folder.record()) {
			t.Errorf("%s gave %+v, %v", how, record, err)
		}
	}
}

func TestDamagedListOfReposGivesItsStartAndIsKept(t *testing.T) {
	r, _ := version1(t)
	intact := contentOf(t, r.repos())
	first := intact[:bytes.Index(intact, []byte(`"/home/dev/notes`))+1]
	for how, content := range corrupt.Bytes(intact, rand.New(rand.NewPCG(1, 0))) {
		corrupt.Write(t, r.repos(), content)
		repos, err := r.Repos()
		if len(content) < len(intact) && wire.CodeOf(err) != wire.CodeJournalDamaged || bytes.HasPrefix(content, first) && !slices.Contains(repos.Paths, "/home/dev/app") {
			t.Errorf("%s gave %+v, %v", how, repos, err)
		}
	}
	corrupt.Write(t, r.repos(), first)
	succeed(t, r.EditRepos(func(*Repos) {}))
	if repos, err := r.Repos(); err != nil || len(repos.Paths) != 1 || !bytes.Equal(contentOf(t, r.repos()+".damaged"), first) {
		t.Errorf("the new list is %+v, %v", repos, err)
	}
}

func TestSessionPastTheLimitIsRefused(t *testing.T) {
	others := slices.Repeat([]*Record{{Session: wire.Session{Name: "other"}}}, maxSessions)
	succeed(t, assignIdentity(new(wire.Session), "s", others[1:]))
	if err := assignIdentity(new(wire.Session), "s", others); wire.CodeOf(err) != wire.CodeTooLarge {
		t.Errorf("got %v", err)
	}
}
