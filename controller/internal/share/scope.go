package share

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Scope is how much a device may do.
type Scope string

// The scopes. Each has all that the one before has.
const (
	Watch   Scope = "watch"
	Answer  Scope = "answer"
	Control Scope = "control"
)

var scopes = []Scope{Watch, Answer, Control}

// ParseScope reads a scope's name, in any letter case.
func ParseScope(word string) (Scope, error) {
	if scope := Scope(strings.ToLower(strings.TrimSpace(word))); slices.Contains(scopes, scope) {
		return scope, nil
	}
	return "", wire.Errorf(wire.CodeUsage, "%q is not a scope; use watch, answer or control", word)
}

// has is false for a scope that this version does not know.
func (s Scope) has(needed Scope) bool { return slices.Index(scopes, s) >= slices.Index(scopes, needed) }

// Grant is what one device may do.
type Grant struct {
	// Device is the name that the journal records.
	Device string
	// Browser says that the device is a browser, which came in through `orca-ctl web`.
	Browser bool
	Scope   Scope
	// Sessions holds the ids of the only sessions that the device sees. Empty means all, and the host itself.
	Sessions []string
	// Hosts names the hosts of those sessions, for a browser. A paired device reaches one host only.
	Hosts []string
}

// extent is how much of the host an operation touches.
type extent int

const (
	// wholeHost is refused to a grant that is limited to sessions.
	wholeHost extent = iota
	// oneSession is the session that the call names.
	oneSession
	// unrestricted touches nothing private, or only what is filtered for the device.
	unrestricted
)

// rule says who may make a call, and which frames may follow it.
type rule struct {
	scope  Scope
	extent extent
	frames []wire.Type
}

// rules is all that a device can ever do. Removing orca-ctl from the host is not among it.
var rules = map[wire.Op]rule{
	wire.OpWatch:   {Watch, unrestricted, []wire.Type{wire.TypeSync}},
	wire.OpShow:    {Watch, oneSession, nil},
	wire.OpOutcome: {Watch, oneSession, nil},
	wire.OpScreen:  {Watch, oneSession, nil},
	wire.OpRead:    {Watch, oneSession, []wire.Type{wire.TypeControl}},
	wire.OpAttach:  {Watch, oneSession, []wire.Type{wire.TypeControl, wire.TypeInput}},
	wire.OpSearch:  {Watch, unrestricted, []wire.Type{wire.TypeControl}},
	wire.OpTurns:   {Watch, oneSession, nil},
	wire.OpRecap:   {Watch, unrestricted, nil},
	wire.OpUsage:   {Watch, unrestricted, nil},

	wire.OpAnswer: {Answer, oneSession, nil},

	wire.OpPrompt:    {Control, oneSession, nil},
	wire.OpWithdraw:  {Control, oneSession, nil},
	wire.OpResend:    {Control, oneSession, nil},
	wire.OpSet:       {Control, oneSession, nil},
	wire.OpType:      {Control, oneSession, nil},
	wire.OpInterrupt: {Control, oneSession, nil},
	wire.OpStopTask:  {Control, oneSession, nil},
	wire.OpStop:      {Control, oneSession, nil},
	wire.OpResume:    {Control, oneSession, nil},
	wire.OpRemove:    {Control, oneSession, nil},
	wire.OpTab:       {Control, oneSession, nil},
	wire.OpDiff:      {Control, oneSession, nil},
	wire.OpProbe:     {Control, unrestricted, nil},

	wire.OpComments:      {Control, oneSession, nil},
	wire.OpAddComment:    {Control, oneSession, nil},
	wire.OpEditComment:   {Control, oneSession, nil},
	wire.OpDeleteComment: {Control, oneSession, nil},
	wire.OpSendComments:  {Control, oneSession, nil},
	wire.OpRevert:        {Control, oneSession, nil},
	wire.OpUndoRevert:    {Control, oneSession, nil},
	wire.OpMarkReviewed:  {Control, oneSession, nil},

	wire.OpRewind: {Control, oneSession, nil},

	wire.OpEditPrompt: {Control, oneSession, nil},
	wire.OpMovePrompt: {Control, oneSession, nil},
	wire.OpHold:       {Control, oneSession, nil},
	wire.OpRelease:    {Control, oneSession, nil},
	wire.OpRetry:      {Control, oneSession, nil},

	wire.OpMoveOffer:   {Control, wholeHost, nil},
	wire.OpMoveCheck:   {Control, wholeHost, nil},
	wire.OpMoveReceive: {Control, wholeHost, []wire.Type{wire.TypeEvents, wire.TypeEntry, wire.TypeData}},
	wire.OpMoveSend:    {Control, wholeHost, []wire.Type{wire.TypeControl}},
	wire.OpMoveOut:     {Control, wholeHost, nil},
	wire.OpMoveSettle:  {Control, wholeHost, nil},
	wire.OpMoveEnd:     {Control, wholeHost, nil},

	wire.OpStart:          {Control, wholeHost, nil},
	wire.OpConversations:  {Control, wholeHost, nil},
	wire.OpProviders:      {Control, wholeHost, nil},
	wire.OpResolve:        {Control, wholeHost, nil},
	wire.OpAddRepo:        {Control, wholeHost, nil},
	wire.OpWorkspaces:     {Control, wholeHost, nil},
	wire.OpComplete:       {Control, wholeHost, nil},
	wire.OpInspect:        {Control, wholeHost, nil},
	wire.OpRepoFile:       {Control, wholeHost, nil},
	wire.OpAddWorktree:    {Control, wholeHost, nil},
	wire.OpRemoveWorktree: {Control, wholeHost, nil},
	wire.OpInitTickets:    {Control, wholeHost, nil},
	wire.OpTickets:        {Control, wholeHost, nil},
	wire.OpStartTicket:    {Control, wholeHost, nil},
	wire.OpNewTicket:      {Control, wholeHost, nil},
	wire.OpFinishTicket:   {Control, wholeHost, nil},
	wire.OpPlanLanding:    {Control, wholeHost, nil},
	wire.OpLand:           {Control, wholeHost, nil},
	wire.OpFetched:        {Control, wholeHost, nil},
	wire.OpCarryOut:       {Control, wholeHost, []wire.Type{wire.TypeReply, wire.TypeControl}},
	wire.OpCarryIn:        {Control, wholeHost, []wire.Type{wire.TypeData}},
	wire.OpPlanRace:       {Control, wholeHost, nil},
	wire.OpStanding:       {Control, oneSession, nil},
	wire.OpDiscardEntry:   {Control, wholeHost, nil},
	wire.OpUpload:         {Control, wholeHost, []wire.Type{wire.TypeEntry, wire.TypeData}},
	wire.OpDownload:       {Control, wholeHost, []wire.Type{wire.TypeControl, wire.TypeReply}},
	wire.OpForward:        {Control, wholeHost, []wire.Type{wire.TypeData, wire.TypeControl}},
	wire.OpUploadPack:     {Control, wholeHost, []wire.Type{wire.TypeData, wire.TypeControl}},
}

