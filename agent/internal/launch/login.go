package launch

import (
	"strings"

	"github.com/anmitsu/go-shlex"

	"orca-ctl.invalid/orca-ctl/wire"
)

// login is what a program gets when it is started at the user's prompt.
type login struct {
	env []string
	// limits are nil where the shell was not asked for them.
	limits *wire.ProcessLimits
	// printed is what the shell wrote, its aliases included.
	printed string
	// failure, if set, is why env is only the bare environment of the SSH session.
	failure error
	// warning, if set, tells the user what env lacks.
	warning string
}

// alias returns the words that the shell replaces name with. Each shell lists
// them its own way: `alias n='w'`, `n=w`, `alias n 'w'` or `n<tab>(w)`.
func (l login) alias(name string) []string {
	for line := range strings.Lines(l.printed) {
		line, listed := strings.CutPrefix(strings.TrimSpace(line), "alias ")
		rest, named := strings.CutPrefix(line, name)
		if !named || rest == "" || rest[0] != '=' && rest[0] != '\t' && (rest[0] != ' ' || !listed) {
			continue
		}
		words, err := shlex.Split(strings.Trim(rest[1:], "()"), true)
		if err == nil && len(words) == 1 && rest[0] != '\t' {
			words, err = shlex.Split(words[0], true)
		}
		if err == nil && len(words) > 0 {
			return words
		}
	}
	return nil
}
