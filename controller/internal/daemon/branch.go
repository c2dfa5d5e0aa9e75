package daemon

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A branch names a session only if no name or id fits, and only once the hosts have been
// asked again: a session may have changed its branch, or another may have joined it.

// onBranch returns the sessions that a branch could name. An Orchestrator and a finished set-up command do not count.
func onBranch(sessions []wire.Session, branch string) (found []wire.Session) {
	for _, s := range sessions {
		helper := s.Role == wire.Orchestrator || len(s.Command) > 0 && s.Verdict == wire.Exited && s.Tab.Closed
		// Two names for one host show a session twice.
		listed := slices.ContainsFunc(found, func(other wire.Session) bool { return other.ID == s.ID })
		if s.Workspace != nil && s.Workspace.Branch == branch && branch != "" && !helper && !listed && s.MovedTo == nil {
			found = append(found, s)
		}
	}
	return found
}

// namedByBranch reports whether the word that found a session is neither its name nor its id.
func namedByBranch(s *wire.Session, word string) bool {
	return s.Name != word && !strings.HasPrefix(s.ID, word) && s.Workspace != nil && s.Workspace.Branch == word
}

// splitAtHost takes HOST/NAME or HOST/BRANCH apart, after the longest start that is a host.
func splitAtHost(word string, isHost func(string) bool) (api.Target, bool) {
	for at := strings.LastIndexByte(word, '/'); at > 0; at = strings.LastIndexByte(word[:at], '/') {
		// No branch has a colon, so a start with one is an address.
		_, address, isURL := strings.Cut(word[:at], "://")
		if isHost(word[:at]) || isURL && !strings.Contains(address, "/") {
			return api.Target{Host: word[:at], Session: word[at+1:]}, true
		}
	}
	return api.Target{}, false
}

// parse fills in the host of the caller's target, unless the word is a bare name, id or branch.
func (f *fleet) parse(c *caller) (api.Target, error) {
	word, plain := c.Target.Session, split(c.Target)
	if c.Target.Host != "" || plain.Host == "" {
		return plain, nil
	}
	known := f.names()
	target, found := splitAtHost(word, func(name string) bool {
		return name == hosts.Local || slices.Contains(known, name) || slices.Contains(hosts.Configured(c.Origin), name)
	})
	switch {
	case found:
		return target, f.checkOneReading(word, target)
	case strings.ContainsAny(plain.Host, "@:"):
		return plain, nil
	}
	// The known hosts are asked first, so that the start of a branch is not looked up in DNS.
	if f.refreshAll(c); len(onBranch(f.sessions(), word)) > 0 {
		return c.Target, nil
	}
	return plain, nil
}

// checkOneReading refuses a word such as fix/login if it is both a branch, and the branch login on the host fix.
func (f *fleet) checkOneReading(word string, target api.Target) error {
	all := f.sessions()
	own := slices.DeleteFunc(slices.Clone(all), func(s wire.Session) bool { return s.Host != target.Host })
	whole, part := onBranch(all, word), onBranch(own, target.Session)
	if len(whole) == 0 || len(part) == 0 || len(matches(own, target.Session)) > 0 {
		return nil
	}
	_, err := onlyMatch(append(part, whole...), word, "")
	return err
}
