package standin

import (
	"fmt"
	"strings"
	"time"
)

// Evidence is the file in the home to which testenv/cmd/standin appends a
// Note for each thing that it is told, before it acts on it.
const Evidence = "evidence"

// An Act is what an Order has the provider do.
type Act string

// The acts. Each ends with saying the order's words.
const (
	Say    Act = "say"
	Ask    Act = "ask"    // first asks for leave to run a command
	Spawn  Act = "spawn"  // first starts a child that leaves its session
	Linger Act = "linger" // from now on outlives its input
)

// An Order is a prompt that testenv/cmd/standin understands.
type Order struct {
	ID    string
	Act   Act
	Words int
	// Pause comes before each word.
	Pause time.Duration
	// Filler is how many bytes follow each.
	Filler int
}

func (o Order) String() string {
	return fmt.Sprintf("order %s %s %d %d %d", o.ID, o.Act, o.Words, o.Pause, o.Filler)
}

// ParseOrder undoes String. A note of a move or a rewind may follow the order.
func ParseOrder(prompt string) (o Order, ok bool) {
	_, err := fmt.Sscanf(prompt, "order %s %s %d %d %d", &o.ID, &o.Act, &o.Words, &o.Pause, &o.Filler)
	return o, err == nil
}

// Word is the reply's nth word, from 1.
func (o Order) Word(n int) string {
	return fmt.Sprintf("%s.%d %s", o.ID, n, strings.Repeat("- ", o.Filler/2))
}

// A Note is one line of JSON in Evidence.
type Note struct {
	// Folder is the name of the one that the provider runs in.
	Folder string
	PID    int
	// Prompt is the id of an order that it heard or, with Answer, of the one whose request was answered.
	Prompt string `json:",omitempty"`
	Answer string `json:",omitempty"`
	// Rival is a process that had its conversation when it started.
	Rival int `json:",omitempty"`
}
