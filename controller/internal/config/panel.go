package config

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/controller/internal/tomlfile"
)

// Panel holds the settings of the panel and of notifications.
type Panel struct {
	Notify Notify `toml:"notify"`
	// Keys replaces the keys of the panel's actions.
	Keys map[string]Keys `toml:"keys"`
}

// Notify says how the user is told that a session needs them.
type Notify struct {
	Bell bool `toml:"bell"`
	OSC  osc  `toml:"osc"`
	// Command is shell text that runs on this machine, while it watches.
	Command string `toml:"command"`
	// HostCommand is shell text that a session's host runs, also with no controller connected.
	HostCommand string `toml:"host_command"`
}

type osc struct{ number string }

func (o *osc) UnmarshalText(text []byte) error { return tomlfile.OneOf(&o.number, text, "9", "777") }

// Number is the OSC sequence's number, or empty for none.
func (o osc) Number() string { return o.number }

// Keys is one key or a list of them.
type Keys []Key

// UnmarshalText reads a single key.
func (k *Keys) UnmarshalText(text []byte) error {
	*k = make(Keys, 1)
	return (*k)[0].UnmarshalText(text)
}

// Key is a key as a user names it.
type Key struct {
	// Presses are the names that Bubble Tea gives it.
	Presses []string
}

// UnmarshalText reads a name such as "x", "Ctrl-X" or "CmdOrCtrl+PgDown".
func (k *Key) UnmarshalText(text []byte) (err error) {
	k.Presses, err = presses(string(text), runtime.GOOS)
	return err
}

func presses(name, system string) ([]string, error) {
	held := map[string]bool{}
	key := strings.TrimSpace(name)
	for at := strings.IndexAny(key, "+-"); at > 0; at = strings.IndexAny(key, "+-") {
		word := strings.ToLower(strings.TrimSpace(key[:at]))
		modifier := map[string]string{"ctrl": "ctrl", "control": "ctrl", "alt": "alt", "option": "alt", "shift": "shift", "cmd": "super", "super": "super", "cmdorctrl": "either"}[word]
		if modifier == "" {
			return nil, fmt.Errorf("%q in the key %q is not one of Ctrl, Alt, Shift, Cmd and CmdOrCtrl", key[:at], name)
		}
		held[modifier], key = true, strings.TrimSpace(key[at+1:])
	}
	switch lower := strings.ToLower(key); {
	case utf8.RuneCountInString(key) != 1:
		if key = keyNamed(lower); key == "" {
			return nil, fmt.Errorf("%q is not a key; give a character, or a name such as Enter, Tab, PgUp or F1", name)
		}
	case len(held) == 1 && held["shift"] && unicode.IsLetter([]rune(key)[0]):
		return []string{strings.ToUpper(key)}, nil
	case len(held) > 0:
		key = lower
	}
	spell := func(either string) (press string) {
		for _, modifier := range []string{"ctrl", "alt", "shift", "super"} {
			if held[modifier] || held["either"] && modifier == either {
				press += modifier + "+"
			}
		}
		return press + key
	}
	if held["either"] && system == "darwin" {
		return []string{spell("ctrl"), spell("super")}, nil
	}
	return []string{spell("ctrl")}, nil
}

func keyNamed(name string) string {
	if slices.Contains(strings.Fields("enter tab esc space backspace delete insert up down left right home end pgup pgdown f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12"), name) {
		return name
	}
	return map[string]string{"return": "enter", "escape": "esc", "pageup": "pgup", "pagedown": "pgdown", "pgdn": "pgdown", "del": "delete"}[name]
}
