package sshdial

import (
	"strings"
	"sync"
)

// remembered caches the answers that led to a login, by scope and prompt, so that a reconnect need not ask again.
var remembered sync.Map

// secrets are the answers given during one login.
type secrets struct {
	scope string
	given map[string]string
}

// answer returns the remembered answer to a prompt the first time, and otherwise asks.
func (s *secrets) answer(prompt string, ask func() (string, error)) (string, error) {
	if !reusable(prompt) {
		return ask()
	}
	key := s.scope + "\n" + prompt
	if s.given == nil {
		s.given = map[string]string{}
	}
	if _, refused := s.given[key]; refused {
		remembered.Delete(key)
	} else if known, ok := remembered.Load(key); ok {
		s.given[key] = known.(string)
		return s.given[key], nil
	}
	answer, err := ask()
	if s.given[key] = answer; err != nil {
		s.given[key] = ""
	}
	return answer, err
}

// reusable tells a password or passphrase from a code that works once.
func reusable(prompt string) bool {
	prompt = strings.ToLower(prompt)
	if strings.Contains(prompt, "passphrase for") || strings.HasSuffix(prompt, "'s password: ") {
		return true // The rest is a path or a host's name, which may have any word in it.
	}
	if _, rest, ok := strings.Cut(prompt, ") "); ok && prompt[0] == '(' {
		prompt = rest // ssh puts (USER@HOST) before a server's prompt.
	}
	for _, word := range []string{"one-time", "one time", "otp", "code", "token", "new ", "current"} {
		if strings.Contains(prompt, word) {
			return false
		}
	}
	return strings.Contains(prompt, "password")
}

func (s *secrets) remember() {
	for key, answer := range s.given {
		if answer != "" {
			remembered.Store(key, answer)
		}
	}
}

// forget drops the answers of a failed login, so that they are not retried until the account is locked.
func (s *secrets) forget() {
	for key := range s.given {
		remembered.Delete(key)
	}
}
