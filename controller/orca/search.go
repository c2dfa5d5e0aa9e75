package orca

import (
	"context"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Search finds lines in the sessions of the named hosts, or of all known ones, and gives each to found as
// it comes. An error from found ends the search, and is returned. Otherwise missed says, a line
// each, which hosts and sessions could not be searched whole.
func (c *Client) Search(ctx context.Context, search wire.Search, found func(wire.Match) error, hosts ...string) (missed []string, err error) {
	searched, err := c.ops.Search(ctx, ops.Search{Search: search, Hosts: hosts, Timeout: ops.SearchTimeout, Found: func(matches []wire.Match) error {
		for _, match := range matches {
			if err := found(match); err != nil {
				return err
			}
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	return searched.Missed(), nil
}
