package wire

// Op names what a Call asks for.
type Op string

// Operations that a gateway serves itself.
const (
	OpWatch         Op = "watch"         // Updates follow; the caller may send Syncs
	OpShow          Op = "show"          // → Session, judged now
	OpProbe         Op = "probe"         // Probe, Launch → Proof
	OpStart         Op = "start"         // Start, Launch → Session, Delivery
	OpResume        Op = "resume"        // Launch → Session
	OpRemove        Op = "remove"        // Force → Session
	OpConversations Op = "conversations" // Launch → Conversations
	OpResolve       Op = "resolve"       // Place → the one Workspace that holds it
	OpAddRepo       Op = "add_repo"      // Place, Trust → its Workspace, listed from now on
	OpWorkspaces    Op = "workspaces"    // → Workspaces; with a Place, those of its repository too
	OpComplete      Op = "complete"      // Place → Lines: the paths that start with it
	OpUpload        Op = "upload"        // Place → a Reply; the caller then sends Entries
	OpDownload      Op = "download"      // Place → a Reply, then Entries
	OpForward       Op = "forward"       // Port → a Reply, then Data both ways
	OpInspect       Op = "inspect"       // Launch → Checks
	OpUninstall     Op = "uninstall"     // Force →

	OpRepoFile       Op = "repo_file"       // Place → RepoFile, its Workspace
	OpAddWorktree    Op = "add_worktree"    // ID, Place, Worktree → Made
	OpRemoveWorktree Op = "remove_worktree" // Place, Force, an ID if it may be repeated → its Workspace
	OpDiff           Op = "diff"            // Session, Base, Summary → Diff, its Workspace
	OpUploadPack     Op = "upload_pack"     // Place → a Reply, then git's own protocol as Data
	OpInitTickets    Op = "init_tickets"    // Place → as OpTickets
	OpTickets        Op = "tickets"         // Place → Tickets, their Workspace; with a Ticket's ID, that one whole
	OpStartTicket    Op = "start_ticket"    // Place, a Ticket's ID, Branch and Session → as OpTickets
)

// Operations that a gateway passes to the session's holder.
const (
	OpRead      Op = "read"      // Read → Session, After, then Events, then an empty Reply
	OpAttach    Op = "attach"    // Attach → Session, then the terminal's frames
	OpType      Op = "type"      // Keys → Session
	OpScreen    Op = "screen"    // → Session, Lines
	OpPrompt    Op = "prompt"    // Prompt → Session, Delivery
	OpWithdraw  Op = "withdraw"  // Target → Session, Delivery
	OpResend    Op = "resend"    // Target → Session, Delivery
	OpAnswer    Op = "answer"    // Answer → Session
	OpSet       Op = "set"       // Options → Session
	OpInterrupt Op = "interrupt" // → Session
	OpStop      Op = "stop"      // → Session
	OpTab       Op = "tab"       // Tab → Session
	OpOutcome   Op = "outcome"   // → Replayed if the host has admitted ID; Delivery for a prompt
)

// operation is what every peer must know of an Op.
type operation struct {
	capability Capability
	changes    bool
	streams    bool
	// complete reports whether a call has all that the operation needs.
	complete func(*Call) bool
}

func hasLaunch(c *Call) bool { return c.Launch != nil }
func hasPlace(c *Call) bool  { return c.Place != nil }
func hasTarget(c *Call) bool { return c.Target != "" }

var operations = map[Op]operation{
	OpWatch:         {capability: CapSessions},
	OpShow:          {capability: CapSessions},
	OpProbe:         {capability: CapChat, complete: func(c *Call) bool { return c.Probe != nil && c.Launch != nil }},
	OpStart:         {capability: CapSessions, changes: true, complete: func(c *Call) bool { return c.Start != nil && c.Launch != nil }},
	OpResume:        {capability: CapSessions, changes: true, complete: hasLaunch},
	OpRemove:        {capability: CapSessions, changes: true},
	OpConversations: {capability: CapChat, complete: hasLaunch},
	OpRead:          {capability: CapSessions, streams: true, complete: func(c *Call) bool { return c.Read != nil }},
	OpPrompt:        {capability: CapChat, changes: true, complete: func(c *Call) bool { return c.Prompt != nil }},
	OpWithdraw:      {capability: CapChat, changes: true, complete: hasTarget},
	OpResend:        {capability: CapChat, changes: true, complete: hasTarget},
	OpAnswer:        {capability: CapChat, changes: true, complete: func(c *Call) bool { return c.Answer != nil }},
	OpSet:           {capability: CapChat, changes: true, complete: func(c *Call) bool { return c.Options != nil }},
	OpInterrupt:     {capability: CapSessions, changes: true},
	OpStop:          {capability: CapSessions, changes: true},
	OpTab:           {capability: CapSessions, changes: true, complete: func(c *Call) bool { return c.Tab != nil }},
	OpOutcome:       {capability: CapSessions, complete: func(c *Call) bool { return c.ID != "" }},

	OpAttach: {capability: CapTerminal, streams: true, complete: func(c *Call) bool { return c.Attach != nil }},
	OpType:   {capability: CapTerminal, changes: true},
	OpScreen: {capability: CapTerminal},

	OpResolve:    {capability: CapHost, complete: hasPlace},
	OpAddRepo:    {capability: CapHost, complete: hasPlace},
	OpWorkspaces: {capability: CapHost},
	OpComplete:   {capability: CapHost, complete: hasPlace},
	OpUpload:     {capability: CapHost, streams: true, complete: hasPlace},
	OpDownload:   {capability: CapHost, streams: true, complete: hasPlace},
	OpForward:    {capability: CapHost, streams: true, complete: func(c *Call) bool { return c.Port != 0 }},
	OpInspect:    {capability: CapHost, complete: hasLaunch},
	OpUninstall:  {capability: CapHost},

	OpRepoFile:       {capability: CapWork, complete: hasPlace},
	OpAddWorktree:    {capability: CapWork, complete: func(c *Call) bool { return c.ID != "" && c.Place != nil && c.Worktree != nil }},
	OpRemoveWorktree: {capability: CapWork, complete: hasPlace},
	OpDiff:           {capability: CapWork},
	OpUploadPack:     {capability: CapWork, streams: true, complete: hasPlace},
	OpInitTickets:    {capability: CapWork, complete: hasPlace},
	OpTickets:        {capability: CapWork, complete: hasPlace},
	OpStartTicket:    {capability: CapWork, complete: func(c *Call) bool { return c.Place != nil && c.Ticket != nil }},
}

// Capability is what a peer must have to be sent this operation. It is empty for an unknown one.
func (op Op) Capability() Capability { return operations[op].capability }

// Changes reports whether the operation is a command: one that changes a
// session, and is admitted by its id.
func (op Op) Changes() bool { return operations[op].changes }

// Streams reports whether frames follow the operation's first reply.
func (op Op) Streams() bool { return operations[op].streams }
