package page

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// reviewLines bounds the lines on one screen. A file that does not fit gets screens of its own.
	reviewLines = 1500
	// reviewFiles bounds the files on one screen.
	reviewFiles = 200
)

// reviewPage shows some of a session's changes. Its address says which:
//
//	turn         a turn's number, "new", or nothing for all
//	file, from   only this file, and its name before
//	skip         how many files, or lines of that file, earlier screens have shown
type reviewPage struct {
	Session sessionPage
	Scope   string
	// Turns has the newest first, and Turn is the one that is shown, if one is.
	Turns []wire.Turn
	Turn  *wire.Turn
	Files []reviewFile
	// Only says that one file has the screen to itself.
	Only bool
	// Empty says that there are no changes.
	Empty bool
	// Next is the address of what did not fit.
	Next string
	// Digest identifies the changes, to mark them as reviewed. It is empty unless they can be.
	Digest string
	// Elsewhere has the comments whose lines are not shown.
	Elsewhere []reviewComment
	Unsent    int
}

type reviewComment struct {
	wire.Comment
	// Action is where its forms go.
	Action string
}

func (c reviewComment) Place() string { return patch.Place(c.Comment) }

// Link is the address of the changes of a scope.
func (p *reviewPage) Link(scope any) string {
	if scope == "" {
		return p.Session.Path() + "/review"
	}
	return p.Session.Path() + "/review?turn=" + url.QueryEscape(fmt.Sprint(scope))
}

func (p *reviewPage) linkToRest(file *patch.File, skip int) string {
	query := url.Values{"turn": {p.Scope}, "skip": {strconv.Itoa(skip)}}
	if file != nil {
		query.Set("file", file.Path)
		query.Set("from", file.From)
	}
	return p.Link("") + "?" + query.Encode()
}

// Before is the number of the turn before the one that is shown.
func (p *reviewPage) Before() int {
	if at := slices.IndexFunc(p.Turns, func(t wire.Turn) bool { return t.Number < p.Turn.Number }); at >= 0 {
		return p.Turns[at].Number
	}
	return 0
}

func (v *view) reviewScope() ops.ReviewScope {
	turn, _ := strconv.Atoi(v.field("turn"))
	return ops.ReviewScope{Turn: turn, New: v.field("turn") == "new"}
}

func reviewScreen(v *view) error {
	return v.followWork(workPage{Screen: "Review", Wide: true}, wire.OpDiff, func(s sessionPage) error {
		page := &reviewPage{Session: s, Scope: v.field("turn"), Only: v.field("file") != ""}
		var comments ops.Comments
		var reading errgroup.Group
		reading.Go(func() (err error) {
			page.Turns, err = v.client.Turns(v.ctx, v.target())
			return err
		})
		reading.Go(func() (err error) {
			comments, err = v.client.Comments(v.ctx, v.target())
			return err
		})
		review, reviewErr := v.readReview()
		err := reading.Wait()
		if reviewErr != nil && err != nil {
			return reviewErr // The host is away, so what is on screen stays.
		}
		page.Turns = ops.CurrentTurns(page.Turns)
		slices.Reverse(page.Turns)
		if turn, err := wire.FindTurn(page.Turns, v.reviewScope().Turn); err == nil {
			page.Turn = &turn
		}
		for _, comment := range comments.Comments {
			if page.Elsewhere = append(page.Elsewhere, reviewComment{comment, "/api" + s.Path() + "/comments"}); comment.Prompt == "" {
				page.Unsent++
			}
		}
		if reviewErr == nil {
			skip, _ := strconv.Atoi(v.field("skip"))
			page.addFiles(review, max(skip, 0))
		}
		v.set("work-tabs", "review-tabs", page)
		v.set("work-dock", "review-dock", page)
		v.set("work", "review", page)
		return cmp.Or(reviewErr, err)
	})
}

func (v *view) readReview() (*ops.Review, error) {
	if v.field("file") == "" {
		return v.client.Review(v.ctx, v.target(), v.reviewScope())
	}
	file, err := v.client.ReviewFile(v.ctx, ops.ReviewFile{Session: v.target(), Scope: v.reviewScope(), Path: v.field("file"), From: v.field("from")})
	return &ops.Review{Files: []patch.File{file}}, err
}

func (p *reviewPage) addFiles(review *ops.Review, skip int) {
	if p.Only {
		file := &review.Files[0]
		if p.Files = []reviewFile{p.layOut(file, skip)}; countLines(file) > skip+reviewLines {
			p.Next = p.linkToRest(file, skip+reviewLines)
		}
		return
	}
	files := review.Files[min(skip, len(review.Files)):]
	if len(files) > reviewFiles {
		files, p.Next = files[:reviewFiles], p.linkToRest(nil, skip+reviewFiles)
	} else if p.Turn == nil && len(files) > 0 {
		p.Digest = review.Digest
	}
	p.Empty = len(files) == 0
	room := reviewLines
	for i := range files {
		if file := &files[i]; review.TooLarge || countLines(file) > room {
			p.Files = append(p.Files, reviewFile{File: file, Link: p.linkToRest(file, 0)})
		} else {
			p.Files, room = append(p.Files, p.layOut(file, 0)), room-countLines(file)
		}
	}
}

// addComment gets its line from assets/review.js, as it was on screen.
func addComment(v *view) error {
	path, pathErr := url.PathUnescape(v.field("path"))
	quote, quoteErr := url.PathUnescape(v.field("quote"))
	number, numberErr := strconv.Atoi(v.field("line"))
	if cmp.Or(pathErr, quoteErr, numberErr) != nil || quote == "" {
		return wire.Errorf(wire.CodeUsage, "the comment has no line; tap one")
	}
	line := patch.Line{Kind: patch.Kind(quote[0]), Text: quote[1:], New: number}
	if line.Kind == patch.Removed {
		line.Old, line.New = number, 0
	}
	comment := patch.NewComment(path, []patch.Line{line})
	comment.Text = v.field("text")
	_, err := v.client.AddComment(v.ctx, v.command(), comment)
	return v.refreshUnless(err)
}

func editComment(v *view) error {
	_, err := v.client.EditComment(v.ctx, v.command(), v.field("comment"), v.field("text"))
	return v.refreshUnless(err)
}

func deleteComment(v *view) error {
	_, err := v.client.DeleteComment(v.ctx, v.command(), v.field("comment"))
	return v.refreshUnless(err)
}

func sendComments(v *view) error {
	err := deliveryError(v.client.SendComments(v.ctx, v.command(), nil))
	if err == nil {
		v.navigate(v.sessionPath())
	}
	return err
}

func markReviewed(v *view) error {
	err := v.client.MarkReviewed(v.ctx, v.target(), &ops.Review{Scope: v.reviewScope(), Digest: v.field("digest")})
	if err == nil {
		v.toast("From now on, “New” shows what changes after this.")
	}
	return v.refreshUnless(err)
}

func (v *view) refreshUnless(err error) error {
	if err == nil {
		v.refresh()
	}
	return err
}
