// Package review is the view of a session's changes, in which a person reads, comments and reverts.
//
// No key waits on the network. A frame costs what is on screen: only those lines are highlighted and compared word by
// word. What is reverted or marked as reviewed is exactly what was shown, or the host refuses.
package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/wire"
)

// View is one session's review. All its methods must be called on the loop.
type View struct {
	actions *manage.Actions
	// keyName spells the key of an action, which the user may have rebound.
	keyName func(action string) string
	status  ops.Status

	// scope is what was asked for, and shown what has been read of it, or nil.
	scope ops.ReviewScope
	shown *ops.Review
	// stopReading is set while the changes are being read, and readErr if that has failed.
	stopReading context.CancelFunc
	readErr     error
	// stale says that a turn has ended since the changes were read.
	stale bool
	// marked is the digest of the changes that were last marked as reviewed.
	marked string

	comments []wire.Comment
	// commentsVersion counts the requests that return comments, so that an earlier answer never replaces a later one.
	commentsVersion int

	document
	search search
	editor editor
	menu   *menu

	width, height int
	// sideBySide is the user's choice between one column and two, or nil to go by the width.
	sideBySide *bool
	zones      []zone
	// rowAt gives the row that is drawn on each line of the screen.
	rowAt map[int]int

	// toRevert is the hunk that a question is about.
	toRevert lineRange

	sending, undoing ops.Attempt
}

// New starts reading a session's changes. The view must be closed.
func New(actions *manage.Actions, status ops.Status, scope ops.ReviewScope, keyName func(action string) string) *View {
	v := &View{actions: actions, status: status, scope: scope, keyName: keyName}
	v.anchor = noSelection
	v.refresh()
	return v
}

// Close ends the reading. If the user has scrolled through every file, it marks the changes as reviewed.
func (v *View) Close() {
	if v.stopReading != nil {
		v.stopReading()
	}
	if len(v.files) > 0 && !slices.ContainsFunc(v.files, func(f *file) bool { return !f.read }) {
		v.markQuietly()
	}
}

// Status is the session under review and its host, as last seen.
func (v *View) Status() ops.Status { return v.status }

// Scope says which changes are on show.
func (v *View) Scope() ops.ReviewScope { return v.scope }

func (v *View) target() api.Target { return api.Of(v.status.Session) }

// SetStatus tells the view of its session and host, and has it read again what may have changed.
func (v *View) SetStatus(now ops.Status) {
	before, wasOffline := v.status.Session, v.offline()
	v.status = now
	switch {
	case v.offline():
	case wasOffline:
		v.stale = true
		v.readComments()
	case before.Rewinds != now.Session.Rewinds:
		v.stale = true
	// A short turn may begin and end between two reports, and then shows only in the usage.
	case !now.Session.AtWork() && (before.AtWork() || usageOf(before) != usageOf(now.Session)):
		v.stale = true
		v.readComments()
	case before.AtWork() != now.Session.AtWork(), !slices.Equal(before.Queue, now.Session.Queue):
		v.readComments()
	}
}

func usageOf(session wire.Session) wire.Usage { return *cmp.Or(session.Usage, new(wire.Usage)) }

// Invalidate has the changes read again, as soon as no question is open.
func (v *View) Invalidate() { v.stale = true }

func (v *View) offline() bool {
	return v.status.Host.Contact != api.Connected && v.status.Host.Reason != ""
}

// busy reports whether the user is at something that new changes would disturb.
func (v *View) busy() bool { return v.Typing() || v.anchor != noSelection || v.actions.Asking() }

func (v *View) refresh() {
	v.readChanges()
	v.readComments()
}

func (v *View) readChanges() {
	if v.stopReading != nil {
		v.stopReading()
	}
	ctx, stop := context.WithCancel(v.actions.Loop.Context())
	v.stopReading, v.readErr, v.stale = stop, nil, false
	c, target, scope := v.actions.Client.Quiet(), v.target(), v.scope
	var warnings []string
	c.Warn = func(text string) { warnings = append(warnings, text) }
	v.actions.Loop.Start(func() loop.Outcome {
		review, err := c.Review(ctx, target, scope)
		return func() {
			if ctx.Err() != nil {
				return
			}
			stop()
			if v.stopReading, v.readErr = nil, err; err == nil {
				v.show(review)
			}
			if len(warnings) > 0 {
				v.actions.Warn(strings.Join(warnings, "; "))
			}
		}
	})
}

func (v *View) show(review *ops.Review) {
	if v.shown != nil && v.busy() {
		v.stale = true
		return
	}
	v.shown = review
	v.setFiles(review.Files, v.comments)
}

func (v *View) setScope(scope ops.ReviewScope) {
	if scope != v.scope && v.linked() {
		v.scope, v.shown, v.document = scope, nil, document{anchor: noSelection}
		v.readChanges()
	}
}

// readComments ignores a failure: the changes can be read without comments, and writing one gives the reason.
func (v *View) readComments() {
	ctx, c, target, receive := v.actions.Loop.Context(), v.actions.Client, v.target(), v.expectComments()
	v.actions.Loop.Start(func() loop.Outcome {
		listed, err := c.Comments(ctx, target)
		return func() {
			if err == nil {
				receive(listed.Comments)
			}
		}
	})
}

// expectComments returns the function that takes the comments which a request about to be made will return.
func (v *View) expectComments() func([]wire.Comment) {
	v.commentsVersion++
	version := v.commentsVersion
	return func(comments []wire.Comment) {
		if version != v.commentsVersion {
			return
		}
		if v.comments = comments; v.shown != nil {
			v.setComments(comments)
		}
	}
}

// linked warns if the host is down. A command must not wait for the link, and take effect when nobody expects it.
func (v *View) linked() bool {
	if v.offline() {
		v.actions.Warn("Not done: there is no link to " + v.status.Host.Name + ". Try again when it is back.")
	}
	return !v.offline()
}
