package daemon

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/internal/corrupt"
	"orca-ctl.invalid/orca-ctl/wire"
)

func storeOf(t *testing.T, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), "state.db")
	corrupt.Write(t, path, content)
	return path
}

func sampleStore(t *testing.T) (*store, stored) {
	t.Helper()
	sample, _ := os.ReadFile("testdata/v1/state.db")
	s, content, warning, err := openStore(storeOf(t, sample))
	if err != nil || warning != "" {
		t.Fatal(warning, err)
	}
	t.Cleanup(s.close)
	return s, content
}

func TestStateOfVersion1IsReadWholeAndALaterOneLeftAlone(t *testing.T) {
	s, content := sampleStore(t)
	err := s.db.Update(func(tx *bolt.Tx) error {
		for bucket, read := range map[string]changes{"hosts": changesOf(content.hosts), "seen": changesOf(content.seen)} {
			written := changes{}
			_ = boltfile.Each(tx.Bucket([]byte(bucket)), func(key, content []byte) { written[string(key)] = content })
			if len(written) == 0 || !reflect.DeepEqual(read, written) {
				t.Errorf("%s was read as %s", written, read)
			}
		}
		return changes{versionKey: []byte("2")}.apply(tx, metaBucket)
	})
	if err != nil {
		t.Fatal(err)
	}
	later, _ := os.ReadFile(s.db.Path())
	path := storeOf(t, later)
	_, _, _, err = openStore(path)
	if now, _ := os.ReadFile(path); wire.CodeOf(err) != wire.CodeNewerFormat || !bytes.Equal(now, later) {
		t.Errorf("a later version gave %v", err)
	}
}

func TestDamagedStateIsReportedKeptAndSalvaged(t *testing.T) {
	s, intact := sampleStore(t)
	for i := range 100 {
		intact.hosts[fmt.Sprint("host", i)] = intact.hosts["lab"]
	}
	// bbolt goes back a transaction without a word if its newest root is damaged, so the last two agree.
	for range 2 {
		if err := s.write(changesOf(intact.hosts), nil); err != nil {
			t.Fatal(err)
		}
	}
	file, _ := os.ReadFile(s.db.Path())
	salvaged := 0
	for how, content := range corrupt.Pages(file, rand.New(rand.NewPCG(1, 0)), 120) {
		path := storeOf(t, content)
		s, read, warning, err := openStore(path)
		if err != nil {
			t.Fatalf("%s: %v", how, err)
		}
		s.close()
		if warning == "" {
			if !reflect.DeepEqual(read, intact) {
				t.Errorf("%s: %d hosts are left, and nothing was said", how, len(read.hosts))
			}
			continue
		}
		kept, _ := filepath.Glob(path + ".damaged-*")
		if now, _ := os.ReadFile(kept[0]); !bytes.Equal(now, content) {
			t.Errorf("%s: it was not kept as it was", how)
		}
		for name, host := range read.hosts {
			if !reflect.DeepEqual(host, intact.hosts[name]) {
				t.Errorf("%s: %s became %+v", how, name, host)
			}
		}
		s, again, warning, err := openStore(path)
		if err != nil || warning != "" || !reflect.DeepEqual(again, read) {
			t.Fatalf("%s: the new file gave %q, %v", how, warning, err)
		}
		if s.close(); len(read.hosts) > 0 {
			salvaged++
		}
	}
	if salvaged < 10 {
		t.Errorf("hosts were salvaged from only %d files", salvaged)
	}
}
