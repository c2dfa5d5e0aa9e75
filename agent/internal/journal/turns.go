package journal

import (
	"encoding/json"

	bolt "go.etcd.io/bbolt"

	"orca-ctl.invalid/orca-ctl/internal/boltfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// turnsBucket is made for the first turn, since an earlier version's journal lacks it. It is never trimmed.
var turnsBucket = []byte("turns")

// Turn is the record of a turn.
type Turn struct {
	wire.Turn
	// Conversation is the provider's at its end, and Marks name its first and last rows in that one's transcript.
	Conversation string   `json:"conversation,omitempty"`
	Marks        []string `json:"marks,omitempty"`
}

// PutTurn adds or replaces a turn.
func (b *Batch) PutTurn(turn Turn) {
	if b.Turns == nil {
		b.Turns = map[int]Turn{}
	}
	b.Turns[turn.Number] = turn
}

func putTurns(tx *bolt.Tx, turns map[int]Turn) error {
	for number, turn := range turns {
		bucket, err := tx.CreateBucketIfNotExists(turnsBucket)
		if err == nil {
			err = put(bucket, seqKey(uint64(number)), turn)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Turn returns the turn with a number.
func (j *Journal) Turn(number int) (turn Turn, found bool, err error) {
	err = j.transact(false, func(tx *bolt.Tx) error {
		if bucket := tx.Bucket(turnsBucket); bucket != nil {
			found, err = load(bucket, seqKey(uint64(number)), &turn)
		}
		return err
	})
	return turn, found, err
}

// Turns returns all turns, in order.
func (j *Journal) Turns() (turns []Turn, err error) {
	err = j.transact(false, func(tx *bolt.Tx) error {
		bucket := tx.Bucket(turnsBucket)
		if bucket == nil {
			return nil
		}
		return boltfile.Each(bucket, func(_, content []byte) {
			if turn := (Turn{}); json.Unmarshal(content, &turn) == nil {
				turns = append(turns, turn)
			}
		})
	})
	return turns, err
}
