package ops

import (
	"context"
	"slices"
	"sync"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// HasTickets reports whether a session's workspace has tickets.
func HasTickets(s *wire.Session) bool {
	return s != nil && s.Workspace != nil && s.Workspace.Tickets != ""
}

// KeepOrchestrators gives an Orchestrator to each workspace with tickets that has a live session, and to the one that
// holds the current folder. It acts on the host states that it receives, until ctx ends. Each workspace is handled
// once, so an Orchestrator that the user stops stays stopped.
func (c *Client) KeepOrchestrators(ctx context.Context, states <-chan []api.Host) {
	if !c.Config.Structured {
		return
	}
	k := &orchestrators{client: c, joined: permit.Read(c.Config.Paths.State), handled: map[ticketFolder]bool{}}
	defer k.starting.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case found := <-states:
			for folder, provider := range k.due(found) {
				k.starting.Go(func() { k.ensure(ctx, folder, provider) })
			}
		}
	}
}

// ticketFolder is a folder whose workspace may have tickets. On the local host, no path means the current folder.
type ticketFolder struct{ host, path string }

type orchestrators struct {
	client   *Client
	joined   permit.Hosts
	starting sync.WaitGroup

	mu      sync.Mutex
	handled map[ticketFolder]bool
}

// due returns the folders that need an Orchestrator now, each with the provider of a session there, and marks them as
// handled.
func (k *orchestrators) due(found []api.Host) map[ticketFolder]string {
	inUse := slices.DeleteFunc(api.Sessions(found), func(s api.Placed) bool {
		return !HasTickets(s.Session) || s.Verdict != wire.Live || s.On.Contact != api.Connected || k.joined.HostRefusal(s.On) != ""
	})
	for _, s := range inUse {
		if s.Role == wire.Orchestrator {
			k.claim(ticketFolder{s.On.Name, s.Workspace.Tickets})
		}
	}
	due := map[ticketFolder]string{}
	for _, s := range inUse {
		if folder := (ticketFolder{s.On.Name, s.Workspace.Tickets}); k.claim(folder) {
			due[folder] = s.Provider
		}
	}
	localIsUp := slices.ContainsFunc(found, func(h api.Host) bool { return h.Name == hosts.Local && h.Contact == api.Connected })
	if here := (ticketFolder{host: hosts.Local}); localIsUp && k.claim(here) {
		due[here] = ""
	}
	return due
}

// claim marks a folder as handled, and reports whether it was not before.
func (k *orchestrators) claim(folder ticketFolder) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	was := k.handled[folder]
	k.handled[folder] = true
	return !was
}

func (k *orchestrators) ensure(ctx context.Context, folder ticketFolder, provider string) {
	site := Site{client: k.client.Quiet(), Host: folder.host, Folder: folder.path}
	home, _, err := site.Tickets(ctx)
	if folder.path == "" {
		if folder.path = home.Path; err != nil || !k.claim(folder) {
			return
		}
	}
	if err == nil {
		provider, err = site.RoleProvider(ctx, provider)
	}
	if err == nil {
		_, err = site.orchestrator(ctx, home, provider, nil)
	}
	switch code := wire.CodeOf(err); {
	case code == wire.CodeHostUnreachable:
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.handled, folder)
	case err != nil && code != wire.CodeNoTickets && ctx.Err() == nil:
		k.client.warn("The Orchestrator of %s:%s did not start: %v", folder.host, folder.path, err)
	}
}
