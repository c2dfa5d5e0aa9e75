package sshdial

import (
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/agent"
)

// addToAgent applies AddKeysToAgent to a key that has just been read from its file. As in ssh, a failure does not stop the login.
func (l *login) addToAgent(path string, key any) {
	if l.sshAgent == nil || !l.config.On("addkeystoagent") {
		return
	}
	added := agent.AddedKey{PrivateKey: key, Comment: path}
	for word := range strings.FieldsSeq(strings.ToLower(l.config.Get("addkeystoagent"))) {
		switch word {
		case "yes", "true":
		case "confirm":
			added.ConfirmBeforeUse = true
		case "ask":
			if l.config.On("batchmode") {
				return
			}
			if answer, err := l.attempt.Ask("Add the key "+path+" to ssh-agent? (yes/no) ", false); err != nil || !isYes(answer) {
				return
			}
		default:
			var known bool
			if added.LifetimeSecs, known = seconds(word); !known {
				return // The key must not stay for longer than the user meant.
			}
		}
	}
	_ = l.sshAgent.SetDeadline(time.Now().Add(sshAgentTimeout))
	_ = l.keyring.Add(added)
	_ = l.sshAgent.SetDeadline(time.Time{})
}

// seconds reads a lifetime as `ssh -G` prints it, or as a config has it in hours, minutes and seconds.
func seconds(text string) (uint32, bool) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	lifetime, err := time.ParseDuration(text)
	return uint32(lifetime / time.Second), err == nil && lifetime >= time.Second && lifetime.Seconds() <= math.MaxUint32
}
