package wire

import (
	"maps"
	"slices"
)

// Op names what a Call asks for.
type Op string

// Operations that a gateway serves itself.
const (
	OpWatch         Op = "watch"         // Updates follow; the caller may send Syncs
	OpShow          Op = "show"          // → Session, with a fresh verdict
	OpProbe         Op = "probe"         // Probe, Launch → Proof
	OpStart         Op = "start"         // Start, Launch → Session, Delivery
	OpResume        Op = "resume"        // Launch, a Place to run there from now on → Session
	OpRemove        Op = "remove"        // Force → Session
	OpConversations Op = "conversations" // Launch → Conversations
	OpProviders     Op = "providers"     // Launch → Providers
	OpResolve       Op = "resolve"       // Place → the one Workspace that holds it
	OpAddRepo       Op = "add_repo"      // Place, Trust → its Workspace, listed from now on
	OpWorkspaces    Op = "workspaces"    // → Workspaces; with a Place, those of its repository too
	OpComplete      Op = "complete"      // Place → Lines: the paths that start with it
	OpUpload        Op = "upload"        // Place → a Reply; the caller then sends Entries
	OpDownload      Op = "download"      // Place → a Reply, then Entries
	OpForward       Op = "forward"       // Port → a Reply, then Data both ways
	OpInspect       Op = "inspect"       // Launch → Checks
	OpUninstall     Op = "uninstall"     // Force →

	OpPlanLanding Op = "plan_landing" // Session, Place, Land → LandPlan
	OpLand        Op = "land"         // ID, Session, Place, Land → Landed, Replayed
	OpFetched     Op = "fetched"      // Session, Place, as Target a commit that the caller's clone now has →

	OpPlanRace     Op = "plan_race"     // ID, Place, Base, Race, Entries, Launch → the Commit that all begin at
	OpStanding     Op = "standing"      // Session, Place, Wait → Session, Standing
	OpDiscardEntry Op = "discard_entry" // Session, Place →

	OpRecap Op = "recap" // Query → Recaps
	OpUsage Op = "usage" // Query → Usage

	OpRepoFile       Op = "repo_file"       // Place → RepoFile, its Workspace
	OpAddWorktree    Op = "add_worktree"    // ID, Place, Worktree → Made
	OpRemoveWorktree Op = "remove_worktree" // Place, Force, an ID if it may be repeated → its Workspace
	OpDiff           Op = "diff"            // Session, Base, Summary → Diff, its Workspace
	OpUploadPack     Op = "upload_pack"     // Place → a Reply, then git's own protocol as Data
	OpInitTickets    Op = "init_tickets"    // Place → as OpTickets
	OpTickets        Op = "tickets"         // Place → Tickets, their Workspace; with a Ticket's ID, that one whole
	OpStartTicket    Op = "start_ticket"    // Place, a Ticket's ID, Branch and Session → as OpTickets
	OpNewTicket      Op = "new_ticket"      // ID, Place, a Ticket's Title, Body and Status → as OpTickets, Replayed
	OpFinishTicket   Op = "finish_ticket"   // Place, a Ticket's ID, an ID if it may be repeated → as OpNewTicket

	OpCarryOut Op = "carry_out" // Place, Carry → Offer; after a Reply with a Want, Data
	OpCarryIn  Op = "carry_in"  // Place, Carry with an Offer, an ID if it may be repeated → Made; or a Want, and after Data a Reply with Made

	OpSearch Op = "search" // Search → a Reply, then Founds, then an empty Reply

	OpRevert       Op = "revert"        // Session, what OpDiff takes, Review → Session, Replayed
	OpUndoRevert   Op = "undo_revert"   // Session → Session, Replayed, Lines: the file's path
	OpMarkReviewed Op = "mark_reviewed" // Session; with a Review's Digest, what OpDiff takes →
)

