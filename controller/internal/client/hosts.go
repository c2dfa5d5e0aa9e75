package client

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Hosts returns all known hosts and their sessions as last seen. It dials nothing.
func (c *Client) Hosts(ctx context.Context) ([]api.Host, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x, err := c.request(ctx, api.Request{Op: api.OpHosts})
	if err != nil {
		return nil, err
	}
	// Decode in parallel: with many hosts, decoding is most of the delay before the first screen.
	var decoding errgroup.Group
	var parts []*api.View
	for {
		frame, err := x.Read()
		if err != nil {
			return nil, streamError(ctx, err)
		}
		if frame.Type != api.TypeView {
			decoding.Go(func() error { return frame.Decode(wire.TypeReply, new(wire.Reply)) })
			break
		}
		part := new(api.View)
		parts = append(parts, part)
		decoding.Go(func() error { return c.decode(frame, api.TypeView, part) })
	}
	err = decoding.Wait()
	var all []api.Host
	for _, part := range parts {
		all = append(all, part.Hosts...)
	}
	return all, err
}

// AddHosts makes names known: all of them, or none.
func (c *Client) AddHosts(ctx context.Context, added ...api.Named) error {
	return c.ask(ctx, api.Request{Op: api.OpAddHosts, Added: added}, wire.TypeReply, new(wire.Reply))
}

// DropHost forgets a host. Its sessions go on.
func (c *Client) DropHost(ctx context.Context, name string) error {
	return c.ask(ctx, api.Request{Op: api.OpDropHost, Target: api.Target{Host: name}}, wire.TypeReply, new(wire.Reply))
}

// Focus asks every open panel to show a session.
func (c *Client) Focus(ctx context.Context, session wire.Session) error {
	return c.ask(ctx, api.Request{Op: api.OpFocus, Target: api.Of(session)}, wire.TypeReply, new(wire.Reply))
}

// Several reports whether a word stands for any number of hosts.
func (c *Client) Several(word string) bool { return c.Config.Several(word) }

// Expand returns the hosts that words stand for, each once. A pattern is matched
// against the known hosts and the aliases of the SSH config. Neither a pattern
// nor @all means this machine.
func (c *Client) Expand(ctx context.Context, words ...string) ([]string, error) {
	if !slices.ContainsFunc(words, c.Several) {
		return unique(words), nil
	}
	known, err := c.Hosts(ctx)
	if err != nil {
		return nil, err
	}
	e := expander{client: c, known: known, entered: map[string]bool{}}
	for _, word := range words {
		if err := e.add(word); err != nil {
			return nil, err
		}
	}
	if len(e.names) == 0 {
		return nil, wire.Errorf(wire.CodeUsage, "%q names no host", strings.Join(words, " "))
	}
	return unique(e.names), nil
}

type expander struct {
	client *Client
	known  []api.Host
	// entered holds the groups being expanded, so that one may name another, or a host of its own name.
	entered map[string]bool
	names   []string
}

func (e *expander) add(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		group, isGroup := strings.CutPrefix(strings.TrimSpace(word), "@")
		switch word = strings.TrimSpace(word); {
		case word == "":
		case isGroup || e.client.Config.Group(word) != nil && !e.entered[strings.ToLower(word)]:
			if err := e.addGroup(strings.ToLower(group)); err != nil {
				return err
			}
		case strings.ContainsAny(word, "*?"):
			if !e.addMatches(word) {
				return wire.Errorf(wire.CodeHostUnknown, "no known host or SSH alias matches %q; `orca-ctl host ls` lists the known ones", word)
			}
		default:
			e.names = append(e.names, word)
		}
	}
	return nil
}

func (e *expander) addGroup(group string) error {
	if e.entered[group] {
		return nil
	}
	e.entered[group] = true
	defer delete(e.entered, group)
	members := slices.Clone(e.client.Config.Group(group))
	for _, host := range e.known {
		if group == "all" && host.Name != hosts.Local || slices.ContainsFunc(host.Groups, func(g string) bool { return strings.EqualFold(g, group) }) {
			members = append(members, host.Name)
		}
	}
	if len(members) == 0 {
		return wire.Errorf(wire.CodeHostUnknown, "there is no group %q; define it under [groups] in config.toml, or with `orca-ctl host add --group`", group)
	}
	return e.add(strings.Join(members, ","))
}

func (e *expander) addMatches(pattern string) (matched bool) {
	candidates := hosts.Configured(e.client.Origin)
	for _, host := range e.known {
		candidates = append(candidates, host.Name)
	}
	slices.Sort(candidates)
	for _, name := range candidates {
		if fits, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)); fits && name != hosts.Local {
			e.names, matched = append(e.names, name), true
		}
	}
	return matched
}

func unique(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		defer func() { seen[name] = true }()
		return seen[name]
	})
}
