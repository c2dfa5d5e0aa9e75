package ledger

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// archiveAfter is how long a removed session's ledger stays a file of its own.
	archiveAfter = 7 * 24 * time.Hour
	// leftoverAge is when no process can still be using a scratch file, or a ledger that has been archived.
	leftoverAge = 24 * time.Hour
)

// Archive is the ledgers of removed sessions, summed for each provider and period.
type Archive struct {
	registry.Versioned
	Providers map[string][]Entry `json:"providers"`
	// Sessions says when each recent ledger was taken in. A file of one of these no longer counts.
	Sessions map[string]time.Time `json:"sessions"`
}

// ArchivePath is where a host's archive is.
func ArchivePath(reg registry.Registry) string { return filepath.Join(reg.Ledgers(), "archive.json") }

// LoadArchive reads an archive. One that is missing is empty.
func LoadArchive(path string) (*Archive, error) {
	a := &Archive{Providers: map[string][]Entry{}, Sessions: map[string]time.Time{}}
	if err := registry.Load(path, a); err != nil {
		return new(Archive), err
	}
	return a, nil
}

// List gives the sessions that have a ledger file, removed ones included.
func List(reg registry.Registry) (folders []registry.Folder, err error) {
	files, err := os.ReadDir(reg.Ledgers())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, file := range files {
		if folder, ok := reg.FolderOf(file.Name()); ok {
			folders = append(folders, folder)
		}
	}
	return folders, err
}

// Tidy moves the old ledgers of removed sessions into the archive, and deletes what crashes have left.
func Tidy(reg registry.Registry, now time.Time) error {
	files, _ := os.ReadDir(reg.Ledgers())
	var old []registry.Folder
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		age := now.Sub(info.ModTime())
		if strings.HasSuffix(file.Name(), ".new") && age > leftoverAge {
			_ = os.Remove(filepath.Join(reg.Ledgers(), file.Name()))
		}
		if folder, ok := reg.FolderOf(file.Name()); ok && age > archiveAfter {
			if _, err := folder.Read(); wire.CodeOf(err) == wire.CodeSessionNotFound {
				old = append(old, folder)
			}
		}
	}
	if len(old) == 0 {
		return nil
	}
	return archive(reg, old, now)
}

func archive(reg registry.Registry, folders []registry.Folder, now time.Time) error {
	lock, err := lockfile.Try(filepath.Join(reg.Ledgers(), "lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	a, err := LoadArchive(ArchivePath(reg))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		l, err := Load(Path(folder))
		if _, taken := a.Sessions[folder.ID()]; !taken && err == nil && l.Through > 0 {
			a.Sessions[folder.ID()] = now
			a.take(l)
		}
	}
	for provider, entries := range a.Providers {
		sort.SliceStable(entries, func(a, b int) bool { return entries[a].Time.Before(entries[b].Time) })
		a.Providers[provider] = compact(entries, 0, 0)
	}
	maps.DeleteFunc(a.Sessions, func(id string, taken time.Time) bool {
		return now.Sub(taken) > leftoverAge && !slices.ContainsFunc(folders, func(f registry.Folder) bool { return f.ID() == id })
	})
	if err := registry.Store(ArchivePath(reg), a); err != nil {
		return err
	}
	for _, folder := range folders {
		if _, taken := a.Sessions[folder.ID()]; taken {
			_ = os.Remove(Path(folder))
		}
	}
	return nil
}

func (a *Archive) take(l *Ledger) {
	for _, entry := range l.Entries {
		if entry.Spent != (wire.Spent{}) {
			a.Providers[l.Provider] = append(a.Providers[l.Provider], Entry{Time: entry.Time, Spent: entry.Spent})
		}
	}
}
