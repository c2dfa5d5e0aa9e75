package sshdial

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	methodKey         = "publickey"
	methodInteractive = "keyboard-interactive"
	methodPassword    = "password"

	// usualMaxAuthTries is how many refusals servers allow before they hang up.
	usualMaxAuthTries = 6
)

var (
	errBatchMode = errors.New("BatchMode forbids asking")
	errLockedKey = &systemSSHNeeded{"a passphrase in the Keychain"}
)

// login chooses how to authenticate one connection, and knows why that failed.
type login struct {
	attempt   *attempt.Attempt
	config    *sshconfig.Config
	raw       *RawConn
	systemSSH bool // a system ssh is available as a fallback
	keychain  bool // and it may know a key's passphrase
	secrets   secrets

	sshAgent   net.Conn
	keyring    agent.Agent // speaks over sshAgent
	lockedKey  bool        // the host accepts a key that is left to the system ssh
	identities []identity  // not yet offered
	loaded     bool
	prompts    map[string]int // by method
	offered    []string       // the methods that the server last allowed
	tried      []string
	refusals   int
	notes      []string // keys that could not be used
	unanswered error    // a question that was needed and got no answer
	stop       bool     // the server is left waiting for that answer
}

func (l *login) close() {
	if l.sshAgent != nil {
		l.sshAgent.Close()
	}
}

// next returns the next thing to try. The library takes a dead link for a refusal, so that is checked here.
func (l *login) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	if l.raw.broken.Load() || l.attempt.Ctx.Err() != nil {
		return nil, io.EOF
	}
	if l.lockedKey {
		return nil, errLockedKey
	}
	l.offered, l.refusals = state.AllowedMethods, len(state.TriedMethods)-1
	l.attempt.Await("the host to accept the login", attempt.LoginTimeout)
	order := l.config.List("preferredauthentications")
	if len(order) == 0 {
		order = []string{methodKey, "gssapi-with-mic", methodInteractive, methodPassword}
	}
	for _, method := range order {
		if l.stop || !slices.Contains(l.offered, method) {
			continue
		}
		switch method {
		case methodKey:
			if signer := l.nextKey(); signer != nil {
				return ssh.PublicKeys(signer), nil
			} else if l.lockedKey {
				return nil, errLockedKey
			}
		case "gssapi-with-mic":
			// Many systems turn this on for all hosts, so it is only used once keys have failed.
			if l.config.On("gssapiauthentication") && l.systemSSH {
				return nil, &systemSSHNeeded{"GSSAPI"}
			}
		case methodInteractive:
			if l.mayPrompt(method, "kbdinteractiveauthentication") {
				return l.interactive(), nil
			}
		case methodPassword:
			if l.mayPrompt(method, "passwordauthentication") {
				if password, err := l.answer(l.who()+"'s password: ", "", true); err == nil {
					l.note(method)
					return ssh.Password(password), nil
				}
			}
		}
	}
	return nil, l.refused()
}

func (l *login) who() string { return l.config.Get("user") + "@" + l.config.Get("hostname") }

func (l *login) note(tried string) {
	if !slices.Contains(l.tried, tried) {
		l.tried = append(l.tried, tried)
	}
}

func (l *login) mayPrompt(method, keyword string) bool {
	if l.prompts == nil {
		l.prompts = map[string]int{}
	}
	l.prompts[method]++
	return l.config.On(keyword) && l.prompts[method] <= l.config.Int("numberofpasswordprompts")
}

func (l *login) interactive() ssh.AuthMethod {
	// A server that refuses without a question is not asked again.
	round := l.prompts[methodInteractive]
	l.prompts[methodInteractive] = l.config.Int("numberofpasswordprompts")
	return ssh.KeyboardInteractive(func(name, instruction string, prompts []string, echoes []bool) ([]string, error) {
		intro := strings.TrimLeft(strings.TrimSpace(name+"\n"+instruction)+"\n", "\n") + "(" + l.who() + ") "
		answers := make([]string, len(prompts))
		for i, prompt := range prompts {
			var err error
			if answers[i], err = l.answer(prompt, intro, !echoes[i]); err != nil {
				l.stop = true
				return nil, err
			}
			l.prompts[methodInteractive] = round
			l.note(methodInteractive)
		}
		return answers, nil
	})
}

func (l *login) answer(prompt, intro string, secret bool) (string, error) {
	return l.secrets.answer(prompt, func() (string, error) { return l.ask(intro+prompt, secret) })
}

func (l *login) ask(text string, secret bool) (string, error) {
	answer, err := "", errBatchMode
	if !l.config.On("batchmode") {
		answer, err = l.attempt.Ask(text, secret)
	}
	if err != nil && l.unanswered == nil {
		l.unanswered = needsAnswer(text, err)
	}
	return answer, err
}

func needsAnswer(question string, why error) error {
	return wire.Errorf(wire.CodeAuthFailed, "logging in needs an answer to %q, but %v; connect from a terminal, or load a key into ssh-agent", plain.Brief(question, attempt.MaxQuoted), why)
}

func (l *login) refused() error {
	if l.unanswered != nil {
		return l.unanswered
	}
	l.secrets.forget()
	tried := "there was no key to offer"
	if len(l.tried) > 0 {
		tried = "tried " + strings.Join(l.tried, ", ")
	}
	detail := strings.Join(append([]string{"it takes " + strings.Join(l.offered, ", "), tried}, l.notes...), "; ")
	return wire.Errorf(wire.CodeAuthFailed, "the host refused the login as %s (%s); check User and IdentityFile in your SSH config, and authorized_keys on the host",
		l.config.Get("user"), plain.Brief(detail, 2*attempt.MaxQuoted))
}

// explain gives a code to a failed handshake.
func (l *login) explain(err error) error {
	if coded, ok := errors.AsType[*wire.Error](err); ok {
		return coded
	}
	if needed, ok := errors.AsType[*systemSSHNeeded](err); ok {
		return needed
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return &systemSSHNeeded{fmt.Sprintf("the host's choice of %s", mismatch.What)}
	}
	if l.offered == nil {
		return l.raw.lost("exchanging keys", err)
	}
	if l.refusals >= usualMaxAuthTries || strings.Contains(strings.ToLower(err.Error()), "too many authentication") {
		l.notes = append(l.notes, "it hung up after too many tries, which IdentitiesOnly can prevent")
		return l.refused()
	}
	return l.raw.lost("logging in", err)
}
