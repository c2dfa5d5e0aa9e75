package sshconfig

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Config is the resolved configuration of one destination.
type Config struct {
	Name Name
	// Jump is the host that this one is reached through, or nil.
	Jump *Config

	source  *Source
	options map[string][]string // by lower-case keyword, as `ssh -G` prints them
}

// Get is the keyword's value. It is empty when unset or "none".
func (c *Config) Get(keyword string) string {
	if values := c.options[keyword]; len(values) > 0 && !strings.EqualFold(values[0], "none") {
		return values[0]
	}
	return ""
}

// All is every value of a keyword that may be repeated.
func (c *Config) All(keyword string) []string { return c.options[keyword] }

// List splits a comma-separated value.
func (c *Config) List(keyword string) []string {
	return strings.FieldsFunc(c.Get(keyword), func(r rune) bool { return r == ',' })
}

// On reports whether the keyword is set to anything but a form of no.
func (c *Config) On(keyword string) bool {
	return !slices.Contains([]string{"", "no", "false", "off"}, strings.ToLower(c.Get(keyword)))
}

// Int is the keyword's number, or zero.
func (c *Config) Int(keyword string) int {
	n, _ := strconv.Atoi(c.Get(keyword))
	return n
}

// Address is the host and port to dial.
func (c *Config) Address() string { return net.JoinHostPort(c.Get("hostname"), c.Get("port")) }

// Login is USER@HOST:PORT.
func (c *Config) Login() string { return c.Get("user") + "@" + c.Address() }

// Route says how the address is reached. It is empty for a direct connection.
func (c *Config) Route() string {
	if c.Jump != nil {
		return "jump " + c.Jump.Login() + "\n" + c.Jump.Route()
	}
	if command := c.ProxyCommand(); command != "" {
		return "command " + command
	}
	return ""
}

// ProxyCommand has its tokens expanded.
func (c *Config) ProxyCommand() string { return c.expand(c.Get("proxycommand")) }

// Paths are the expanded values of a keyword that names one file each time it is given.
func (c *Config) Paths(keyword string) []string {
	var paths []string
	for _, value := range c.options[keyword] {
		if !strings.EqualFold(value, "none") {
			paths = append(paths, c.path(value))
		}
	}
	return paths
}

// KnownHosts are the files of UserKnownHostsFile or GlobalKnownHostsFile.
func (c *Config) KnownHosts(keyword string) []string {
	// `ssh -G` drops the quotes, so a word that does not look like the start of a path continues the previous one.
	var paths []string
	for word := range strings.FieldsSeq(c.Get(keyword)) {
		if last := len(paths) - 1; last >= 0 && startsPath(paths[last]) && !startsPath(word) {
			paths[last] += " " + word
		} else {
			paths = append(paths, word)
		}
	}
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, c.source.account.HomeDir+"/.ssh/"); ok {
			path = "~/.ssh/" + rest // ssh has already expanded ~, to the account's home.
		}
		paths[i] = c.path(path)
	}
	return paths
}

// AgentSocket is where the ssh-agent listens, or empty.
func (c *Config) AgentSocket() string {
	value := c.Get("identityagent")
	switch {
	case len(c.All("identityagent")) == 0, value == "SSH_AUTH_SOCK":
		return cmp.Or(c.source.Shell.Getenv("SSH_AUTH_SOCK"), defaultAgent)
	case value == "":
		return ""
	}
	return c.socket(value)
}

// ForwardedAgent is the socket of the ssh-agent that the host may use, or empty.
func (c *Config) ForwardedAgent() string {
	switch value := c.Get("forwardagent"); {
	case !c.On("forwardagent"):
		return ""
	case strings.EqualFold(value, "yes"), strings.EqualFold(value, "true"):
		return c.AgentSocket()
	default:
		return c.socket(value)
	}
}

// socket reads a path, or the name of a variable that holds one.
func (c *Config) socket(value string) string {
	if value[0] == '$' && !strings.HasPrefix(value, "${") {
		return c.source.Shell.Getenv(value[1:])
	}
	return c.path(value)
}

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]+\}`) })

func (c *Config) path(value string) string {
	value = variable().ReplaceAllStringFunc(c.expand(value), func(ref string) string {
		return c.source.Shell.Getenv(ref[2 : len(ref)-1])
	})
	return c.source.Shell.Abs(nativePath(c.source.Shell, c.source.tilde(value)))
}

// expand replaces the tokens of ssh_config(5).
func (c *Config) expand(value string) string {
	if !strings.Contains(value, "%") {
		return value
	}
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	host, port, user, jump := c.Get("hostname"), c.Get("port"), c.Get("user"), c.Get("proxyjump")
	keyAlias := c.Get("hostkeyalias")
	if keyAlias == "" {
		keyAlias = c.Name.Host
	}
	sum := sha1.Sum([]byte(local + host + port + user + jump))
	return strings.NewReplacer(
		"%%", "%", "%C", hex.EncodeToString(sum[:]), "%d", c.source.home, "%h", host,
		"%i", c.source.account.Uid, "%j", jump, "%k", keyAlias, "%L", short, "%l", local,
		"%n", c.Name.Host, "%p", port, "%r", user, "%u", c.source.account.Username,
	).Replace(value)
}
