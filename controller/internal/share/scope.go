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
	Scope  Scope
	// Sessions holds the ids of the only sessions that the device sees. Empty means all, and the host itself.
	Sessions []string
}

// reach is what an operation bears on.
type reach int

const (
	// theHost is beyond a grant that is limited to sessions.
	theHost reach = iota
	// itsSession is the session that the call names.
	itsSession
	// nothing private, or only what is filtered on the way back.
	nothing
)

// rule says who may make a call, and which frames may follow it.
type rule struct {
	scope  Scope
	reach  reach
	frames []wire.Type
}

// rules is all that a device can ever do. Removing orca-ctl from the host is not among it.
var rules = map[wire.Op]rule{
	wire.OpWatch:   {Watch, nothing, []wire.Type{wire.TypeSync}},
	wire.OpShow:    {Watch, itsSession, nil},
	wire.OpOutcome: {Watch, itsSession, nil},
	wire.OpScreen:  {Watch, itsSession, nil},
	wire.OpRead:    {Watch, itsSession, []wire.Type{wire.TypeControl}},
	wire.OpAttach:  {Watch, itsSession, []wire.Type{wire.TypeControl, wire.TypeInput}},

	wire.OpAnswer: {Answer, itsSession, nil},

	wire.OpPrompt:    {Control, itsSession, nil},
	wire.OpWithdraw:  {Control, itsSession, nil},
	wire.OpResend:    {Control, itsSession, nil},
	wire.OpSet:       {Control, itsSession, nil},
	wire.OpType:      {Control, itsSession, nil},
	wire.OpInterrupt: {Control, itsSession, nil},
	wire.OpStopTask:  {Control, itsSession, nil},
	wire.OpStop:      {Control, itsSession, nil},
	wire.OpResume:    {Control, itsSession, nil},
	wire.OpRemove:    {Control, itsSession, nil},
	wire.OpTab:       {Control, itsSession, nil},
	wire.OpDiff:      {Control, itsSession, nil},
	wire.OpProbe:     {Control, nothing, nil},

	wire.OpStart:          {Control, theHost, nil},
	wire.OpConversations:  {Control, theHost, nil},
	wire.OpResolve:        {Control, theHost, nil},
	wire.OpAddRepo:        {Control, theHost, nil},
	wire.OpWorkspaces:     {Control, theHost, nil},
	wire.OpComplete:       {Control, theHost, nil},
	wire.OpInspect:        {Control, theHost, nil},
	wire.OpRepoFile:       {Control, theHost, nil},
	wire.OpAddWorktree:    {Control, theHost, nil},
	wire.OpRemoveWorktree: {Control, theHost, nil},
	wire.OpInitTickets:    {Control, theHost, nil},
	wire.OpTickets:        {Control, theHost, nil},
	wire.OpStartTicket:    {Control, theHost, nil},
	wire.OpUpload:         {Control, theHost, []wire.Type{wire.TypeEntry, wire.TypeData}},
	wire.OpDownload:       {Control, theHost, []wire.Type{wire.TypeControl, wire.TypeReply}},
	wire.OpForward:        {Control, theHost, []wire.Type{wire.TypeData, wire.TypeControl}},
	wire.OpUploadPack:     {Control, theHost, []wire.Type{wire.TypeData, wire.TypeControl}},
}

func (g Grant) limited() bool { return len(g.Sessions) > 0 }

func (g Grant) sees(session string) bool { return !g.limited() || slices.Contains(g.Sessions, session) }

// errUnseen is what a session outside the grant gets, whether or not it exists.
var errUnseen = wire.Errorf(wire.CodeSessionNotFound, "no such session is shared with this device; `orca-ctl ps --all` lists those that are")

// allows refuses a call that the grant does not cover.
func (g Grant) allows(call wire.Call) error {
	rule, known := rules[call.Op]
	if call.Op == wire.OpTab && call.Tab != nil && *call.Tab == (wire.TabChange{Seen: call.Tab.Seen, Viewed: call.Tab.Viewed}) {
		rule.scope = Answer // Who answers for the inbox also clears it.
	}
	switch {
	case !known:
		return wire.Errorf(wire.CodeForbidden, "no paired device may do that (%.40q); do it on the host itself", call.Op)
	case !g.Scope.has(rule.scope):
		return wire.Errorf(wire.CodeForbidden, "this device is paired to %s, and that needs the scope %s; ask for a code from `orca-ctl pair offer --scope %s`", g.Scope, rule.scope, rule.scope)
	case g.limited() && rule.reach == theHost:
		return wire.Errorf(wire.CodeForbidden, "this device is paired for named sessions only, and that reaches beyond them; ask for a code for the whole host")
	case (rule.reach == itsSession || call.Session != "") && !g.sees(call.Session):
		return errUnseen
	}
	return nil
}

// admit gives a frame that follows call as the gateway may have it.
func admit(call wire.Call, frame wire.Frame) (wire.Frame, error) {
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
