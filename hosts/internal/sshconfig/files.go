package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/anmitsu/go-shlex"
	"github.com/kevinburke/ssh_config"
)

// maxIncludeDepth is ssh's own limit.
const maxIncludeDepth = 16

// keywords are those that matter without a system ssh, with OpenSSH's defaults.
func (s *Source) keywords() map[string][]string {
	return map[string][]string{
		"user": {s.account.Username}, "hostname": {"%h"}, "port": {"22"},
		"identityfile":         {"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"},
		"userknownhostsfile":   {"~/.ssh/known_hosts ~/.ssh/known_hosts2"},
		"globalknownhostsfile": {fmt.Sprintf("%[1]s/ssh_known_hosts %[1]s/ssh_known_hosts2", systemDir(s.Shell))},

		"stricthostkeychecking": {"ask"}, "numberofpasswordprompts": {"3"},
		"pubkeyauthentication": {"yes"}, "passwordauthentication": {"yes"}, "kbdinteractiveauthentication": {"yes"},

		"addressfamily": nil, "batchmode": nil, "certificatefile": nil, "connecttimeout": nil, "forwardagent": nil,
		"hashknownhosts": nil, "hostkeyalias": nil, "identitiesonly": nil, "identityagent": nil,
		"knownhostscommand": nil, "pkcs11provider": nil, "preferredauthentications": nil,
		"addkeystoagent": nil, "loglevel": nil, "proxycommand": nil, "proxyjump": nil, "revokedhostkeys": nil,
	}
}

// readFiles stands in for `ssh -G`.
func (s *Source) readFiles(_ context.Context, name Name) (map[string][]string, error) {
	defaults := s.keywords()
	options := map[string][]string{}
	if name.User != "" {
		options["user"] = []string{name.User}
	}
	if name.Port != "" {
		options["port"] = []string{name.Port}
	}
	for _, file := range s.files() {
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) && s.file == "" {
			continue
		} else if err != nil {
			return nil, err
		}
		parsed, err := ssh_config.DecodeBytes(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w (with OpenSSH's ssh on PATH, all of its syntax is understood)", file, err)
		}
		for keyword := range defaults {
			values, err := parsed.GetAll(name.Host, keyword)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			options[keyword] = append(options[keyword], values...)
		}
	}
	for keyword, values := range defaults {
		if len(options[keyword]) == 0 {
			options[keyword] = values
		}
	}
	options["hostname"] = []string{strings.ToLower(strings.ReplaceAll(options["hostname"][0], "%h", name.Host))}
	if !validPort(options["port"][0]) {
		return nil, fmt.Errorf("bad port %q", options["port"][0])
	}
	return options, nil
}

// Aliases returns the names on Host lines that are not patterns, sorted. It follows Include, and ignores all other
// keywords and any file that cannot be read.
func (s *Source) Aliases() []string {
	var aliases []string
	for _, file := range s.files() {
		base := filepath.Dir(file)
		if file == s.file {
			base = filepath.Dir(s.userFile())
		}
		aliases = append(aliases, s.aliasesIn(file, base, nil)...)
	}
	slices.Sort(aliases)
	return slices.Compact(aliases)
}

func (s *Source) aliasesIn(file, base string, parents []string) (aliases []string) {
	if len(parents) > maxIncludeDepth || slices.Contains(parents, file) {
		return nil
	}
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		keyword, words := splitLine(line)
		for _, word := range words {
			if keyword == "host" && !strings.ContainsAny(word, "!@") && (Name{Host: word}).Check() == nil {
				aliases = append(aliases, word)
			}
			if keyword != "include" {
				continue
			}
			if word = s.tilde(word); !filepath.IsAbs(word) {
				word = filepath.Join(base, word)
			}
			matches, _ := filepath.Glob(word)
			for _, match := range matches {
				aliases = append(aliases, s.aliasesIn(match, base, append(parents, file))...)
			}
		}
	}
	return aliases
}

func splitLine(line string) (keyword string, words []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 {
		return "", nil
	}
	words, _ = shlex.Split(strings.TrimLeft(line[end:], " \t="), true)
	if comment := slices.IndexFunc(words, func(w string) bool { return strings.HasPrefix(w, "#") }); comment >= 0 {
		words = words[:comment]
	}
	return strings.ToLower(line[:end]), words
}
