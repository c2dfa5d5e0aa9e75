// Package api is what clients and the background controller say to each other
// on the controller's socket. Each connection carries one Request.
//
// It is private to orca-ctl: a newer client replaces an older controller, and
// a newer controller serves an older client, so fields are only ever added.
package api

import (
	"os"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/route"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Frame types beside the wire's.
const (
	TypeRequest  wire.Type = 'q' // Request
	TypeNotice   wire.Type = 'n' // Notice
	TypeAnswer   wire.Type = 'a' // Answer
	TypeView     wire.Type = 'v' // View
	TypeGathered wire.Type = 'g' // Gathered
)

// Hello is the controller's greeting.
type Hello struct {
	PID int `json:"pid"`
	// Built is the modification time of the controller's program, which tells the newer of two builds.
	Built time.Time   `json:"built"`
	Error *wire.Error `json:"error,omitempty"`
	// Warning is something that the user should see once.
	Warning string `json:"warning,omitempty"`
	// Limits are those that the controller was started with.
	Limits *wire.ProcessLimits `json:"limits,omitempty"`
}

// Built is when a program's file was written.
func Built(program string) time.Time {
	info, err := os.Stat(program)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Op names what a Request asks for.
type Op string

// The operations. Notices may come before any answer.
const (
	OpCall     Op = "call"     // Target, Call → the host's Reply, then the rest of its stream
	OpWatch    Op = "watch"    // Hosts → Views
	OpGather   Op = "gather"   // Hosts, Call → a View that names the hosts, then Gathered until each is Done
	OpFind     Op = "find"     // Target.Session → Reply with the session as last seen
	OpIdentify Op = "identify" // as OpFind, but the Reply is empty if the word names a host
	OpAddHosts Op = "add"      // Added → Reply
	OpFocus    Op = "focus"    // Target → Reply
	OpDropHost Op = "drop"     // Target.Host → Reply
	OpHosts    Op = "hosts"    // → Views of all that is known, without dialling, and then a Reply
	OpShutdown Op = "shutdown" // → Reply
)

// Target is a host, or a session as the user wrote it, or a host and a session's id.
type Target struct {
	Host    string `json:"host,omitempty"`
	Session string `json:"session,omitempty"`
}

// Of names exactly this session.
func Of(session wire.Session) Target { return Target{Host: session.Host, Session: session.ID} }

// Request opens a connection. It carries all that the caller's shell knows,
// since the controller outlives the shell that started it.
type Request struct {
	Op       Op                        `json:"op"`
	Origin   hosts.Origin              `json:"origin"`
	Settings map[string]hosts.Settings `json:"settings,omitempty"`
	// CanAsk says that a person is there to answer questions.
	CanAsk bool `json:"canAsk,omitempty"`

	Target Target `json:"target,omitzero"`
	// Incidental says that the user has not chosen Target's host, so reaching it does not make it a known one.
	Incidental bool `json:"incidental,omitempty"`
	// Hosts limits a watch. Empty means all known hosts, and those that become known.
	Hosts      []string         `json:"hosts,omitempty"`
	Added      []Named          `json:"added,omitempty"`
	Call       *wire.Call       `json:"call,omitempty"`
	Preference route.Preference `json:"preference,omitzero"`
	// RetryFor is how long a call waits through failed dials. If it is zero, the first failure ends the call.
	RetryFor time.Duration `json:"patience,omitempty"`
}

// Forever is the RetryFor of a reader that waits out any outage.
const Forever time.Duration = 1 << 62

// Notice reports a request's progress to the client.
type Notice struct {
	Host string `json:"host,omitempty"`
	// Step is the progress of a dial.
	Step string `json:"step,omitempty"`
	// Warning is for the user.
	Warning string `json:"warning,omitempty"`
	// Question needs an Answer.
	Question *hosts.Question `json:"question,omitempty"`
	// Bound is sent just before a call is forwarded to the host. From then on the call may take effect.
	Bound *Target `json:"bound,omitempty"`
}

// Answer replies to a Notice's question.
type Answer struct {
	Text      string `json:"text,omitempty"`
	Cancelled bool   `json:"cancelled,omitempty"`
}

// Contact is whether a host answers. It says nothing of its sessions.
type Contact string

// The states of contact.
const (
	Connected   Contact = "connected"
	Connecting  Contact = "connecting"
	Unreachable Contact = "unreachable"
	// Refused is not retried until a command asks for the host again.
	Refused Contact = "refused"
)

// View holds the watched hosts that have changed; the first holds them all.
type View struct {
	Hosts []Host `json:"hosts"`
	// Dropped names the hosts that are no longer known.
	Dropped []string `json:"dropped,omitempty"`
	// More says that the next frame has more of the same view.
	More bool `json:"more,omitempty"`
}

// Gathered is one host's part in an OpGather. One that is not Done says that the host is at work on its answer.
type Gathered struct {
	// Index is the host's place in the first View.
	Index int  `json:"index"`
	Host  Host `json:"host"`
	Done  bool `json:"done,omitempty"`
	// Reply is nil if the host gave none, and then Host says why.
	Reply *wire.Reply `json:"reply,omitempty"`
}

// Way is how a host that was added is reached. The zero Way is by its name, over SSH.
type Way struct {
	Destination string `json:"destination,omitempty"`
	// Command is shell text that gives an exec pipe to the host, run here or on the SSH host Via.
	Command string   `json:"command,omitempty"`
	Via     string   `json:"via,omitempty"`
	Groups  []string `json:"groups,omitempty"`
}

// Named is a host's name and how to reach it.
type Named struct {
	Name string `json:"name"`
	Way
}

// Focus is the session that a panel was last asked to show, and when.
type Focus struct {
	Session string    `json:"session"`
	Time    time.Time `json:"time"`
}

// Host is a host and its sessions. A session is `live` or `exited` only if the
// host has answered since the watch began, and its link is still up.
type Host struct {
	Name string `json:"name"`
	Way
	Contact Contact `json:"contact"`
	// Reason and Code say why the last dial or link failed.
	Reason string    `json:"reason,omitempty"`
	Code   wire.Code `json:"code,omitempty"`
	// Step is the progress of a dial under way.
	Step    string    `json:"step,omitempty"`
	RetryAt time.Time `json:"retryAt,omitzero"`
	Focus   *Focus    `json:"focus,omitempty"`
	// Unsettled lists the commands whose outcome their sender never learnt.
	Unsettled []Unsettled    `json:"unsettled,omitempty"`
	Sessions  []wire.Session `json:"sessions,omitempty"`
}

// Unsettled is a command that was sent to a host and got no reply.
type Unsettled struct {
	ID      string    `json:"id"`
	Op      wire.Op   `json:"op"`
	Session string    `json:"session,omitempty"`
	Time    time.Time `json:"time"`
	// Absent says that the host was asked since, and has no record of it.
	Absent bool `json:"absent,omitempty"`
}
