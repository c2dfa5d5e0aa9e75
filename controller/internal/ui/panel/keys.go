package panel

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/review"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/wire"
)

// scope is a set of views.
type scope uint8

const (
	inFleet scope = 1 << iota
	inInbox
	inTab
	inHelp
	inDiff
	inRecap
	inUsage
	inLists = inRecap | inUsage | inFleet | inInbox | inHelp | inDiff
)

// action is what a key does, by its name in config.toml.
type action string

type binding struct {
	action action
	scope  scope
	keys   []string
	does   string
	// cmdKeys are keys with Cmd. They act, but are not shown until the terminal says that it reports them.
	cmdKeys []string
	// oldKeys are not shown. They act where nothing else has them, until the user rebinds the action.
	oldKeys []string
}

// oldKeys are those that earlier versions had for an action, or showed.
var oldKeys = map[action][]string{"deny": {"N"}, "go": {"g"}, "dismiss_all": {"D"}, "previous_file": {"p"}, "refresh": {"r"}}

// alsoInInbox are the session list's actions that work in the inbox too, unless the user has bound their key to something there.
var alsoInInbox = []action{"search_history", "new", "new_like", "diff", "move", "land", "compare"}

// alsoInReview are those that work in a review too.
var alsoInReview = []action{"land", "rewind"}

// alsoInReports are the actions of other lists that work in the recap, and the last in the usage too.
var alsoInReports = []action{"dismiss", "dismiss_all", "refresh"}

// defaultKeys gives a key the same meaning in every list, so that a habit from one does no harm in another.
// The exception is n, which on a request denies, as it does in a chat.
func defaultKeys() keymap {
	b := func(name action, where scope, keys, does string) binding {
		return binding{action: name, scope: where, keys: strings.Fields(keys), does: does, oldKeys: oldKeys[name]}
	}
	keys := keymap{
		b("up", inLists, "up k", "move up"),
		b("down", inLists, "down j", "move down"),
		b("first", inLists, "home", "go to the first"),
		b("last", inLists, "end G", "go to the last"),
		b("scroll_up", inLists|inTab, "pgup", "scroll the chat or the request up"),
		b("scroll_down", inLists|inTab, "pgdown", "scroll it down"),
		b("open", inLists, "enter", "open the session"),
		b("inbox", inLists, "tab i", "go to the inbox and back"),
		b("recap", inLists&^inHelp, "w", "show what has happened since you last looked"),
		b("usage", inLists&^inHelp, "$", "show tokens, cost and the subscriptions' meters"),
		b("back", inLists, "esc", "go back; show all sessions again"),
		b("help", inLists, "?", "show the keys"),
		b("quit", inLists, "q ctrl+c", "quit, which stops nothing"),

		b("new", inFleet, "n", "start a session"),
		b("new_like", inFleet, "b", "start another like this one, on a new branch"),
		b("diff", inFleet, "d", "review what the session has changed"),
		b("land", inFleet, "L", "commit its work, and merge, push or fetch it"),
		b("compare", inFleet, "C", "compare the entries of its race"),
		b("move", inFleet, "H", "move it to another host"),
		b("search", inFleet, "/", "find a session"),
		b("search_history", inFleet, "F ctrl+f", "search all that sessions have said and done"),
		b("filter", inFleet, "f", "show all, or those that need you, work, live or have exited"),
		b("group", inFleet, "g", "group by host, by workspace or not at all"),
		b("rename", inFleet, "t", "rename the tab"),
		b("move_up", inFleet, "K shift+up", "move the tab up among its host's"),
		b("move_down", inFleet, "J shift+down", "move it down"),
		b("close", inFleet, "c", "close the tab, which stops nothing; or reopen it"),
		b("reopen", inFleet, "u", "reopen the tab that was closed last"),
		b("show_closed", inFleet, ".", "show or hide the closed tabs"),
		b("rewind", inFleet, "R", "take files and conversation back to an earlier turn"),
		b("stop", inFleet, "s", "stop the session"),
		b("resume", inFleet, "r", "resume the session; without a link, connect now"),
		b("restore", inFleet, "ctrl+r", "resume all that ended in a reboot"),
		b("evidence", inFleet, "v", "show the evidence for the session's verdict"),
		b("remove", inFleet, "x", "remove the session, or forget the host"),
		b("add_host", inFleet, "+", "add hosts"),

		b("approve", inInbox, "y", "approve"),
		b("always", inInbox, "a", "approve for the session"),
		b("deny", inInbox, "n", "deny"),
		b("go", inInbox, ">", "give a ready ticket Go"),
		b("dismiss", inInbox, "m", "mark the news as seen"),
		b("dismiss_all", inInbox, "M", "mark all news as seen"),
	}
	for _, own := range review.Bindings() {
		keys = append(keys, b(action(own.Action), inDiff, own.Keys, own.Does))
	}
	return append(keys, keymap{
		// Mac terminals type characters for Option, and keep Ctrl-PgUp for themselves, so each of these has a function key too.
		b("leave", inTab, "ctrl+] ctrl+q", "go back to the list"),
		b("next_tab", inTab, "alt+n ctrl+pgdown f6", "go to the next tab"),
		b("previous_tab", inTab, "alt+p ctrl+pgup f5", "go to the previous tab"),
		b("new_tab", inTab, "ctrl+t", "start a session"),
		b("tab_inbox", inTab, "ctrl+o", "go to the inbox"),
		b("tab_diff", inTab, "alt+v f3", "review what the session has changed"),
		b("intake", inTab, "alt+i f4", "send to a new Intake, or to the session again"),
		b("tab_help", inTab, "f1", "show the keys"),
	}...)
}