// Operations that a gateway passes to the session's holder.
const (
	OpRead       Op = "read"        // Read → Session, After, then Events, then an empty Reply
	OpAttach     Op = "attach"      // Attach → Session, then the terminal's frames
	OpType       Op = "type"        // Keys → Session
	OpScreen     Op = "screen"      // → Session, Lines
	OpPrompt     Op = "prompt"      // Prompt → Session, Delivery
	OpWithdraw   Op = "withdraw"    // Target → Session, Delivery
	OpResend     Op = "resend"      // Target → Session, Delivery
	OpEditPrompt Op = "edit_prompt" // Target, Prompt → Session, the Delivery of the prompt that takes its place
	OpMovePrompt Op = "move_prompt" // Target, Position → Session
	OpHold       Op = "hold"        // → Session
	OpRelease    Op = "release"     // → Session
	OpRetry      Op = "retry"       // → Session, Delivery
	OpAnswer     Op = "answer"      // Answer → Session
	OpSet        Op = "set"         // Options → Session
	OpInterrupt  Op = "interrupt"   // → Session
	OpStopTask   Op = "stop_task"   // Target → Session
	OpStop       Op = "stop"        // → Session
	OpTab        Op = "tab"         // Tab → Session
	OpOutcome    Op = "outcome"     // → Replayed if the host has admitted ID; Delivery for a prompt

	OpComments      Op = "comments"       // → Session, Comments
	OpAddComment    Op = "add_comment"    // Comment → Session, Comments
	OpEditComment   Op = "edit_comment"   // Target, a Comment's Text → Session, Comments
	OpDeleteComment Op = "delete_comment" // Target → Session, Comments
	OpSendComments  Op = "send_comments"  // → Session, Delivery
)

// operation declares an Op. A new one also needs a handler, in the gateway or the holder, and a rule
// for paired devices. Tests there fail until it has them.
type operation struct {
	capability Capability
	changes    bool
	streams    bool
	// validCall reports whether a call has all that the operation needs.
	validCall func(*Call) bool
	// validReply reports whether a reply has all that callers rely on.
	validReply func(*Call, *Reply) bool
}

func hasLaunch(c *Call) bool { return c.Launch != nil }
func hasPlace(c *Call) bool  { return c.Place != nil }
func hasQuery(c *Call) bool  { return c.Query != nil }
func hasTarget(c *Call) bool { return c.Target != "" }

func hasSession(_ *Call, r *Reply) bool  { return r.Session != nil }
func hasDelivery(_ *Call, r *Reply) bool { return r.Session != nil && r.Delivery != nil }
func hasWorkspace(c *Call, r *Reply) bool {
	return len(r.Workspaces) > 0 && (c.Ticket == nil || len(r.Tickets) > 0)
}

