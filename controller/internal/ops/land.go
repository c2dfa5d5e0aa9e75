package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxSubject is the length at which a proposed message's first line is cut.
const maxSubject = 72

// Land is a session's work to land.
type Land struct {
	Command
	Way wire.LandWay
	// Into is the base branch, if not the one that the worktree was made from.
	Into string
	// As is the branch of the clone here, for wire.LandHere, if not the same name as on the host.
	As     string
	Squash bool
	// Remove stops the session afterwards, and removes its worktree.
	Remove bool
	// Message is the proposed one if it is empty.
	Message string
	// Edit, if set, lets the user change a proposed message that will be used.
	Edit func(plan *LandPlan, message string) (string, error)
}

// Landed is the outcome of a landing. Scripts depend on its JSON fields.
type Landed struct {
	wire.Landed
	Way wire.LandWay `json:"way"`
	// Removed says that the session is stopped and its worktree gone.
	Removed  bool `json:"removed,omitempty"`
	Replayed bool `json:"replayed,omitempty"`
}

// LandPlan is what landing a session's work would take.
type LandPlan struct {
	wire.LandPlan
	// Subject says what the session was asked to do.
	Subject string `json:"subject"`
}

// PlanLanding asks the host what a landing would take, and which ways are open. It changes nothing.
func (c *Client) PlanLanding(ctx context.Context, target api.Target, into string) (*LandPlan, error) {
	session, err := c.Show(ctx, target)
	if err != nil {
		return nil, err
	}
	return c.planLanding(ctx, session, wire.Land{Into: into})
}

func (c *Client) planLanding(ctx context.Context, session wire.Session, land wire.Land) (*LandPlan, error) {
	reply, err := c.Do(ctx, api.Of(session), wire.Call{Op: wire.OpPlanLanding, Place: new(wire.Place), Land: &land})
	if err != nil {
		return nil, err
	}
	return &LandPlan{LandPlan: *reply.LandPlan, Subject: subjectOf(cmp.Or(c.firstPrompt(ctx, session), session.Tab.Title, session.Name))}, nil
}

// firstPrompt returns the first prompt of a chat that is neither a slash command nor abandoned, or "".
func (c *Client) firstPrompt(ctx context.Context, session wire.Session) string {
	if session.Provider == wire.ProviderTerminal {
		return ""
	}
	for events, err := range c.Events(ctx, api.Of(session), wire.Read{}) {
		for _, event := range events {
			if text := strings.TrimSpace(event.Text); event.Kind == wire.KindPrompt && text != "" && text[0] != '/' && !session.Abandoned.Has(event.Seq) {
				return text
			}
		}
		if err != nil {
			break
		}
	}
	return ""
}

// subjectOf makes a commit's subject of a text's first line.
func subjectOf(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	line = cmp.Or(strings.Trim(plain.Line(line), "#.: "), plain.Line(text))
	if len(line) > maxSubject {
		line = plain.Head(line, maxSubject)
		if space := strings.LastIndexByte(line, ' '); space > maxSubject/2 {
			line = line[:space]
		}
	}
	return line
}

// NeedsMessage reports whether a landing would use its message.
func (p *LandPlan) NeedsMessage(way wire.LandWay, squash bool) bool {
	return p.Uncommitted > 0 || p.Commits > 0 && (squash || way == wire.LandPR)
}

// Message proposes a message. One for a squash or a pull request covers the earlier commits too.
func (p *LandPlan) Message(way wire.LandWay, squash bool) string {
	if !squash && way != wire.LandPR || len(p.Messages) == 0 {
		return p.Subject
	}
	if len(p.Messages) == 1 && p.Uncommitted == 0 {
		return cmp.Or(plain.Text(p.Messages[0]), p.Subject)
	}
	message := p.Subject + "\n"
	for _, earlier := range p.Messages {
		message += "\n* " + subjectOf(earlier)
	}
	return message
}

