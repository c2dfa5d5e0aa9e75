// Package wsl reads the names of WSL hosts, makes every wsl.exe command line,
// and reads what wsl.exe itself prints. It runs nothing.
package wsl

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Prefix starts the name of every WSL host.
const Prefix = "wsl:"

// maxWord is the longest name that WSL gives a distro.
const maxWord = 255

// Name is wsl:[DISTRO][+USER][@HOST]. An empty part means the default distro, its default user, or this machine.
type Name struct{ Distro, User, Host string }

// ParseName reads a name that starts with Prefix. Host is left for SSH to judge.
func ParseName(text string) (name Name, err error) {
	rest, host, remote := strings.Cut(strings.TrimPrefix(text, Prefix), "@")
	distro, user, named := strings.Cut(rest, "+")
	switch {
	case remote && host == "":
		err = errors.New("there is no host after the @")
	case named && user == "":
		err = errors.New("there is no user after the +")
	case !isPlain(distro) || !isPlain(user):
		err = errors.New("a distro or user is named with letters, digits, dots, dashes and underscores, and starts with no dash")
	}
	return Name{distro, user, host}, err
}

// isPlain reports whether wsl.exe takes word unchanged. It splits its options at blanks, and does not remove quotes.
func isPlain(word string) bool {
	return utf8.RuneCountInString(word) <= maxWord && !strings.HasPrefix(word, "-") && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-", r)
	})
}

func (n Name) String() string {
	text := Prefix + n.Distro
	if n.User != "" {
		text += "+" + n.User
	}
	if n.Host != "" {
		text += "@" + n.Host
	}
	return text
}

// Folded is equal for two names of one distro and user on a machine.
func (n Name) Folded() string {
	return Name{Distro: strings.ToLower(strings.ToUpper(n.Distro)), User: n.User}.String()
}

// ForUsers reports whether a distro is one to work in. Docker Desktop's are its own, and it replaces them at will.
func ForUsers(distro string) bool {
	return !strings.HasPrefix(strings.ToLower(distro), "docker-desktop")
}
