package page

import (
	"regexp"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxMatches is as many as anyone scrolls through.
const maxMatches = 200

type searchPage struct {
	Text    string
	Regexp  bool
	Matches []foundLine
	// Missed says what was not searched.
	Missed        []string
	Problem       string
	Done, Limited bool
}

// foundLine is a match, split around what was found in it.
type foundLine struct {
	wire.Match
	Before, Found, After string
}

func searchScreen(v *view) error {
	v.title("Search")
	page := searchPage{Text: v.field("q"), Regexp: v.field("regexp") != ""}
	if v.set("main", "search", page); page.Text == "" {
		return nil
	}
	pattern := page.Text
	if !page.Regexp {
		pattern = regexp.QuoteMeta(pattern)
	}
	// The search itself reports a bad pattern.
	finder, _ := regexp.Compile("(?i)" + pattern)
	searched, err := v.client.Search(v.ctx, ops.Search{
		Search: wire.Search{Text: page.Text, Regexp: page.Regexp}, Timeout: ops.SearchTimeout, Limit: maxMatches,
		Found: func(matches []wire.Match) error {
			for _, match := range matches {
				page.Matches = append(page.Matches, split(match, finder))
			}
			v.set("main", "search", page)
			return nil
		},
	})
	if page.Done = true; err != nil {
		page.Problem = sentence(err.Error())
	} else {
		page.Missed, page.Limited = searched.Missed(), searched.Limited
	}
	v.set("main", "search", page)
	return nil
}

func split(match wire.Match, finder *regexp.Regexp) foundLine {
	line := foundLine{Match: match, Before: plain.Line(match.Text)}
	if finder != nil {
		if at := finder.FindStringIndex(line.Before); at != nil {
			line.Before, line.Found, line.After = line.Before[:at[0]], line.Before[at[0]:at[1]], line.Before[at[1]:]
		}
	}
	return line
}
