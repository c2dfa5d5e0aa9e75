package ops

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/remedy"
	"orca-ctl.invalid/orca-ctl/wire"
)

// progressInterval is the time between two reports of the bytes that have been relayed.
const progressInterval = 200 * time.Millisecond

// Carry asks for a workspace to be taken from one host to another: its branch and commits, its index, and its
// uncommitted files. Only what is missing is sent, and repeating a carry that was cut finishes it.
type Carry struct {
	// From is a session, or a host. FromDir is a folder there, which for a session may be empty.
	From    api.Target
	FromDir string
	// Host gets the workspace, in Dir. If that is empty, the host finds the repository by its history, or makes it.
	Host, Dir string
	// Move says that a session follows. The source may then be a plain folder, and where the host has another branch
	// checked out, the work goes into a linked worktree.
	Move bool
	// Worktree, if set, is the branch of a linked worktree that gets the work in place of the source's branch.
	Worktree string
	// ID, if set, makes it take effect at most once.
	ID string
}

// Carried is a workspace that has arrived. Scripts depend on its JSON fields.
type Carried struct {
	Path   string `json:"path"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Bytes is how much was sent.
	Bytes    int64 `json:"bytes"`
	Replayed bool  `json:"replayed,omitempty"`
	// Folder is the counterpart of the source's folder, which may lie below Path.
	Folder    string         `json:"-"`
	Workspace wire.Workspace `json:"-"`

	client   *Client
	request  Carry
	settings repoFile
	made     Worktree
	// measure is set in a move's first pass, which does not pause the session.
	measure bool
	// warned has the warnings that the user has seen in this pass and the earlier ones.
	warned map[string]bool
}

// Carry takes a workspace to another host, through this machine.
func (c *Client) Carry(ctx context.Context, request Carry) (*Carried, error) {
	pass := &Carried{client: c, request: request, measure: request.Move, warned: map[string]bool{}}
	reply, err := c.Do(ctx, request.From, wire.Call{Op: wire.OpRepoFile, Place: &wire.Place{Path: request.FromDir}})
	if err == nil {
		pass.settings, err = parseRepoFile(reply.RepoFile)
	}
	// A plain folder is no workspace, and so has no settings.
	if err != nil && wire.CodeOf(err) != wire.CodeSelectorNotFound {
		return nil, err
	}
	return pass.run(ctx)
}

// Again carries what has changed since, to the same place.
func (done *Carried) Again(ctx context.Context) (*Carried, error) {
	pass := &Carried{client: done.client, request: done.request, settings: done.settings, warned: done.warned}
	pass.request.Dir, pass.request.ID = done.Folder, ""
	return pass.run(ctx)
}

// SetUp runs the repository's set-up command in a checkout that the carry has made, if the user trusts it.
func (done *Carried) SetUp(ctx context.Context) error {
	due := cmp.Or(done.made.Made.Setup, new(wire.Setup))
	if due.ID == "" {
		return nil
	}
	site := Site{client: done.client, Host: done.request.Host, Folder: done.Path}
	config, trusted, err := site.settings(ctx)
	if err != nil || done.made.Setup == nil && (!trusted || config.Worktree.Setup == "") {
		return err
	}
	return site.runSetup(ctx, &done.made, due.ID, config.Worktree.Setup)
}

func (done *Carried) run(ctx context.Context) (*Carried, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, request := done.client, done.request
	carry := wire.Carry{Move: request.Move, Measure: done.measure, Worktree: request.Worktree, Copy: done.settings.Worktree.Copy, Setup: done.settings.Worktree.Setup != ""}
	c.progress(request.Host, "comparing the workspace")
	source, offered, err := c.OpenNowWithReply(ctx, request.From, wire.Call{Op: wire.OpCarryOut, Place: &wire.Place{Path: request.FromDir}, Carry: &carry})
	if err != nil {
		return nil, err
	}
	carry.Offer, carry.Hint = offered.Offer, c.Config.Folder(request.Host)
	target, reply, err := c.OpenNowWithReply(ctx, api.Target{Host: request.Host}, wire.Call{Op: wire.OpCarryIn, ID: request.ID, Place: &wire.Place{Path: request.Dir}, Carry: &carry})
	if err == nil && reply.Made == nil {
		_ = source.Send(wire.TypeReply, wire.Reply{Want: reply.Want}) // The relay notices a broken stream.
		reply, done.Bytes, err = c.relay(ctx, source, target, request.Host)
	}
	if err != nil {
		return nil, err
	}
	if reply.Made == nil {
		return nil, wire.Errorf(wire.CodeBadFrame, "the answer of %s does not say where the workspace is; try again", request.Host)
	}
	for _, warning := range append(offered.Warnings, reply.Warnings...) {
		if !done.warned[warning] {
			done.warned[warning] = true
			c.warn("%s", warning)
		}
	}
	done.made, done.Workspace, done.Folder = Worktree{Made: *reply.Made, Setup: reply.Session}, reply.Made.Workspace, reply.Made.Folder
	done.Path, done.Branch, done.Commit, done.Replayed = done.Workspace.Path, done.Workspace.Branch, reply.Made.Commit, reply.Replayed
	return done, nil
}

// relay passes frames from one stream to another on host, and the acknowledgements back, with progress. The source must
// stay open until relay closes both. It returns the target's last reply, or the error of either side, and the bytes that it has passed.
func (c *Client) relay(ctx context.Context, source, target *wire.Conn, host string) (reply wire.Reply, sent int64, err error) {
	var sourceErr error
	var sending sync.WaitGroup
	sending.Go(func() {
		for reported := time.Now(); ; {
			frame, err := source.Read()
			if err != nil || frame.Type == wire.TypeReply {
				if err == nil {
					sourceErr = frame.Decode(wire.TypeData, nil)
				}
				target.Close()
				return
			}
			// This fails once the target has refused, while its reply may be unread.
			_ = target.Write(frame.Type, frame.Payload)
			if sent += int64(len(frame.Payload)); time.Since(reported) > progressInterval {
				reported = time.Now()
				c.progress(host, fmt.Sprintf("sent %.1f MB", float64(sent)/1e6))
			}
		}
	})
	frame, broken := target.Read()
	for ; broken == nil && frame.Type == wire.TypeControl; frame, broken = target.Read() {
		_ = source.Write(wire.TypeControl, frame.Payload)
	}
	source.Close()
	target.Close()
	switch sending.Wait(); {
	case broken == nil:
		err = remedy.Spell(frame.Decode(wire.TypeReply, &reply), host)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	default:
		err = cmp.Or(sourceErr, wire.Errorf(wire.CodeHostUnreachable, "the connection was lost; repeating the command finishes it"))
	}
	return reply, sent, err
}