var operations = map[Op]operation{
	OpWatch:         {capability: CapSessions, validReply: hasSession},
	OpShow:          {capability: CapSessions, validReply: hasSession},
	OpProbe:         {capability: CapChat, validCall: func(c *Call) bool { return c.Probe != nil && c.Launch != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Proof != nil }},
	OpStart:         {capability: CapSessions, changes: true, validCall: func(c *Call) bool { return c.Start != nil && c.Launch != nil }, validReply: hasSession},
	OpResume:        {capability: CapSessions, changes: true, validCall: hasLaunch, validReply: hasSession},
	OpRemove:        {capability: CapSessions, changes: true, validReply: hasSession},
	OpConversations: {capability: CapChat, validCall: hasLaunch},
	OpProviders:     {capability: CapProviders, validCall: hasLaunch},
	OpRead:          {capability: CapSessions, streams: true, validCall: func(c *Call) bool { return c.Read != nil }, validReply: hasSession},
	OpPrompt:        {capability: CapChat, changes: true, validCall: func(c *Call) bool { return c.Prompt != nil }, validReply: hasDelivery},
	OpWithdraw:      {capability: CapChat, changes: true, validCall: hasTarget, validReply: hasSession},
	OpResend:        {capability: CapChat, changes: true, validCall: hasTarget, validReply: hasDelivery},
	OpAnswer:        {capability: CapChat, changes: true, validCall: func(c *Call) bool { return c.Answer != nil }, validReply: hasSession},
	OpSet:           {capability: CapChat, changes: true, validCall: func(c *Call) bool { return c.Options != nil }, validReply: hasSession},
	OpInterrupt:     {capability: CapSessions, changes: true, validReply: hasSession},
	OpStopTask:      {capability: CapTasks, changes: true, validCall: hasTarget, validReply: hasSession},
	OpStop:          {capability: CapSessions, changes: true, validReply: hasSession},
	OpTab:           {capability: CapSessions, changes: true, validCall: func(c *Call) bool { return c.Tab != nil }, validReply: hasSession},
	OpOutcome:       {capability: CapSessions, validCall: func(c *Call) bool { return c.ID != "" }, validReply: func(_ *Call, r *Reply) bool { return r.Session != nil || !r.Replayed }},

	OpEditPrompt: {capability: CapQueue, changes: true, validCall: func(c *Call) bool { return c.Target != "" && c.Prompt != nil }, validReply: hasDelivery},
	OpMovePrompt: {capability: CapQueue, changes: true, validCall: func(c *Call) bool { return c.Target != "" && c.Position > 0 }, validReply: hasSession},
	OpHold:       {capability: CapQueue, changes: true, validReply: hasSession},
	OpRelease:    {capability: CapQueue, changes: true, validReply: hasSession},
	OpRetry:      {capability: CapQueue, changes: true, validReply: hasDelivery},

	OpComments:      {capability: CapReview, validReply: hasSession},
	OpAddComment:    {capability: CapReview, changes: true, validCall: hasComment, validReply: hasSession},
	OpEditComment:   {capability: CapReview, changes: true, validCall: func(c *Call) bool { return hasTarget(c) && hasComment(c) }, validReply: hasSession},
	OpDeleteComment: {capability: CapReview, changes: true, validCall: hasTarget, validReply: hasSession},
	OpSendComments:  {capability: CapReview, changes: true, validReply: hasDelivery},
	OpRevert:        {capability: CapReview, changes: true, validCall: func(c *Call) bool { return c.Review != nil && c.Review.Path != "" }, validReply: hasSession},
	OpUndoRevert:    {capability: CapReview, changes: true, validReply: func(_ *Call, r *Reply) bool { return r.Session != nil && len(r.Lines) == 1 }},
	OpMarkReviewed:  {capability: CapReview},

	OpTurns:  {capability: CapTurns, validReply: hasSession},
	OpRewind: {capability: CapRewind, changes: true, validCall: func(c *Call) bool { return c.Rewind != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Session != nil && (r.Rewound != nil || r.Replayed) }},

	OpAttach: {capability: CapTerminal, streams: true, validCall: func(c *Call) bool { return c.Attach != nil }, validReply: hasSession},
	OpType:   {capability: CapTerminal, changes: true, validReply: hasSession},
	OpScreen: {capability: CapTerminal, validReply: hasSession},

	OpResolve:    {capability: CapHost, validCall: hasPlace, validReply: hasWorkspace},
	OpAddRepo:    {capability: CapHost, validCall: hasPlace, validReply: hasWorkspace},
	OpWorkspaces: {capability: CapHost},
	OpComplete:   {capability: CapHost, validCall: hasPlace},
	OpUpload:     {capability: CapHost, streams: true, validCall: hasPlace},
	OpDownload:   {capability: CapHost, streams: true, validCall: hasPlace},
	OpForward:    {capability: CapHost, streams: true, validCall: func(c *Call) bool { return c.Port != 0 }},
	OpInspect:    {capability: CapHost, validCall: hasLaunch},
	OpUninstall:  {capability: CapHost},

	OpPlanLanding: {capability: CapLand, validCall: func(c *Call) bool { return c.Place != nil && c.Land != nil }, validReply: func(_ *Call, r *Reply) bool { return r.LandPlan != nil }},
	OpLand:        {capability: CapLand, validCall: func(c *Call) bool { return c.ID != "" && c.Place != nil && c.Land != nil && c.Land.Way != "" }, validReply: func(_ *Call, r *Reply) bool { return r.Landed != nil }},
	OpFetched:     {capability: CapLand, validCall: func(c *Call) bool { return c.Place != nil && c.Target != "" }},

	OpPlanRace: {capability: CapRace, validCall: func(c *Call) bool {
		return c.Place != nil && c.Launch != nil && c.Race != nil && len(c.Entries) == c.Race.Entries
	}, validReply: func(_ *Call, r *Reply) bool { return r.Commit != "" }},
	OpStanding:     {capability: CapRace, validReply: func(_ *Call, r *Reply) bool { return r.Session != nil && r.Standing != nil }},
	OpDiscardEntry: {capability: CapRace, validCall: hasPlace},

	OpMoveOffer:   {capability: CapMove, validCall: func(c *Call) bool { return c.Move != nil && c.Launch != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Session != nil && r.Move != nil && r.Move.Offer != nil }},
	OpMoveCheck:   {capability: CapMove, validCall: func(c *Call) bool { return c.Move != nil && c.Move.Offer != nil && c.Launch != nil }, validReply: repliesMove},
	OpMoveReceive: {capability: CapMove, streams: true, validCall: func(c *Call) bool { return c.Move != nil && c.Place != nil }, validReply: repliesMove},
	OpMoveSend:    {capability: CapMove, streams: true, validCall: func(c *Call) bool { return c.Move != nil && c.Move.Staged != nil }},
	OpMoveOut:     {capability: CapMove, validCall: hasMove, validReply: hasSession},
	OpMoveSettle:  {capability: CapMove, validCall: hasMove, validReply: repliesMove},
	OpMoveEnd:     {capability: CapMove, validCall: hasMove, validReply: hasSession},

	OpRecap: {capability: CapReports, validCall: hasQuery},
	OpUsage: {capability: CapReports, validCall: hasQuery, validReply: func(_ *Call, r *Reply) bool { return r.Usage != nil }},

	OpRepoFile:       {capability: CapWork, validCall: hasPlace, validReply: func(_ *Call, r *Reply) bool { return r.RepoFile != nil && len(r.Workspaces) > 0 }},
	OpAddWorktree:    {capability: CapWork, validCall: func(c *Call) bool { return c.ID != "" && c.Place != nil && c.Worktree != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Made != nil }},
	OpRemoveWorktree: {capability: CapWork, validCall: hasPlace},
	OpDiff:           {capability: CapWork, validReply: func(_ *Call, r *Reply) bool { return r.Diff != nil }},
	OpUploadPack:     {capability: CapWork, streams: true, validCall: hasPlace},
	OpInitTickets:    {capability: CapWork, validCall: hasPlace, validReply: hasWorkspace},
	OpTickets:        {capability: CapWork, validCall: hasPlace, validReply: hasWorkspace},
	OpStartTicket:    {capability: CapWork, validCall: func(c *Call) bool { return c.Place != nil && c.Ticket != nil }, validReply: hasWorkspace},

	OpCarryOut: {capability: CapCarry, streams: true, validCall: func(c *Call) bool { return c.Place != nil && c.Carry != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Offer != nil }},
	OpCarryIn:  {capability: CapCarry, streams: true, validCall: func(c *Call) bool { return c.Place != nil && c.Carry != nil && c.Carry.Offer != nil }, validReply: func(_ *Call, r *Reply) bool { return r.Want != nil || r.Made != nil }},

	OpNewTicket:    {capability: CapTicketEdit, validCall: func(c *Call) bool { return c.ID != "" && c.Place != nil && c.Ticket != nil }, validReply: hasWorkspace},
	OpFinishTicket: {capability: CapTicketEdit, validCall: func(c *Call) bool { return c.Place != nil && c.Ticket != nil }, validReply: hasWorkspace},
	OpSearch:       {capability: CapSearch, streams: true, validCall: func(c *Call) bool { return c.Search != nil }},
}

