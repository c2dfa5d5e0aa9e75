// Package environ reads and edits an environment that is not this process's own.
package environ

import (
	"runtime"
	"slices"
	"strings"
)

// same compares names. Windows ignores case, and spells PATH as Path.
func same(a, b string) bool { return a == b || runtime.GOOS == "windows" && strings.EqualFold(a, b) }

// Get returns a variable's last value in env, or "".
func Get(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if key, value, ok := strings.Cut(pair, "="); ok && same(key, name) {
			return value
		}
	}
	return ""
}

// Set returns a copy of env with the NAME=VALUE pairs in place of any of the same names.
func Set(env []string, pairs ...string) []string {
	for _, pair := range pairs {
		env = append(Unset(env, Name(pair)), pair)
	}
	return env
}

// Unset returns a copy of env without the named variables.
func Unset(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return same(Name(pair), name) })
	})
}

// Name is the part of a NAME=VALUE pair before the equals sign.
func Name(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// Missing returns those of the names that env does not set.
func Missing(env, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(env, func(pair string) bool { return same(Name(pair), name) })
	})
}

// Home returns the user's home folder, or "".
func Home(env []string) string {
	if runtime.GOOS == "windows" {
		return Get(env, "USERPROFILE")
	}
	return Get(env, "HOME")
}
