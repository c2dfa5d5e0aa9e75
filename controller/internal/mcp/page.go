package mcp

import (
	"cmp"
	"strconv"

	"orca-ctl.invalid/orca-ctl/wire"
)

var errBadCursor = wire.Errorf(wire.CodeUsage, "this tool did not give that cursor; pass it on unchanged, or leave it out")

// page gives the items at a cursor, and the cursor of the next ones if there are any.
func page[T any](all []T, cursor string) (items []T, next string, err error) {
	skip, err := strconv.ParseUint(cmp.Or(cursor, "0"), 10, 31)
	if err != nil {
		return nil, "", errBadCursor
	}
	if items = all[min(int(skip), len(all)):]; len(items) > pageItems {
		return items[:pageItems], strconv.Itoa(int(skip) + pageItems), nil
	}
	return items, "", nil
}
