package ops

import (
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Questions is a waiting request's questions.
type Questions struct {
	// Session and Request name it exactly, so that the answers cannot go to a later request.
	Session   api.Target
	Request   string
	Questions []wire.Question
}

// Questions returns the questions that a session waits on. The request may be empty while exactly one waits.
func (c *Client) Questions(ctx context.Context, target api.Target, request string) (*Questions, error) {
	session, err := c.Show(ctx, target)
	if err != nil {
		return nil, err
	}
	pending := slices.DeleteFunc(session.Pending, func(p wire.Pending) bool {
		return p.Kind != wire.RequestQuestion || request != "" && !strings.EqualFold(p.ID, request)
	})
	switch {
	case len(pending) == 0:
		return nil, wire.Errorf(wire.CodeRequestNotFound, "%s has no such question waiting; `orca-ctl ps` shows the requests that wait", session.Name)
	case len(pending) > 1:
		return nil, wire.Errorf(wire.CodeAmbiguous, "%s has %d requests with questions; name one with --request, as `orca-ctl ps` shows them", session.Name, len(pending))
	}
	asked, err := c.Request(ctx, api.Of(session), pending[0].ID, pending[0].Cursor)
	if err != nil {
		return nil, err
	}
	return &Questions{Session: api.Of(session), Request: pending[0].ID, Questions: asked.Questions}, nil
}
