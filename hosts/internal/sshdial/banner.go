package sshdial

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/pipe"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

var webAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`https?://\S+`) })

// banner is what a server has said during one login.
type banner struct {
	attempt *attempt.Attempt
	config  *sshconfig.Config

	mu     sync.Mutex
	output pipe.Tail
	over   bool
}

// show passes on a banner of the SSH protocol. The server may now wait for a person, as Tailscale's does for a visit to an address.
func (b *banner) show(text string) error {
	b.output.Add([]byte(text))
	b.report(b.output.String())
	return nil
}

func (b *banner) report(text string) {
	text = strings.TrimSpace(plain.Text(strings.ReplaceAll(text, "\r\n", "\n")))
	b.attempt.AwaitOr("the login to be approved", approvalTimeout, "the host said: "+plain.Brief(text, attempt.MaxQuoted))
	address := webAddress().FindString(text)
	quiet := slices.Contains([]string{"quiet", "silent", "fatal", "error"}, strings.ToLower(b.config.Get("loglevel")))
	if show := b.attempt.Dialog.Banner; show != nil && text != "" && (address != "" || !quiet) {
		show(text)
	}
	if address != "" {
		b.attempt.Progress("logging in; see " + plain.Head(address, attempt.MaxQuoted))
	}
}

// watch looks for a banner among the errors of a program that logs in, such as ssh.
func (b *banner) watch(cmd *spawn.Cmd) { cmd.Stderr = io.MultiWriter(cmd.Stderr, b) }

// Write takes the program's standard error. A banner is told from the program's own messages only by having a web
// address.
func (b *banner) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.output.Add(p)
	var text string
	for line := range strings.Lines(b.output.String()) {
		// OpenSSH starts the lines of its own advice, which has addresses too, with two stars.
		if strings.HasSuffix(line, "\n") && !strings.HasPrefix(line, "** ") {
			text += line
		}
	}
	if !b.over && webAddress().MatchString(text) {
		b.report(text)
	}
	return len(p), nil
}

// stopWatching is called once the program has logged in.
func (b *banner) stopWatching() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.over = true
}