// Land commits what a session has left uncommitted, and lands its branch. If the landing fails, nothing has changed,
// and AgentPrompt may have a prompt for it. If only the removal fails, both the outcome and the error are returned.
func (c *Client) Land(ctx context.Context, request Land) (*Landed, error) {
	request.ID = cmp.Or(request.ID, client.NewID())
	land := wire.Land{Way: request.Way, Into: request.Into, Squash: request.Squash, Remove: request.Remove, Message: request.Message, Proposed: request.Message == ""}
	call := wire.Call{Op: wire.OpLand, ID: request.ID, Place: new(wire.Place), Land: &land}
	if err := call.Check(); err != nil {
		return nil, err
	}
	var clone localClone
	var err error
	if land.Way == wire.LandHere {
		if clone, err = openLocalClone(ctx, c.Origin.Env); err != nil {
			return nil, err
		}
		if _, err := clone.git(ctx, "check-ref-format", "refs/heads/"+request.As); request.As != "" && err != nil {
			return nil, wire.Errorf(wire.CodeUsage, "%q cannot name a branch; use letters, digits, - and /, as in review/login", request.As)
		}
	}
	session, err := c.Show(ctx, request.Session)
	if err != nil {
		return nil, err
	}
	if land.Proposed || land.Way == wire.LandHere {
		if err := c.completeLanding(ctx, session, clone, request, &land); err != nil {
			return nil, err
		}
	}

	c.progress(Label(&session), "landing")
	reply, err := c.Do(ctx, api.Of(session), call)
	if wire.CodeOf(err) == wire.CodeHostUnreachable || err != nil && ctx.Err() != nil {
		return nil, wire.Errorf(wire.CodeOutcomeUnknown, "the work of %s may or may not have been landed (%v); repeating the command with --id %s is safe", Label(&session), err, plain.Quote(request.ID))
	}
	if err != nil {
		return nil, err
	}
	landed := &Landed{Landed: *reply.Landed, Way: land.Way, Replayed: reply.Replayed}
	if land.Way == wire.LandHere {
		landed.Branch = cmp.Or(request.As, landed.Branch)
		if err := c.bringHere(ctx, clone, session, landed); err != nil {
			return nil, fmt.Errorf("the work is committed on the host, but is not here: %w", err)
		}
	}
	if request.Remove {
		if err := c.stopAndRemoveWorktree(ctx, request.ID, session, landed.Worktree); err != nil {
			return landed, fmt.Errorf("the work has been landed, but its worktree stays: %w", err)
		}
		landed.Removed = true
	}
	return landed, nil
}

// completeLanding adds what depends on the plan: the message, and the commit that the clone here has.
// A refusal is left to the landing itself, since a repeated id succeeds where a new one would not.
func (c *Client) completeLanding(ctx context.Context, session wire.Session, clone localClone, request Land, land *wire.Land) error {
	plan, err := c.planLanding(ctx, session, *land)
	if code := wire.CodeOf(err); code == wire.CodeSessionLive || code == wire.CodeSelectorNotFound {
		return nil
	} else if err != nil {
		return err
	}
	if land.Way == wire.LandHere {
		land.Have = clone.tip(ctx, cmp.Or(request.As, plan.Branch))
	}
	if !land.Proposed {
		return nil
	}
	land.Message = plan.Message(land.Way, land.Squash)
	if request.Edit != nil && plan.Obstacles[land.Way] == nil && plan.NeedsMessage(land.Way, land.Squash) {
		land.Message, err = request.Edit(plan, land.Message)
	}
	return err
}

// bringHere fast-forwards a branch of the clone to a landing's commit, with its files if it is checked out.
func (c *Client) bringHere(ctx context.Context, clone localClone, session wire.Session, landed *Landed) error {
	commit, ref := landed.Commit, "refs/heads/"+landed.Branch
	if commit == "" || strings.Trim(commit, "0123456789abcdef") != "" {
		return wire.Errorf(wire.CodeBadFrame, "the host's answer names no commit; connect again")
	}
	_, missing := clone.git(ctx, "merge-base", "--is-ancestor", commit, ref)
	switch current, _ := clone.git(ctx, "symbolic-ref", "--quiet", "HEAD"); {
	case missing == nil:
	case current != ref:
		if err := c.fetch(ctx, clone, session, commit, landed.Branch); err != nil {
			return err
		}
	default:
		if err := c.fetch(ctx, clone, session, commit, ""); err != nil {
			return err
		}
		if output, err := clone.git(ctx, "-c", "merge.autoStash=false", "merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", commit); err != nil {
			return fmt.Errorf("git merge (%w) %s\nName another branch with --as", err, output)
		}
	}
	_ = c.noteFetched(ctx, session, commit) // Without the note, a removal refuses and loses nothing.
	return nil
}

