package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// elsewhereTimeout is how long an error waits for other hosts to say whether they have what `local` lacks.
	elsewhereTimeout = 3 * time.Second
	// maxElsewhere is how many such places an error names.
	maxElsewhere = 3
)

// workspaceElsewhere adds to the error of a selector by branch or name the hosts on which it fits.
func (s Site) workspaceElsewhere(ctx context.Context, selector string, err error) error {
	if wire.CodeOf(err) != wire.CodeSelectorNotFound {
		return err
	}
	return s.elsewhere(ctx, err, func(_ context.Context, other Site, all []wire.Workspace) []string {
		if _, err := other.only(all, selector); wire.CodeOf(err) == wire.CodeSelectorNotFound {
			return nil
		}
		return []string{"--host " + plain.Quote(other.Host)}
	})
}

// ticketElsewhere adds to the error of a missing ticket the hosts and workspaces that have one with its id.
func (s Site) ticketElsewhere(ctx context.Context, id string, err error) error {
	if code := wire.CodeOf(err); code != wire.CodeTicketNotFound && code != wire.CodeNoTickets {
		return err
	}
	return s.elsewhere(ctx, err, func(ctx context.Context, other Site, all []wire.Workspace) (flags []string) {
		for _, workspace := range all {
			if workspace.Tickets != workspace.Path {
				continue
			}
			other.Folder = workspace.Path
			if _, _, err := other.Ticket(ctx, id); err == nil || wire.CodeOf(err) == wire.CodeBadTicket {
				flags = append(flags, "--host "+plain.Quote(other.Host)+" --cwd "+plain.Quote(workspace.Path))
			}
		}
		return flags
	})
}

// elsewhere helps a user who has left --host out. On `local`, it adds to err the
// flags that find gives for each other known host and its workspaces. It asks for no password.
func (s Site) elsewhere(ctx context.Context, err error, find func(context.Context, Site, []wire.Workspace) []string) error {
	if s.Host != hosts.Local {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, elsewhereTimeout)
	defer cancel()
	quiet := s.client.Quiet()
	known, _ := quiet.Hosts(ctx)
	found := make([][]string, len(known))
	var asking errgroup.Group
	asking.SetLimit(maxParallel)
	for i, host := range known {
		if host.Name == hosts.Local || host.Contact == api.Refused {
			continue
		}
		asking.Go(func() error {
			other := quiet.OnHost(host.Name)
			if all, err := other.Workspaces(ctx); err == nil {
				found[i] = find(ctx, other, all.Worktrees)
			}
			return nil
		})
	}
	_ = asking.Wait()
	flags := slices.Concat(found...)
	if len(flags) == 0 {
		return err
	}
	return fmt.Errorf("another host has it: use `%s`. On this machine, %w", strings.Join(flags[:min(len(flags), maxElsewhere)], "` or `"), err)
}
