package mcp

import (
	"cmp"
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxMatches bounds all the pages of one search.
const maxMatches = 1000

const searchDescription = `Find a text in all that sessions have said and done, newest first.`

type searchInput struct {
	Text   string `json:"text"`
	Regexp bool   `json:"regexp,omitempty" jsonschema:"text is a regular expression, in RE2 syntax"`
	Host   string `json:"host,omitempty" jsonschema:"only this host"`
	Cursor string `json:"cursor,omitempty" jsonschema:"the next_cursor of the last result, for more"`
}

type searchOutput struct {
	Matches    []match  `json:"matches"`
	Limited    bool     `json:"limited,omitempty" jsonschema:"there are too many matches to find them all; narrow the search"`
	Missed     []string `json:"missed,omitempty" jsonschema:"what could not be searched"`
	NextCursor string   `json:"next_cursor,omitempty"`
}

type match struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	Cursor  string    `json:"cursor" jsonschema:"for read: what follows the match"`
}

func search(ctx context.Context, d *ops.Delegate, in searchInput) (searchOutput, error) {
	var all []wire.Match
	searched, err := d.Search(ctx, in.Host, ops.Search{
		Search: wire.Search{Text: in.Text, Regexp: in.Regexp}, Timeout: ops.SearchTimeout, Limit: maxMatches,
		Found: func(more []wire.Match) error {
			all = append(all, more...)
			return nil
		},
	})
	if err != nil {
		return searchOutput{}, err
	}
	slices.SortStableFunc(all, func(a, b wire.Match) int {
		return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.Session, b.Session), cmp.Compare(b.Seq, a.Seq))
	})
	shown, next, err := page(all, in.Cursor)
	missed := searched.Missed()
	out := searchOutput{Matches: []match{}, Limited: searched.Limited, NextCursor: next}
	for _, what := range missed[:min(len(missed), pageItems)] {
		out.Missed = append(out.Missed, plain.Brief(forAgent(what), lineBytes))
	}
	for _, m := range shown {
		out.Matches = append(out.Matches, match{Session: m.Host + "/" + m.Name, Time: m.Time, Kind: string(m.Kind), Text: plain.Brief(m.Text, lineBytes), Cursor: string(m.Cursor)})
	}
	return out, err
}
