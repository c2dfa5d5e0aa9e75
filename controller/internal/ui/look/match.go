package look

import "orca-ctl.invalid/orca-ctl/wire"

// MatchKind says in a word what a search has found its line in.
func MatchKind(m wire.Match) string {
	switch {
	case m.Terminal:
		return "terminal"
	case m.Kind == wire.KindText:
		return "reply"
	}
	return string(m.Kind)
}
