package registry

import "sync/atomic"

// recordCache holds a map[Folder]decoded of the records last read. Every start reads all records, and decoding is most
// of that cost.
var recordCache atomic.Value

type decoded struct {
	content string
	record  *Record
}

// Records gives every record that can be read. They are shared, and must not be changed.
func (r Registry) Records() ([]*Record, error) { return r.records(true) }

// records returns every record. Unless current is set, it reads only those that are not cached.
func (r Registry) records(current bool) ([]*Record, error) {
	folders, err := r.Folders()
	before, _ := recordCache.Load().(map[Folder]decoded)
	now := make(map[Folder]decoded, len(folders))
	var records []*Record
	for _, folder := range folders {
		known, seen := before[folder]
		if current || !seen {
			content, err := readFile(folder.record())
			if err == nil && (!seen || string(content) != known.content) {
				known.content = string(content)
				known.record, err = folder.decode(content)
			}
			if err != nil {
				continue
			}
		}
		now[folder], records = known, append(records, known.record)
	}
	recordCache.Store(now)
	return records, err
}