type keymap []binding

// bind lays the user's keys over the defaults, which give way to them.
func bind(c *config.Config) (keymap, error) {
	detach, err := termview.DetachKey(c)
	if err != nil {
		return nil, err
	}
	keys := defaultKeys()
	for i, b := range keys {
		if runtime.GOOS == "darwin" {
			b.keys = altLast(b.keys)
			keys[i] = b
		}
		if b.action == "leave" {
			keys[i].keys = slices.Compact(append([]string{detach.Press()}, b.keys[1:]...))
		} else if b.scope&inTab != 0 {
			keys[i].keys = slices.DeleteFunc(b.keys, func(k string) bool { return k == detach.Press() })
		}
	}
	mistake := func(format string, args ...any) (keymap, error) {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s: [keys]: %s", c.Paths.File, fmt.Sprintf(format, args...))
	}
	var own keymap
	for _, name := range slices.Sorted(maps.Keys(c.Keys)) {
		at := slices.IndexFunc(keys, func(b binding) bool { return strings.EqualFold(string(b.action), name) })
		if at < 0 {
			return mistake("there is no action %q; the actions are %s", name, keys.actions())
		}
		b := &keys[at]
		b.keys, b.oldKeys = nil, nil
		for _, key := range c.Keys[name] {
			b.keys = append(b.keys, key.Presses...)
		}
		for _, key := range b.keys {
			if other := own.bound(b.scope, key); other != "" {
				return mistake("%s and %s both have the key %s; give one another", other, b.action, keyName(key))
			}
			if b.scope&inTab != 0 && (utf8.RuneCountInString(key) == 1 || key == "space" || key == "enter") {
				return mistake("%s works beside the composer, which needs %s for itself; add Ctrl or Alt", b.action, keyName(key))
			}
			for i, other := range keys {
				if i != at && other.scope&b.scope != 0 {
					keys[i].keys = slices.DeleteFunc(other.keys, func(k string) bool { return k == key })
				}
			}
		}
		own = append(own, *b)
	}
	for i, b := range keys {
		keys[i].keys = nil
		for _, key := range b.keys {
			if strings.Contains(key, "super+") {
				keys[i].cmdKeys = append(keys[i].cmdKeys, key)
			} else {
				keys[i].keys = append(keys[i].keys, key)
			}
		}
	}
	return keys, nil
}

// altLast puts an action's function key first, where hints take it from, if its first key needs Alt.
func altLast(keys []string) []string {
	if strings.HasPrefix(keys[0], "alt+") {
		slices.Reverse(keys)
	}
	return keys
}

// showCmd puts the keys with Cmd first. Their twins with Ctrl stay, since a terminal may keep some of the former for itself.
func (k keymap) showCmd() {
	for i, b := range k {
		k[i].keys, k[i].cmdKeys = slices.Concat(b.cmdKeys, b.keys), nil
	}
}

func (k keymap) actions() string {
	var names []string
	for _, b := range k {
		names = append(names, string(b.action))
	}
	return strings.Join(names, ", ")
}

// bound gives the action that has a key in one of some views.
func (k keymap) bound(where scope, key string) action {
	for _, b := range k {
		if b.scope&where != 0 && (slices.Contains(b.keys, key) || slices.Contains(b.cmdKeys, key)) {
			return b.action
		}
	}
	return ""
}

// find gives what a key does in a view.
func (k keymap) find(where scope, key string) action {
	a := k.bound(where, key)
	if shared := k.bound(inFleet, key); a == "" && where == inInbox && slices.Contains(alsoInInbox, shared) {
		return shared
	}
	if shared := k.bound(inFleet, key); a == "" && where == inDiff && slices.Contains(alsoInReview, shared) {
		return shared
	}
	if a == "" && where&(inRecap|inUsage) != 0 {
		for _, from := range []scope{inInbox, inDiff} {
			if shared := k.bound(from, key); slices.Contains(alsoInReports, shared) {
				return shared
			}
		}
	}
	if at := slices.IndexFunc(k, func(b binding) bool { return b.scope&where != 0 && slices.Contains(b.oldKeys, key) }); a == "" && at >= 0 {
		return k[at].action
	}
	return a
}

// name gives an action's first key, or nothing if it has none.
func (k keymap) name(a action) string {
	if at := slices.IndexFunc(k, func(b binding) bool { return b.action == a }); at >= 0 && len(k[at].keys) > 0 {
		return keyName(k[at].keys[0])
	}
	return ""
}

// keyName spells a key as the docs do.
func keyName(key string) string {
	if utf8.RuneCountInString(key) == 1 {
		return key
	}
	words := strings.SplitN(key, "+", strings.Count(key[:len(key)-1], "+")+1)
	for i, word := range words {
		_, size := utf8.DecodeRuneInString(word)
		words[i] = strings.ToUpper(word[:size]) + word[size:]
	}
	return strings.NewReplacer("Pgup", "PgUp", "Pgdown", "PgDown", "Super", "Cmd").Replace(strings.Join(words, "-"))
}
