package claude

import (
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/transcript"
)

// A transcript is a tree: /rewind keeps the turns that it takes back, and the
// next prompt branches off before them. Calls that run in parallel branch too,
// so a branch counts as abandoned only from a prompt on.

// node is a row's place in the tree.
type node struct {
	parent          int // An index of an earlier node, or -1.
	prompt, current bool
	abandoned       bool
}

// abandonedRows returns the ids of the rows that a rewind has taken out of the conversation.
func abandonedRows(path string) map[string]bool {
	var nodes []node
	index := map[string]int{}
	leaf := -1
	for line := range transcript.Readable(path) {
		var r row
		relay.Decode(line, &r)
		if r.Type == "last-prompt" && r.Explicit {
			// A rewind that no prompt has followed yet. One to the very start names no leaf.
			if at, known := index[r.LeafUUID]; known {
				leaf = at
			} else if r.LeafUUID == "" {
				leaf = -1
			}
		}
		if _, repeated := index[r.UUID]; repeated || r.UUID == "" || r.IsSidechain {
			continue
		}
		var parentID string
		relay.Decode(r.ParentUUID, &parentID)
		parent, known := index[parentID]
		switch {
		case known:
		case string(r.ParentUUID) == "null" && r.Subtype != "compact_boundary":
			parent = -1
		default:
			// A compaction, or a row whose parent is missing, goes on from where the conversation was.
			parent = leaf
		}
		_, prompt := r.prompt()
		index[r.UUID] = len(nodes)
		if r.Type == "user" || r.Type == "assistant" || r.Subtype == "compact_boundary" {
			leaf = len(nodes)
		}
		nodes = append(nodes, node{parent: parent, prompt: prompt && r.Type == "user"})
	}
	for at := leaf; at >= 0; at = nodes[at].parent {
		nodes[at].current = true
	}
	for i, n := range nodes {
		nodes[i].abandoned = !n.current && (n.prompt || n.parent >= 0 && nodes[n.parent].abandoned)
	}
	abandoned := map[string]bool{}
	for id, at := range index {
		if nodes[at].abandoned {
			abandoned[id] = true
		}
	}
	return abandoned
}
