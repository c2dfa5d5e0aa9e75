package sshdial

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

type askpassQuestion struct {
	Text string `json:"text"`
	Kind string `json:"kind"` // SSH_ASKPASS_PROMPT: "confirm", "none" for a notice, or empty
}

// Askpass passes the system ssh's question to the attempt in progress, if this process was started to ask one.
func Askpass() (handled bool) {
	if len(os.Args) != 2 || !startedToAsk() {
		return false
	}
	conn, err := dialAskpass()
	if err != nil {
		os.Exit(1)
	}
	defer conn.Close()
	var answer string
	question := askpassQuestion{Text: os.Args[1], Kind: os.Getenv("SSH_ASKPASS_PROMPT")}
	if json.NewEncoder(conn).Encode(question) != nil || json.NewDecoder(conn).Decode(&answer) != nil {
		os.Exit(1)
	}
	fmt.Println(answer)
	return true
}

// askpass answers the system ssh's questions during one attempt.
type askpass struct {
	attempt  *attempt.Attempt
	listener net.Listener
	env      []string // tells ssh how to reach the listener
	cleanup  func()

	mu         sync.Mutex
	secrets    secrets
	unanswered error
}

func listenAskpass(a *attempt.Attempt, scope string) (*askpass, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &askpass{attempt: a, secrets: secrets{scope: scope}}
	if err := p.listen(program); err != nil {
		return nil, err
	}
	go p.serve()
	return p, nil
}

// offer makes every ssh that cmd runs ask here.
func (p *askpass) offer(cmd *spawn.Cmd) {
	cmd.Env = append(append(cmd.Env, p.env...), "SSH_ASKPASS_REQUIRE=force")
}

func (p *askpass) serve() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		keep := p.attempt.Guard(conn)
		var question askpassQuestion
		if json.NewDecoder(conn).Decode(&question) == nil {
			if answer, err := p.answer(question); err == nil {
				_ = json.NewEncoder(conn).Encode(answer) // ssh may have gone.
			}
		}
		keep()
		conn.Close()
	}
}

func (p *askpass) answer(q askpassQuestion) (string, error) {
	a := p.attempt
	switch {
	case q.Kind == "none":
		a.Progress(plain.Brief(q.Text, attempt.MaxQuoted))
		a.Await("a touch of the hardware key", touchTimeout)
		return "", nil
	case q.Kind == "confirm" || strings.Contains(q.Text, "(yes/no") || strings.HasPrefix(q.Text, "Please type 'yes'"):
		answer, err := a.Ask(q.Text, false)
		if answer = strings.TrimSpace(answer); isYes(answer) {
			return "yes", err
		} else if q.Kind == "confirm" {
			return "", errors.New("declined")
		}
		return answer, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	answer, err := p.secrets.answer(q.Text, func() (string, error) { return a.Ask(q.Text, true) })
	if err != nil {
		p.unanswered = needsAnswer(q.Text, err)
		// ssh goes on to its next key without a passphrase, but would send an empty password.
		if !strings.Contains(q.Text, "passphrase") {
			a.Abort(p.unanswered)
		}
	}
	return answer, err
}

// newLogin keeps the answers of the last run of ssh, which logged in, for the next.
func (p *askpass) newLogin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.secrets.remember()
	p.secrets.given = nil
}

// refused forgets the answers that were given, and returns the error of a question that got no answer.
func (p *askpass) refused() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.secrets.forget()
	return p.unanswered
}

func (p *askpass) close(loggedIn bool) {
	p.listener.Close()
	p.cleanup()
	if loggedIn {
		p.newLogin()
	}
}
