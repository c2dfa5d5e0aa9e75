package mcp

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const diffDescription = `Show what a session has changed in its git checkout, committed or not, as a unified diff, a page at a time.
With turn it shows only what that turn changed.`

type diffInput struct {
	Session  string `json:"session" jsonschema:"HOST/NAME"`
	Turn     int    `json:"turn,omitempty" jsonschema:"only this turn; wait gives its number, and the first is 1"`
	LastTurn int    `json:"last_turn,omitempty" jsonschema:"with turn: all the turns from that one to this one"`
	Cursor   string `json:"cursor,omitempty" jsonschema:"the next_cursor of the last result, for more"`
}

type diffOutput struct {
	Base       string          `json:"base" jsonschema:"the commit or checkpoint that it is compared with"`
	FileCount  int             `json:"file_count"`
	Files      []wire.FileDiff `json:"files,omitempty" jsonschema:"the first of the changed files, on the first page"`
	Patch      string          `json:"patch"`
	TooLarge   bool            `json:"too_large,omitempty" jsonschema:"the host left the patch out"`
	NextCursor string          `json:"next_cursor,omitempty"`
}

func diff(ctx context.Context, d *ops.Delegate, in diffInput) (diffOutput, error) {
	session, err := d.Find(ctx, in.Session)
	if err != nil {
		return diffOutput{}, err
	}
	var request ops.DiffRequest
	if in.Turn != 0 || in.LastTurn != 0 {
		request.Turns = &wire.TurnRange{First: cmp.Or(in.Turn, 1), Last: cmp.Or(in.LastTurn, in.Turn)}
	}
	changes, err := d.Diff(ctx, session, request)
	if err != nil {
		return diffOutput{}, err
	}
	out := diffOutput{Base: changes.Base, FileCount: len(changes.Files), TooLarge: changes.TooLarge}
	patch, sum := strings.ToValidUTF8(string(changes.Patch), "\uFFFD"), crc32.ChecksumIEEE(changes.Patch)
	var offset uint
	var earlier uint32
	if in.Cursor == "" {
		out.Files = changes.Files[:min(len(changes.Files), pageItems)]
	} else if _, err := fmt.Sscanf(in.Cursor, "%x+%d", &earlier, &offset); err != nil {
		return out, errBadCursor
	} else if earlier != sum || offset > uint(len(patch)) {
		return out, wire.Errorf(wire.CodeConflict, "the files have changed since that page; start again without a cursor")
	}
	out.Patch = plain.Head(patch[offset:], pageBytes)
	if end := int(offset) + len(out.Patch); end < len(patch) {
		out.NextCursor = fmt.Sprintf("%x+%d", sum, end)
	}
	return out, nil
}
