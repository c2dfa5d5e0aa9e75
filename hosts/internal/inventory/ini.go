package inventory

import (
	"errors"
	"strings"

	"github.com/anmitsu/go-shlex"
)

func (inv *inventory) readINI(path, content string) error {
	g, kind := inv.group("ungrouped"), "hosts"
	declared := map[string]bool{allGroup: true, g.name: true}
	type mention struct {
		Place
		name string
	}
	var mentions []mention
	for i, line := range strings.Split(content, "\n") {
		at := Place{path, i + 1}
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		bare := uncommented(line)
		var err error
		switch {
		case line[0] == '[' && (strings.HasSuffix(bare, "]") || !strings.Contains(bare, "]")):
			name, section, has := strings.Cut(strings.TrimSuffix(bare[1:], "]"), ":")
			if kind = section; !has {
				kind = "hosts"
			}
			if !strings.HasSuffix(bare, "]") || !isWord(name) || kind != "hosts" && kind != "vars" && kind != "children" {
				return at.Errorf("a section must be [GROUP], [GROUP:vars] or [GROUP:children], without spaces")
			}
			g, mentions = inv.group(name), append(mentions, mention{at, name})
			declared[name] = declared[name] || kind != "vars"
		case kind == "vars":
			name, value, ok := strings.Cut(line, "=")
			if !ok {
				return at.Errorf("a line under [%s:vars] must be NAME=VALUE", g.name)
			}
			if words, err := shlex.Split(uncommented(value), true); err == nil && len(words) == 1 && strings.ContainsAny(value, `"'#`) {
				value = words[0]
			}
			g.vars.set(strings.TrimSpace(name), text(at, strings.TrimSpace(value)))
		case kind == "children":
			if !isWord(bare) {
				return at.Errorf("a line under [%s:children] must be one group's name", g.name)
			}
			mentions = append(mentions, mention{at, bare})
			err = g.addChild(at, inv.group(bare))
		default:
			err = inv.readHostLine(at, g, bare)
		}
		if err != nil {
			return err
		}
	}
	for _, m := range mentions {
		if !declared[m.name] {
			return m.Errorf("there is no group %q; check its spelling, or add a section for it", m.name)
		}
	}
	return nil
}

func isWord(s string) bool { return s != "" && !strings.ContainsAny(s, " \t[]:=") }

// uncommented cuts a line at a # that starts a word outside quotes.
func uncommented(line string) string {
	var quote rune
	for i, r := range line {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && r == '#' && i > 0 && strings.ContainsRune(" \t]", rune(line[i-1])):
			return strings.TrimSpace(line[:i])
		}
	}
	return strings.TrimSpace(line)
}

// readHostLine never quotes a variable in an error, since it may be a password.
func (inv *inventory) readHostLine(at Place, g *group, line string) error {
	words, err := shlex.Split(line, true)
	if errors.Is(err, shlex.ErrNoClosing) {
		return at.Errorf("a quote is not closed")
	} else if err != nil || len(words) == 0 || words[0] == "" || strings.Contains(words[0], "=") {
		return at.Errorf("a host's line must be HOST NAME=VALUE…; a group's variables go under [%s:vars]", g.name)
	}
	vars := Vars{}
	for i, word := range words[1:] {
		name, value, ok := strings.Cut(word, "=")
		if !ok || name == "" {
			return at.Errorf("word %d is not NAME=VALUE; put one host on a line, no spaces around =, and quotes around a value that has spaces", i+2)
		}
		vars.set(name, text(at, value))
	}
	return inv.add(at, g, words[0], vars)
}
