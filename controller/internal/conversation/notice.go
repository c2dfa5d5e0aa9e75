package conversation

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Level says what kind of news a Notice is.
type Level int

// The levels.
const (
	Info Level = iota
	Success
	Warning
	Failure
	// Exit is the end of a run.
	Exit
)

// Notice is a line about the conversation: a retry, a failed turn, an approval, a gap, an exit.
type Notice struct {
	origin
	Level Level
	// Title says what happened, and Detail, if there is one, why.
	Title, Detail string
	// Until is when a rate limit ends, or zero.
	Until time.Time
}

// Text gives the notice as one text. clock writes a time.
func (n *Notice) Text(clock func(time.Time) string) string {
	text := n.Title
	if !n.Until.IsZero() {
		text += " until " + clock(n.Until)
	}
	if n.Detail != "" {
		text += ": " + n.Detail
	}
	return text
}

// noticeOf gives nil for an event that is not worth a line.
func noticeOf(e wire.Event) *Notice {
	n := describe(e)
	if strings.TrimSpace(n.Title) == "" {
		return nil
	}
	n.event = e
	return &n
}

func describe(e wire.Event) Notice {
	switch e.Kind {
	case wire.KindDelivery:
		return describeDelivery(e)
	case wire.KindResolution:
		return describeResolution(e)
	case wire.KindTurn:
		return describeTurn(e)
	case wire.KindStatus:
		return describeStatus(e)
	case wire.KindGap:
		return Notice{Level: Warning, Title: "Some history is missing here", Detail: e.Reason}
	case wire.KindExit:
		if e.ExitCode != nil && !strings.Contains(e.Reason, fmt.Sprint("code ", *e.ExitCode)) {
			return Notice{Level: Exit, Title: fmt.Sprint("Exited with code ", *e.ExitCode), Detail: e.Reason}
		}
		return Notice{Level: Exit, Title: "Exited", Detail: e.Reason}
	case wire.KindCommand:
		if e.Op == wire.OpTab {
			return Notice{} // Merely looking at a session sends one.
		}
	case wire.KindRaw:
		return Notice{} // A line that was not understood is for the journal alone.
	}
	return Notice{Title: e.Text}
}

func describeDelivery(e wire.Event) Notice {
	switch e.State {
	case wire.StateRejected:
		if e.Reason == wire.ReasonEdited {
			return Notice{Title: "Replaced by an edited prompt"}
		}
		return Notice{Level: Failure, Title: "Not delivered", Detail: e.Reason}
	case wire.StateWithdrawn:
		return Notice{Title: "Withdrawn"}
	case wire.StateUnknown:
		return Notice{Level: Warning, Title: "DELIVERY UNKNOWN, and not sent again", Detail: e.Reason}
	}
	return Notice{}
}

func describeResolution(e wire.Event) Notice {
	switch e.State {
	case wire.StateApproved:
		return Notice{Level: Success, Title: "Approved", Detail: e.Text}
	case wire.StateAnswered:
		return Notice{Level: Success, Title: "Answered", Detail: e.Text}
	case wire.StateDenied:
		return Notice{Level: Failure, Title: "Denied", Detail: cmp.Or(e.Text, e.Reason)}
	}
	return Notice{Title: "Request " + string(e.State), Detail: cmp.Or(e.Text, e.Reason)}
}

func describeTurn(e wire.Event) Notice {
	switch e.State {
	case wire.StateFailed:
		return Notice{Level: Failure, Title: "The turn failed", Detail: cmp.Or(e.Reason, e.Text)}
	case wire.StateInterrupted:
		return Notice{Level: Warning, Title: "Interrupted", Detail: e.Reason}
	}
	return Notice{}
}

func describeStatus(e wire.Event) Notice {
	switch e.State {
	case wire.StateLaunched:
		if e.Fence > 1 && e.Reason != wire.ReasonRewind {
			return Notice{Title: "Resumed"}
		}
		return Notice{}
	case wire.StateReady, wire.StateConversation:
		return Notice{}
	case wire.StateOptions:
		return Notice{Title: describeOptions(e.Options)}
	case wire.StateWarning:
		return Notice{Level: Warning, Title: e.Text}
	case wire.StateRetrying:
		return Notice{Level: Warning, Title: "Retrying", Detail: e.Text}
	case wire.StateRateLimited:
		return Notice{Level: Warning, Title: "Rate limited", Detail: e.Text, Until: e.Until}
	case wire.StateLoggedOut:
		return Notice{Level: Warning, Title: "Logged out (orca-ctl login signs in)", Detail: e.Text}
	}
	return Notice{Title: e.Text}
}

func describeOptions(o wire.Options) string {
	var parts []string
	for _, option := range [][2]string{{"model", o.Model}, {"effort", o.Effort}, {"permissions", string(o.Permissions)}} {
		if option[1] != "" {
			parts = append(parts, option[0]+" "+option[1])
		}
	}
	if parts == nil {
		return ""
	}
	return "Now using " + strings.Join(parts, ", ")
}

// cutNotice says that the journal holds only part of an event.
func cutNotice(e wire.Event) *Notice {
	return &Notice{origin: origin{e}, Level: Warning, Title: fmt.Sprintf("%d bytes were cut from an oversized %s event", e.Cut, e.Kind)}
}