// newFields lists the fields of a call that were added after their operation, and that a peer must not ignore. A call
// that sets such a field is sent only to a peer with the capability.
var newFields = []newField{
	{CapTurns, func(c *Call) bool { return c.Turns != nil }},
	{CapRewind, func(c *Call) bool {
		return c.Start != nil && c.Start.At != nil || c.Worktree != nil && c.Worktree.Fork != nil
	}},
	{CapViewed, func(c *Call) bool { return c.Tab != nil && c.Tab.Viewed > 0 }},
	{CapReview, func(c *Call) bool { return c.Review != nil || c.SinceReview }},
	{CapRace, func(c *Call) bool {
		return c.Start != nil && c.Start.Race != nil || c.Worktree != nil && c.Worktree.Commit != ""
	}},
	{CapMove, hasMove},
	{CapResumeCwd, func(c *Call) bool { return c.Op == OpResume && c.Place != nil }},
	{CapQueue, func(c *Call) bool { return c.Prompt != nil && c.Prompt.HoldOnFailure }},
	{CapQueue, func(c *Call) bool { return c.Start != nil && c.Start.OnLimit != "" }},
}

type newField struct {
	capability Capability
	set        func(*Call) bool
}

// Ops lists all the operations that this version has.
func Ops() []Op { return slices.Sorted(maps.Keys(operations)) }

// Missing returns a capability that the call needs, for its operation or for a field
// that it sets, and that is not among those offered. It is empty if there is none.
func (c *Call) Missing(offered []Capability) Capability {
	if needed := c.Op.Capability(); needed != "" && !slices.Contains(offered, needed) {
		return needed
	}
	for _, field := range newFields {
		if field.set(c) && !slices.Contains(offered, field.capability) {
			return field.capability
		}
	}
	return ""
}

// Capability is what a peer must have to be sent this operation. It is empty for an unknown one.
func (op Op) Capability() Capability { return operations[op].capability }

// Changes reports whether the operation is a command: one that changes a
// session, and is admitted by its id.
func (op Op) Changes() bool { return operations[op].changes }

// Streams reports whether frames follow the operation's first reply.
func (op Op) Streams() bool { return operations[op].streams }
