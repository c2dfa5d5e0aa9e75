package page

import (
	"cmp"
	"errors"
	"regexp"
	"regexp/syntax"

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
	// Title is the session's, as in the inbox.
	Title                string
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
	finder, err := regexp.Compile("(?i)" + pattern)
	if mistake, is := errors.AsType[*syntax.Error](err); is && page.Regexp {
		page.Done, page.Problem = true, "That is not a regular expression: "+mistake.Code.String()+". Correct it, or untick the box."
		v.set("main", "search", page)
		return nil
	}
	titles := map[string]string{}
	if err := v.follow(func(f *fleet) error {
		for _, s := range f.Sessions {
			titles[s.ID] = s.Tab.Title
		}
		return errEnough
	}); err != nil {
		return err
	}
	searched, err := v.client.Search(v.ctx, ops.Search{
		Search: wire.Search{Text: page.Text, Regexp: page.Regexp}, Timeout: ops.SearchTimeout, Limit: maxMatches,
		Found: func(matches []wire.Match) error {
			for _, match := range matches {
				line := split(match, finder)
				line.Title = cmp.Or(titles[match.Session], match.Name)
				page.Matches = append(page.Matches, line)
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
