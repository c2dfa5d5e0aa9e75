package carry

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxSent is how many of a workspace's snapshots can come back and replace it.
	maxSent = 8
	// maxLineage is how many earlier snapshots a workspace passes on.
	maxLineage = 32
)

// The keys of a host's notes.
func sentKey(path string) string           { return "sent " + path }
func receivedKey(path string) string       { return "received " + path }
func branchKey(repo, branch string) string { return "branch " + repo + "\x00" + branch }

// placeKey has the path at which the work of a source is on this host: where it arrived, or else the source itself.
func placeKey(source string) string  { return "place " + source }
func originKey(source string) string { return "origin " + source }

// carried is a snapshot that has left a workspace, or arrived in it.
type carried struct {
	wire.Ancestor
	Snapshot wire.Snapshot `json:"snapshot"`
	// PushedFrom is the source's repository, unless it came with a session.
	PushedFrom string `json:"pushedFrom,omitempty"`
}

// received is what has arrived in a workspace.
type received struct {
	Last    *carried        `json:"last,omitempty"`
	Lineage []wire.Ancestor `json:"lineage,omitempty"`
	// Pending has the snapshots that were being written when a carry was interrupted. Token marks its processes.
	Pending []carried `json:"pending,omitempty"`
	Token   string    `json:"token,omitempty"`
}

// from reports whether the last carry, finished or not, came from this source.
func (r received) from(source string) bool {
	return r.Last != nil && r.Last.Source == source || slices.ContainsFunc(r.Pending, func(c carried) bool { return c.Source == source })
}

// branchNote says which part of a branch only carries have put there.
type branchNote struct {
	// From is the source's repository, and Tips are the commits that it last set the branch to, or was about to.
	From string   `json:"from"`
	Tips []string `json:"tips"`
	// Own is the newest commit that the branch had by other means.
	Own string `json:"own,omitempty"`
}

// noteSent remembers a snapshot of the workspace at path, so that work which continues it may replace it.
func (h Host) noteSent(path string, offer *wire.Offer) error {
	var sent []carried
	if err := h.Registry.ReadCarryNote(sentKey(path), &sent); err != nil {
		return err
	}
	if len(sent) == 0 {
		if err := h.Registry.WriteCarryNote(originKey(offer.Source), path); err != nil {
			return err
		}
	}
	now := carried{Ancestor: ancestorOf(offer), Snapshot: offer.Snapshot}
	if len(sent) > 0 && sent[0].Ancestor == now.Ancestor {
		return nil
	}
	sent = slices.Insert(sent, 0, now)
	// Large snapshots push the older ones out sooner, so that the note stays quick to read.
	kept, paths := 1, len(now.Snapshot.Paths)
	for ; kept < min(len(sent), maxSent); kept++ {
		if paths += len(sent[kept].Snapshot.Paths); paths > maxPaths {
			break
		}
	}
	return h.Registry.WriteCarryNote(sentKey(path), sent[:kept])
}

// history is what a target remembers of one workspace, as far as it concerns one offer.
type history struct {
	received
	// returning has the snapshots that left from here, and that the offer continues.
	returning []carried
	// replaceable has all the snapshots whose uncommitted work the offer may replace.
	replaceable []carried
}

func (h Host) historyOf(path string, request *wire.Carry) (past history, err error) {
	if err := h.Registry.ReadCarryNote(receivedKey(path), &past.received); err != nil {
		return past, err
	}
	offer := request.Offer
	if len(offer.Lineage) > 0 {
		if err := h.Registry.ReadCarryNote(sentKey(path), &past.returning); err != nil {
			return past, err
		}
	}
	past.returning = slices.DeleteFunc(past.returning, func(c carried) bool { return !slices.Contains(offer.Lineage, c.Ancestor) })
	arrivals := slices.Clone(past.Pending)
	if past.Last != nil {
		arrivals = append(arrivals, *past.Last)
	}
	past.replaceable = slices.Concat(past.returning, slices.DeleteFunc(arrivals, func(c carried) bool {
		return c.Source != offer.Source && !slices.Contains(offer.Lineage, c.Ancestor) && (request.Move || c.PushedFrom != offer.Repo)
	}))
	return past, nil
}
