package ticket

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// commandsKey is the header key that lists the commands which have changed a ticket. It is
// written in the same step as the change, so that a crash cannot let a command take effect twice.
const commandsKey = "commands"

// command is a change that takes effect at most once. It holds hashes of the change's id and of its content.
type command struct{ id, content string }

func newCommand(id string, content ...string) command {
	if id == "" {
		return command{}
	}
	hash := func(texts ...string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
		return fmt.Sprintf("%x", sum[:6])
	}
	return command{hash(id), hash(content...)}
}

// Create makes a ticket with the next free id, once for each command id.
func (f Folder) Create(commandID string, t wire.Ticket) (made wire.Ticket, replayed bool, err error) {
	switch {
	case strings.Trim(t.Title, "# \t\r\n") == "":
		return made, false, wire.Errorf(wire.CodeUsage, "a ticket needs a title; give it one")
	case t.Status != wire.TicketDraft && t.Status != wire.TicketReady:
		return made, false, wire.Errorf(wire.CodeUsage, "a new ticket is draft or ready, not %q", t.Status)
	}
	return f.once(newCommand(commandID, "new", t.Title, t.Body, string(t.Status)), "", func(d *document) {
		d.set("status", string(t.Status))
		d.setBody(t.Title, t.Body)
	})
}

// MarkDone closes a ticket of any status. With a command id it does so once, even if the ticket is opened again.
func (f Folder) MarkDone(commandID, id string) (done wire.Ticket, replayed bool, err error) {
	if id == "" {
		return done, false, wire.Errorf(wire.CodeUsage, "name the ticket by its id")
	}
	if done, err = f.Get(id); err != nil {
		return done, false, err
	}
	return f.once(newCommand(commandID, "done", done.ID), done.ID, func(d *document) {
		if d.ticket.Status != wire.TicketDone {
			d.set("status", string(wire.TicketDone))
		}
	})
}

// once changes a ticket, or a new one if id is empty, unless the command has taken effect before.
func (f Folder) once(c command, id string, change func(*document)) (t wire.Ticket, replayed bool, err error) {
	lock, err := f.lock()
	if err != nil {
		return t, false, err
	}
	defer lock.Close()
	if earlier, err := f.changedBy(c); err != nil {
		return t, false, err
	} else if earlier != nil {
		return earlier.ticket, true, nil
	}
	d, err := f.openOrNew(id)
	if err != nil {
		return t, false, err
	}
	if change(d); c.id != "" {
		d.set(commandsKey, strings.TrimSpace(d.field(commandsKey)+" "+c.id+"-"+c.content))
	}
	t, err = f.save(d)
	return t, false, err
}

// changedBy finds the ticket that a command has changed, if any.
func (f Folder) changedBy(c command) (*document, error) {
	if c.id == "" {
		return nil, nil
	}
	paths, err := f.paths()
	for _, path := range paths {
		d := load(path)
		for entry := range strings.FieldsSeq(d.field(commandsKey)) {
			switch id, content, _ := strings.Cut(entry, "-"); {
			case id != c.id:
			case content != c.content:
				return nil, wire.Errorf(wire.CodeConflict, "that command id was used for another change, to %s; choose a new one", d.ticket.ID)
			default:
				return d, nil
			}
		}
	}
	return nil, err
}
