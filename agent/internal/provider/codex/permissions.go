package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// level orders Codex's sandboxes from the narrowest to the widest.
type level int

const (
	readOnly level = iota
	workspaceWrite
	fullAccess
)

// sandboxes gives each level's three spellings.
var sandboxes = [...]struct{ mode, policy, profile string }{
	readOnly:       {"read-only", "readOnly", ":read-only"},
	workspaceWrite: {"workspace-write", "workspaceWrite", ":workspace"},
	fullAccess:     {"danger-full-access", "dangerFullAccess", ":danger-full-access"},
}

// approval is an approval policy as JSON: one of these words, or a granular policy's object.
type approval string

const (
	untrusted approval = `"untrusted"`
	onRequest approval = `"on-request"`
	never     approval = `"never"`
)

// modes gives what each mode means where the user has set nothing. Under
// on-request a write that the sandbox forbids fails instead of asking, so the
// ask mode needs untrusted.
var modes = map[wire.Permissions]struct {
	approval approval
	level    level
}{
	wire.PermitAsk:   {untrusted, workspaceWrite},
	wire.PermitEdits: {onRequest, workspaceWrite},
	wire.PermitPlan:  {onRequest, readOnly},
	wire.PermitFull:  {never, fullAccess},
}

// readOnlyProfile names the user's permission profile without its write grants.
const readOnlyProfile = "orca-read-only"

// limits are the user's own settings. A mode replaces Codex's defaults, and may only tighten these.
type limits struct {
	config
	required requirements
	// distrusted says that the user has marked the folder as untrusted.
	distrusted bool
}

// grant is what a thread may do.
type grant struct {
	approval approval
	// mode and sandbox spell one sandbox in two ways. Either they or profile are set, or none, to leave it to Codex.
	mode, profile string
	sandbox       *policy
	reviewer      string
	// stricter says that the user's settings allow less than the mode would.
	stricter bool
}

func (c config) hasOwnProfile() bool { return c.Profile != "" && !strings.HasPrefix(c.Profile, ":") }

// ceiling is the widest sandbox that the user allows, and whether they have named one.
func (l limits) ceiling() (widest level, named bool) {
	for i, sandbox := range sandboxes {
		if l.Sandbox == sandbox.mode || l.Profile == sandbox.profile {
			return level(i), true
		}
	}
	if l.Profile != "" || l.Workspace != nil || l.distrusted {
		return workspaceWrite, l.Profile != ""
	}
	return fullAccess, false
}

func (l limits) ownApproval() approval {
	if len(l.Approval) == 0 && l.distrusted {
		return untrusted
	}
	return approval(l.Approval)
}

// sealed reports whether Codex alone would let nothing out of its sandbox, even with approval.
func (l limits) sealed() bool {
	var own struct {
		Granular *struct {
			Escalate bool `json:"sandbox_approval"`
		}
	}
	relay.Decode(l.Approval, &own)
	widest, named := l.ceiling()
	return (widest < fullAccess || !named) && (l.ownApproval() == never || own.Granular != nil && !own.Granular.Escalate)
}

// grant returns the stricter of a mode and the user's settings. Without a mode it gives those settings.
func (l limits) grant(permissions wire.Permissions) grant {
	widest, named := l.ceiling()
	mode, ok := modes[permissions]
	if !ok {
		g := grant{approval: approval(l.Approval)}
		if named {
			l.confine(&g, widest)
		}
		return g
	}
	g := grant{approval: mode.approval, reviewer: cmp.Or(l.Reviewer, "user")}
	chosen := min(mode.level, widest)
	switch own := l.ownApproval(); {
	case permissions == wire.PermitAsk || own == "":
	case own == untrusted, strings.HasPrefix(string(own), "{"), l.sealed(), chosen == fullAccess:
		g.approval = own
	}
	g.stricter = chosen < mode.level || g.approval != mode.approval
	if !allows(l.required.AllowedApprovalPolicies, g.approval) {
		// In a read-only sandbox every write needs approval.
		if g.approval == untrusted {
			chosen = readOnly
		}
		g.approval, g.stricter = onRequest, true
	}
	for chosen > readOnly && !l.hasOwnProfile() && !allows(l.required.AllowedSandboxModes, approval(inline(sandboxes[chosen].mode))) {
		chosen, g.stricter = chosen-1, true
	}
	if (permissions == wire.PermitAsk || permissions == wire.PermitPlan) && allows(l.required.AllowedApprovalsReviewers, `"user"`) {
		g.reviewer = "user"
	}
	l.confine(&g, chosen)
	return g
}

// allows reports whether an administrator's list, if there is one, has a value. A granular policy is left to Codex.
func allows(list []json.RawMessage, value approval) bool {
	return list == nil || strings.HasPrefix(string(value), "{") ||
		slices.ContainsFunc(list, func(listed json.RawMessage) bool { return approval(listed) == value })
}

// confine spells a sandbox as the user's config does. Naming one in the older
// way would drop a permission profile's rules.
func (l limits) confine(g *grant, chosen level) {
	_, derived := l.Profiles[readOnlyProfile]
	switch {
	case l.hasOwnProfile() && chosen > readOnly:
		g.profile = l.Profile
	case l.hasOwnProfile() && derived && l.required.AllowedPermissionProfiles == nil:
		g.profile = readOnlyProfile
	case l.Profile != "":
		g.profile = sandboxes[chosen].profile
	default:
		g.mode, g.sandbox = sandboxes[chosen].mode, &policy{Type: sandboxes[chosen].policy}
		if w := l.Workspace; w != nil && chosen == workspaceWrite {
			g.sandbox = &policy{g.sandbox.Type, w.Roots, w.Network, w.NoTmpdir, w.NoSlashTmp}
		}
	}
}

func (g grant) String() string {
	return "sandbox " + g.mode + g.profile + ", approvals " + strings.Trim(string(g.approval), `"`)
}

// withoutWrites defines readOnlyProfile, if the config has the whole of the user's profile.
// Codex's own read-only profile would let the model read what that one leaves out.
func (c config) withoutWrites() (definition table, ok bool) {
	var chain []table
	for id := c.Profile; id != "" && id != sandboxes[readOnly].profile; id = c.Profiles[id].Extends {
		if id == sandboxes[workspaceWrite].profile {
			chain = append(chain, table{":workspace_roots": table{".": "write"}, ":tmpdir": "write", ":slash_tmp": "write"})
			break
		}
		profile, defined := c.Profiles[id]
		if !defined || len(chain) > len(c.Profiles) {
			return nil, false
		}
		chain = append(chain, profile.Filesystem)
	}
	rules := table{}
	for _, filesystem := range slices.Backward(chain) {
		rules.merge(filesystem)
	}
	return table{"extends": c.Profile, "filesystem": writesAsReads(rules), "network": table{"enabled": false}}, c.hasOwnProfile()
}

func writesAsReads(rules table) table {
	reads := table{}
	for path, access := range rules {
		if below, ok := asTable(access); ok {
			if below = writesAsReads(below); len(below) > 0 {
				reads[path] = below
			}
		} else if access == "write" {
			reads[path] = "read"
		}
	}
	return reads
}