// stopAndRemoveWorktree stops a session, closes its tab and removes the worktree at path.
func (c *Client) stopAndRemoveWorktree(ctx context.Context, id string, session wire.Session, path string) error {
	step := digest(id + "/" + session.ID)[:32]
	c.progress(Label(&session), "removing its worktree")
	if _, err := c.StopAndClose(ctx, Command{Session: api.Of(session), ID: "stop-" + step}); err != nil {
		return err
	}
	_, err := c.OnHost(session.Host).RemoveWorktree(ctx, RemoveWorktree{ID: "remove-" + step, Selector: "path:" + path})
	return err
}

// Summary says in a sentence or two what was done.
func (l *Landed) Summary() string {
	work, commit := cmp.Or(l.Branch, "the detached HEAD"), plain.Head(l.Commit, 8)
	var text string
	switch {
	case l.Way == wire.LandOrigin:
		text = fmt.Sprintf("Pushed %s to origin (%s).", work, commit)
	case l.Way == wire.LandHere:
		text = fmt.Sprintf("Brought the work into %s in this clone (%s).", work, commit)
	case l.Way == wire.LandPR && l.Already:
		text = fmt.Sprintf("Pushed %s (%s) to its open pull request: %s", work, commit, l.URL)
	case l.Way == wire.LandPR:
		text = fmt.Sprintf("Pushed %s (%s) and opened %s", work, commit, l.URL)
	case l.Branch == l.Base:
		text = fmt.Sprintf("The work is committed on %s (%s), which is the base itself.", l.Base, commit)
	case l.Already:
		text = fmt.Sprintf("%s already has all of %s (%s).", l.Base, work, commit)
	default:
		text = fmt.Sprintf("Merged %s into %s (%s).", work, l.Base, commit)
	}
	if l.Removed {
		text += "\nStopped the session and removed " + l.Worktree + "."
	}
	return text
}

// AgentPrompt returns the prompt that hands a failed landing's problem to the agent, or "" if it is not one for the agent.
func AgentPrompt(err error) string {
	failure := wire.ErrorOf(err)
	if failure == nil || failure.Remedy == nil || len(failure.Remedy.Args) == 0 {
		return ""
	}
	if action := failure.Remedy.Action; action == wire.ActionHandToAgent || action == wire.ActionResumeAndHand {
		return failure.Remedy.Args[0]
	}
	return ""
}

// HandToAgent sends a prompt from AgentPrompt, and first resumes a session that has exited.
func (c *Client) HandToAgent(ctx context.Context, command Command, prompt string) (*Result, error) {
	session, err := c.Show(ctx, command.Session)
	if err == nil && session.Verdict == wire.Exited {
		_, err = c.ResumeRun(ctx, session, Launch{Want: wire.Structured})
	}
	if err != nil {
		return nil, err
	}
	return c.Send(ctx, Send{Command: command, Prompt: wire.Prompt{Text: prompt}})
}

// Destination says in a few words what a way does with this work.
func (p *LandPlan) Destination(way wire.LandWay) string {
	work, base := cmp.Or(p.Branch, "HEAD"), cmp.Or(p.Base, "the base")
	switch {
	case way == wire.LandOrigin:
		return "Push " + work + " to origin"
	case way == wire.LandPR:
		return "Open a pull request for " + base
	case way == wire.LandHere:
		return "Bring " + work + " into this clone"
	case work == base:
		return "Commit on " + base
	}
	return "Merge " + work + " into " + base
}
