//go:build unix

package holder

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func commentCall(id string) wire.Call {
	return wire.Call{Op: wire.OpAddComment, ID: id, Comment: &wire.Comment{Path: "a.go", Line: 1, Quote: []string{"+line of " + id}, Text: "remark " + id}}
}

func sendCommentsCall(id string) wire.Call { return wire.Call{Op: wire.OpSendComments, ID: id} }

// wantComments checks the comments' ids, each followed by the prompt that carries it, if one does.
func (r *rig) wantComments(ids string) {
	r.t.Helper()
	file, err := r.loadComments()
	check(r.t, err)
	var got []string
	for _, comment := range file.list() {
		got = append(got, strings.TrimSuffix(comment.ID+":"+comment.Prompt, ":"))
	}
	want(r.t, "the comments", strings.Join(got, " "), ids)
}

func TestCommentsGoOutAsOnePromptAndAreClearedOnceItIsAccepted(t *testing.T) {
	r := newRig(t)
	r.refused(wire.CodeCommentNotFound, sendCommentsCall("s"))
	for _, id := range []string{"a", "a", "b", "gone"} {
		r.ok(commentCall(id))
	}
	r.ok(wire.Call{Op: wire.OpEditComment, ID: "e", Target: "b", Comment: &wire.Comment{Text: "reworded"}})
	r.ok(wire.Call{Op: wire.OpDeleteComment, ID: "d", Target: "gone"})
	r.reboot()
	r.resume()
	r.ok(sendCommentsCall("s"))
	r.ok(sendCommentsCall("s"))
	r.refused(wire.CodeCommentNotFound, sendCommentsCall("again"))
	r.refused(wire.CodeConflict, wire.Call{Op: wire.OpDeleteComment, ID: "d2", Target: "a"})
	r.ok(commentCall("late"))
	r.wantComments("a:s b:s late")
	r.wantGiven("s")
	_, text, _ := strings.Cut(r.given[0].Text, "\n\n")
	want(t, "the prompt", text, "a.go:1\n```diff\n+line of a\n```\nremark a\n\na.go:1\n```diff\n+line of b\n```\nreworded\n")
	r.begins()
	r.ok(commentCall("a"))
	r.wantComments("late")
}

func TestCommentsComeBackIfTheirPromptDoesNotArrive(t *testing.T) {
	r := newRig(t)
	r.ok(commentCall("a"))
	r.ok(sendCommentsCall("rejected"))
	r.says(wire.Event{Kind: wire.KindDelivery, ID: "rejected", State: wire.StateRejected})
	r.wantComments("a")

	r.ok(wire.Call{Op: wire.OpHold, ID: "h"})
	r.ok(sendCommentsCall("withdrawn"))
	r.ok(wire.Call{Op: wire.OpWithdraw, ID: "w", Target: "withdrawn"})
	r.wantComments("a")

	r.reboot()
	r.refused(wire.CodeSessionExited, sendCommentsCall("reused"))
	r.resume()
	r.ok(wire.Call{Op: wire.OpRelease, ID: "go"})
	r.queuePrompts("reused")
	r.begins()
	r.wantComments("a")
}

func TestCommentsFollowAPromptThatIsEditedOrSentAgain(t *testing.T) {
	r := newRig(t)
	r.ok(commentCall("a"))
	r.ok(wire.Call{Op: wire.OpHold, ID: "h"})
	r.ok(sendCommentsCall("s"))
	r.ok(wire.Call{Op: wire.OpEditPrompt, ID: "edited", Target: "s", Prompt: &wire.Prompt{Text: "in other words"}})
	r.wantComments("a:edited")
	r.ok(wire.Call{Op: wire.OpRelease, ID: "go"})
	r.reboot()
	r.resume()
	want(t, "the delivery", r.delivery("edited"), wire.StateUnknown)
	r.refused(wire.CodeCommentNotFound, sendCommentsCall("twice"))
	r.ok(wire.Call{Op: wire.OpResend, ID: "resent", Target: "edited"})
	r.wantComments("a:resent")
	r.begins()
	r.wantComments("")
}

func TestCommentsAlwaysFitInAPromptAndANewerFileIsLeftAlone(t *testing.T) {
	r := newRig(t)
	var err error
	for n := 0; err == nil; n++ {
		call := commentCall(strconv.Itoa(n))
		call.Comment.Text = strings.Repeat("x", 8*wire.MaxComment)
		_, err = r.call(call)
	}
	want(t, "the refusal", wire.CodeOf(err), wire.CodeTooLarge)
	r.wantComments("0 1 2")

	check(t, os.WriteFile(r.folder.Comments(), []byte(`{"version":2}`), 0o600))
	r.refused(wire.CodeNewerFormat, commentCall("a"))
}
