package journal

import (
	"errors"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Command is the record of an admitted command.
type Command struct {
	Hash string `json:"hash"`
	// Fence is the run that it was meant for.
	Fence uint64 `json:"fence"`
	// Delivery is set if it carried a prompt, and follows that prompt's delivery events.
	Delivery *wire.Delivery `json:"delivery,omitempty"`
	// Error is the provider's refusal, if that was its outcome.
	Error *wire.Error `json:"error,omitempty"`
}

// Batch is all that one transaction writes.
type Batch struct {
	Events []wire.Event
	// Offset is the end of the terminal's output so far. The events come after it.
	Offset   uint64
	Commands map[string]Command
	// Prompts are kept, by id, until they are accepted or rejected.
	Prompts map[string]wire.Prompt
	// Turns are by number.
	Turns map[int]Turn
	// State replaces the holder's stored state, unless it is nil.
	State any
	// Guarded keeps out the holders of the first version, which would drop a part of State that must not be lost.
	Guarded bool
}

// Empty reports whether there is nothing to write.
func (b *Batch) Empty() bool {
	return len(b.Events) == 0 && len(b.Commands) == 0 && len(b.Turns) == 0 && b.State == nil
}

// PutCommand adds or replaces a command.
func (b *Batch) PutCommand(id string, command Command) {
	if b.Commands == nil {
		b.Commands = map[string]Command{}
	}
	b.Commands[id] = command
}

// PutPrompt adds a prompt.
func (b *Batch) PutPrompt(id string, prompt wire.Prompt) {
	if b.Prompts == nil {
		b.Prompts = map[string]wire.Prompt{}
	}
	b.Prompts[id] = prompt
}

// Commit returns only once the batch is on disk, so no reader sees a number
// that a crash could take back. If it fails, nothing was written.
func (j *Journal) Commit(batch Batch) error {
	span := j.span
	err := j.transact(true, func(tx *bolt.Tx) error {
		if err := putAll(tx.Bucket(commandsBucket), batch.Commands); err != nil {
			return err
		}
		if err := putAll(tx.Bucket(promptsBucket), batch.Prompts); err != nil {
			return err
		}
		if err := putTurns(tx, batch.Turns); err != nil {
			return err
		}
		if err := j.append(tx, &span, batch); err != nil {
			return err
		}
		if err := put(tx.Bucket(metaBucket), spanKey, span); err != nil || batch.State == nil {
			return err
		}
		version := formatVersion
		if batch.Guarded {
			version = guardedVersion
		}
		return errors.Join(put(tx.Bucket(metaBucket), versionKey, version), put(tx.Bucket(metaBucket), stateKey, batch.State))
	})
	if err != nil {
		return registry.StorageError(err)
	}
	j.span = span
	j.last.Store(span.Last)
	return nil
}

func (j *Journal) append(tx *bolt.Tx, span *span, batch Batch) error {
	values, adding := make([][]byte, len(batch.Events)), int64(0)
	for i, event := range batch.Events {
		event.Seq = span.Last + uint64(i) + 1
		event.Cursor = Position{Seq: event.Seq, Offset: batch.Offset}.Cursor(j.session)
		line, err := wire.Marshal(event)
		if err == nil {
			err = trackDelivery(tx, event)
		}
		if err != nil {
			return err
		}
		values[i] = boltfile.Seal(seqKey(event.Seq), append(line, '\n'))
		adding += int64(len(values[i])) + entryOverhead
	}
	events := tx.Bucket(eventsBucket)
	events.FillPercent = 1 // Keys are only ever appended, so pages can be filled completely.
	err := j.trim(events, span, adding)
	for _, value := range values {
		if span.Last++; err == nil {
			err = events.Put(seqKey(span.Last), value)
		}
	}
	span.Bytes += adding
	return err
}

// trackDelivery updates a prompt's command from a delivery event.
func trackDelivery(tx *bolt.Tx, event wire.Event) error {
	if event.Kind != wire.KindDelivery {
		return nil
	}
	id, commands := []byte(event.ID), tx.Bucket(commandsBucket)
	var command Command
	if _, err := load(commands, id, &command); err != nil || command.Delivery == nil {
		return err
	}
	command.Delivery.State, command.Delivery.Reason = event.State, event.Reason
	if event.State == wire.StateAccepted || event.State == wire.StateRejected {
		if err := boltfile.Put(tx.Bucket(promptsBucket), id, nil); err != nil {
			return err
		}
	}
	return put(commands, id, command)
}

func putAll[V any](bucket *bolt.Bucket, values map[string]V) error {
	for key, value := range values {
		if err := put(bucket, []byte(key), value); err != nil {
			return err
		}
	}
	return nil
}

func put(bucket *bolt.Bucket, key []byte, value any) error {
	content, err := wire.Marshal(value)
	if err != nil {
		return err
	}
	return boltfile.Put(bucket, key, content)
}