func (g Grant) codeCommand() string {
	if g.Browser {
		return "web link"
	}
	return "pair offer"
}

func (g Grant) limited() bool { return len(g.Sessions) > 0 }

func (g Grant) sees(session string) bool { return !g.limited() || slices.Contains(g.Sessions, session) }

// errNotShared is what a session outside the grant gets, whether or not it exists.
var errNotShared = wire.Errorf(wire.CodeSessionNotFound, "no such session is shared with this device; `orca-ctl ps --all` lists those that are")

// allows refuses a call that the grant does not cover.
func (g Grant) allows(call wire.Call) error {
	rule, known := rules[call.Op]
	if call.Op == wire.OpTab && call.Tab != nil && *call.Tab == (wire.TabChange{Seen: call.Tab.Seen, Viewed: call.Tab.Viewed}) {
		rule.scope = Answer // A device that may answer the inbox's items may also mark them as seen.
	}
	if call.Move != nil {
		rule.extent = wholeHost // A resume with a Move speaks for another host.
	}
	switch {
	case !known:
		return wire.Errorf(wire.CodeForbidden, "no paired device may do that (%.40q); do it on the host itself", call.Op)
	case !g.Scope.has(rule.scope):
		return wire.Errorf(wire.CodeForbidden, "this device is paired to %s, and that needs the scope %s; ask for a code from `orca-ctl %s --scope %s`", g.Scope, rule.scope, g.codeCommand(), rule.scope)
	case g.limited() && rule.extent == wholeHost:
		return wire.Errorf(wire.CodeForbidden, "this device is paired for named sessions only, and that reaches beyond them; ask for a code for the whole host")
	case (rule.extent == oneSession || call.Session != "") && !g.sees(call.Session):
		return errNotShared
	}
	return nil
}

// confine marks a call with the device's name, keeps a search or a query to the sessions that the device sees, and lets
// only control type into a terminal. It copies the parts of the call that it changes.
func (g Grant) confine(call *wire.Call) error {
	call.Caller.Device = g.Device
	if call.Attach != nil {
		call.Attach = new(*call.Attach)
		call.Attach.ReadOnly = call.Attach.ReadOnly || g.Scope != Control
		if call.Attach.Viewer != "" {
			// A new stream ends the old one of the same viewer, which must be this device's own.
			call.Attach.Viewer = g.Device + "/" + call.Attach.Viewer
		}
	}
	var lists []*[]string
	if call.Search != nil {
		call.Search = new(*call.Search)
		lists = append(lists, &call.Search.Sessions)
	}
	if call.Query != nil {
		call.Query = new(*call.Query)
		lists = append(lists, &call.Query.Sessions)
	}
	for _, sessions := range lists {
		if len(*sessions) == 0 {
			*sessions = g.Sessions
		} else if slices.ContainsFunc(*sessions, func(id string) bool { return !g.sees(id) }) {
			return errNotShared
		}
	}
	return nil
}

// checkFrame checks a frame that follows call, and returns the part of it that may go to the gateway.
func checkFrame(call wire.Call, frame wire.Frame) (wire.Frame, error) {
	if !slices.Contains(rules[call.Op].frames, frame.Type) {
		return frame, wire.Errorf(wire.CodeForbidden, "a frame of type %q has no place after %s; upgrade orca-ctl on the host", byte(frame.Type), call.Op)
	}
	if call.Op != wire.OpAttach || !call.Attach.ReadOnly {
		return frame, nil
	}
	if frame.Type == wire.TypeInput {
		return frame, wire.Errorf(wire.CodeForbidden, "this view can only be read; nothing was typed")
	}
	var control wire.Control
	err := frame.Decode(wire.TypeControl, &control)
	if err == nil {
		frame.Payload, err = wire.Marshal(wire.Control{Ack: control.Ack})
	}
	return frame, err
}
