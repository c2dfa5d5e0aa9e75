package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// entry is one line of an export. Prompt comes with the Command of a prompt that is still in the queue.
type entry struct {
	Version int             `json:"version,omitempty"`
	State   json.RawMessage `json:"state,omitempty"`
	Turn    *Turn           `json:"turn,omitempty"`
	ID      string          `json:"id,omitempty"`
	Command json.RawMessage `json:"command,omitempty"`
	Prompt  json.RawMessage `json:"prompt,omitempty"`
}

// Export writes all but the events, for Import on another host: first the state, and then each turn and each command.
func (j *Journal) Export(w io.Writer) error {
	encoder := json.NewEncoder(w)
	turns, err := j.Turns()
	if err != nil {
		return err
	}
	return j.transact(false, func(tx *bolt.Tx) error {
		first := entry{Version: formatVersion}
		_, err := load(tx.Bucket(metaBucket), stateKey, &first.State)
		if err == nil {
			err = encoder.Encode(first)
		}
		for i := 0; err == nil && i < len(turns); i++ {
			err = encoder.Encode(entry{Turn: &turns[i]})
		}
		damage := boltfile.Each(tx.Bucket(commandsBucket), func(id, command []byte) {
			next := entry{ID: string(id), Command: command}
			if err == nil {
				_, err = load(tx.Bucket(promptsBucket), id, &next.Prompt)
			}
			if err == nil {
				err = encoder.Encode(next)
			}
		})
		return errors.Join(err, damage)
	})
}

// Import reads what Export wrote of the session with the id from. It decodes the state into state, and returns the
// turns, commands and prompts for a commit. All their cursors are this journal's.
func (j *Journal) Import(r io.Reader, from string, state any) (batch Batch, err error) {
	decode := func(content []byte, into any) error {
		return json.Unmarshal(bytes.ReplaceAll(content, []byte(`"cursor":"`+from+`.`), []byte(`"cursor":"`+j.session+`.`)), into)
	}
	decoder := json.NewDecoder(r)
	var first entry
	if err = decoder.Decode(&first); first.Version > formatVersion {
		return batch, wire.Errorf(wire.CodeNewerFormat, "the session's journal was written by a newer orca-ctl; upgrade this one")
	}
	if err == nil {
		err = decode(first.State, state)
	}
	for err == nil && decoder.More() {
		var next entry
		var command Command
		var prompt wire.Prompt
		var line json.RawMessage
		if err = decoder.Decode(&line); err == nil {
			err = decode(line, &next)
		}
		if next.Turn != nil {
			batch.PutTurn(*next.Turn)
		} else if err == nil {
			err = json.Unmarshal(next.Command, &command)
			batch.PutCommand(next.ID, command)
		}
		if err == nil && next.Prompt != nil {
			err = json.Unmarshal(next.Prompt, &prompt)
			batch.PutPrompt(next.ID, prompt)
		}
	}
	if err != nil {
		return batch, wire.Errorf(wire.CodeBadFrame, "the session's journal arrived garbled (%v)", err)
	}
	return batch, nil
}

// Extend appends events that were read from another journal. They keep their numbers, and get this one's cursors.
// Where the numbers jump, the other had a gap, and this one counts all before as trimmed.
func (j *Journal) Extend(lines []byte) error {
	span := j.span
	err := j.transact(true, func(tx *bolt.Tx) error {
		events := tx.Bucket(eventsBucket)
		events.FillPercent = 1
		for line := range bytes.Lines(lines) {
			seq, rest, valid := splitEvent(line)
			if !valid || seq <= span.Last {
				return wire.Errorf(wire.CodeBadFrame, "the session's journal arrived garbled after event %d", span.Last)
			}
			if seq > span.Last+1 {
				span.Last, span.Trimmed, span.Bytes = seq, seq, 0
				continue
			}
			value := boltfile.Seal(seqKey(seq), fmt.Appendf(nil, `{"seq":%d,"cursor":"%s"%s`, seq, Position{Seq: seq}.Cursor(j.session), rest))
			if err := events.Put(seqKey(seq), value); err != nil {
				return err
			}
			span.Last, span.Bytes = seq, span.Bytes+int64(len(value))+entryOverhead
		}
		return put(tx.Bucket(metaBucket), spanKey, span)
	})
	if err != nil {
		return registry.StorageError(err)
	}
	j.span = span
	j.last.Store(span.Last)
	return nil
}

// splitEvent returns the number of an event's line, and what follows its cursor.
func splitEvent(line []byte) (seq uint64, rest []byte, valid bool) {
	rest, numbered := bytes.CutPrefix(line, []byte(`{"seq":`))
	number, rest, _ := bytes.Cut(rest, []byte(`,"cursor":"`))
	cursor, rest, _ := bytes.Cut(rest, []byte(`"`))
	seq, err := strconv.ParseUint(string(number), 10, 63)
	return seq, rest, numbered && err == nil && !bytes.Contains(cursor, []byte(`\`)) && bytes.HasSuffix(rest, []byte("\n")) && json.Valid(line)
}
