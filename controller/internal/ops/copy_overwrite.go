package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// copySurveyTimeout bounds the wait for the sessions of the host that is copied to.
const copySurveyTimeout = 10 * time.Second

// confirmOverwrite asks before a copy lands on existing, a path on host, if that holds the
// work of live sessions. copies reports whether the copy has something at a path below its top.
func (j *copyJob) confirmOverwrite(ctx context.Context, host, existing string, copies func(below string) bool) error {
	if !j.surveyed {
		var err error
		if j.live, err = j.liveSessions(ctx, host); err != nil {
			return err
		}
		j.surveyed = true
	}
	var names []string
	// A session is asked about once.
	j.live = slices.DeleteFunc(j.live, func(session wire.Session) bool {
		hit := overwrites(existing, copies, session)
		if hit {
			names = append(names, session.Name)
		}
		return hit
	})
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	warning := plain.Line(fmt.Sprintf("%s on %s holds the work of live sessions (%s); the copy overwrites their files, and can set their branches back",
		existing, host, strings.Join(names, ", ")))
	if j.Confirm == nil || !j.Confirm(warning) {
		return wire.Errorf(wire.CodeSessionLive, "%s was left as it is; copy to another place, or stop its sessions first", existing)
	}
	return nil
}

func (j *copyJob) liveSessions(ctx context.Context, host string) ([]wire.Session, error) {
	if host == hosts.Local {
		// A download must not add `local` to the known hosts.
		known, err := j.client.Hosts(ctx)
		if err != nil || !slices.ContainsFunc(known, func(h api.Host) bool { return h.Name == host }) {
			return nil, err
		}
	}
	found, err := j.client.Survey(ctx, []string{host}, copySurveyTimeout, nil)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return slices.DeleteFunc(found[0].Sessions, func(s wire.Session) bool { return s.Verdict == wire.Exited }), nil
}

// overwrites reports whether a copy onto existing lands on a session's folder, its
// workspace or its repository as a whole, or inside the repository's .git.
func overwrites(existing string, copies func(below string) bool, session wire.Session) bool {
	folders := []string{session.Cwd}
	if w := session.Workspace; w != nil {
		if _, inside := pathBelow(w.Repo+"/.git", existing); inside {
			return true
		}
		folders = append(folders, w.Path, w.Repo)
	}
	return slices.ContainsFunc(folders, func(folder string) bool {
		below, inside := pathBelow(existing, folder)
		return inside && copies(below)
	})
}

// pathBelow returns path relative to top, if it is top or lies below it. Both are clean paths of a host, which may run
// Windows.
func pathBelow(top, path string) (string, bool) {
	if !strings.HasPrefix(top, "/") {
		top, path = strings.ReplaceAll(top, `\`, "/"), strings.ReplaceAll(path, `\`, "/")
	}
	if top == path {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(top, "/")+"/")
}
