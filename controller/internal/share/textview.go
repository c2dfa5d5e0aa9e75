package share

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// readOnlyNotice is shown with a chat to a client that does not support chats.
const readOnlyNotice = "this is a chat, which this client can only read as text; to prompt, answer or stop it, upgrade orca-ctl here"

// recentEvents is how much of a chat its screen begins with.
const recentEvents = 200

// needsTextView reports whether the session is a chat that the caller must be shown as a terminal.
func (x *exchange) needsTextView(session *wire.Session) bool {
	return session != nil && session.Route == wire.Structured && !x.understands(wire.CapChat)
}

// answerAsText serves a call on a chat that is shown as a terminal, unless the call can go to the gateway as it is.
func (x *exchange) answerAsText(session *wire.Session) (done bool, err error) {
	switch x.call.Op {
	case wire.OpShow, wire.OpOutcome, wire.OpTab, wire.OpDiff, wire.OpDownload, wire.OpComplete, wire.OpForward:
		return false, nil
	case wire.OpResume:
		// It would resume as a terminal, which cannot take the queued prompts.
		if len(session.Queue) == 0 {
			return false, nil
		}
	case wire.OpRead:
		return true, x.relay(nil, x.readAsText)
	case wire.OpAttach:
		x.call.Attach.ReadOnly = true
		return true, x.relay(nil, x.attachAsText)
	case wire.OpScreen:
		return true, x.screenAsText()
	}
	return true, wire.Errorf(wire.CodeUnsupported, "%s was left as it is: %s", session.Name, readOnlyNotice)
}

// render reads the chat. It calls begin with the first reply, and then each
// with every batch, in which an event's text is what a terminal shows for it.
func (x *exchange) render(read wire.Read, begin func(wire.Reply) error, each func([]wire.Event) error) error {
	// Pacing is off, because the device acknowledges the rendered bytes and not those that the holder sent.
	read.Paced = false
	upstream, err := x.open(wire.Call{Op: wire.OpRead, Session: x.call.Session, Read: &read})
	if err != nil {
		return err
	}
	var reply wire.Reply
	if err := upstream.Receive(wire.TypeReply, &reply); err != nil {
		return err
	}
	if err := begin(reply); err != nil {
		return err
	}
	var text strings.Builder
	printEvent := x.options.Printer(&text)
	for {
		frame, err := upstream.Read()
		if err != nil {
			return errBroken
		}
		if frame.Type != wire.TypeEvents {
			return frame.Decode(wire.TypeReply, &reply)
		}
		var events []wire.Event
		for line := range bytes.Lines(frame.Payload) {
			var event wire.Event
			if err := json.Unmarshal(line, &event); err != nil {
				return wire.Errorf(wire.CodeJournalDamaged, "an event cannot be read: %v", err)
			}
			if event.Kind != wire.KindGap && event.Kind != wire.KindExit {
				printEvent(event)
				event = terminalEvent(event, text.String())
				text.Reset()
			}
			events = append(events, event)
		}
		if err := each(events); err != nil {
			return err
		}
	}
}

// terminalEvent wraps text as terminal output, with the position and time of the event at.
func terminalEvent(at wire.Event, text string) wire.Event {
	return wire.Event{Seq: at.Seq, Cursor: at.Cursor, Time: at.Time, Kind: wire.KindText, Terminal: true, Text: strings.ReplaceAll(text, "\n", "\r\n")}
}

const banner = "[" + readOnlyNotice + "]\r\n"

func (x *exchange) readAsText() error {
	head := banner
	if x.call.Read.After != "" {
		head = ""
	}
	err := x.render(*x.call.Read, x.reply, func(events []wire.Event) error {
		var lines []byte
		for _, event := range events {
			if event.Terminal {
				event.Text, head = head+event.Text, ""
			}
			line, err := wire.Marshal(event)
			if err != nil {
				return err
			}
			lines = append(append(lines, line...), '\n')
		}
		return x.downstream.Write(wire.TypeEvents, lines)
	})
	if err != nil {
		return err
	}
	return x.reply(wire.Reply{})
}

func screenOf(events []wire.Event) string {
	var text strings.Builder
	for _, event := range events {
		if !event.Terminal {
			text.WriteString("\r\n[" + string(event.Kind) + "]\r\n")
			continue
		}
		text.WriteString(event.Text)
	}
	return text.String()
}

func (x *exchange) attachAsText() error {
	var offset uint64
	output := func(text string) error {
		offset += uint64(len(text))
		return x.downstream.Write(wire.TypeOutput, binary.BigEndian.AppendUint64(nil, offset), []byte(text))
	}
	begin := func(reply wire.Reply) error {
		err := x.reply(wire.Reply{Session: reply.Session})
		for _, control := range []wire.Control{{Opened: &wire.Opened{ReadOnly: true}}, {Paint: &wire.Paint{}}} {
			if err == nil {
				err = x.downstream.Send(wire.TypeControl, control)
			}
		}
		if err != nil {
			return err
		}
		return output("\x1b[H\x1b[2J" + banner)
	}
	err := x.render(wire.Read{Tail: new(uint64(recentEvents)), Follow: true}, begin, func(events []wire.Event) error { return output(screenOf(events)) })
	if err != nil {
		return err
	}
	ended, err := x.ask(wire.Call{Op: wire.OpShow, Session: x.call.Session})
	if err != nil {
		return err
	}
	return x.reply(ended)
}

func (x *exchange) screenAsText() error {
	var answer wire.Reply
	var text string
	begin := func(reply wire.Reply) error {
		answer.Session = reply.Session
		return nil
	}
	err := x.render(wire.Read{Tail: new(uint64(recentEvents))}, begin, func(events []wire.Event) error {
		text += screenOf(events)
		return nil
	})
	if err != nil {
		return err
	}
	// The notice goes last, because a small preview keeps only the last lines.
	answer.Lines = strings.Split(strings.TrimLeft(strings.TrimSpace(text)+"\r\n"+strings.TrimSpace(banner), "\r\n"), "\r\n")
	return x.reply(answer)
}
