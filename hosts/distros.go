package hosts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/hosts/internal/distro"
	"orca-ctl.invalid/orca-ctl/hosts/internal/remote"
	"orca-ctl.invalid/orca-ctl/hosts/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// WSL starts the name of a distro: wsl:[DISTRO][+USER][@HOST].
const WSL = wsl.Prefix

// Wakes reports whether connecting starts the host, unless [Dialog.Unasked] is set.
func (h *Host) Wakes() bool {
	_, is := h.kind.(distro.Host)
	return is
}

func (h *Host) resolveWSL(ctx context.Context, origin Origin, settings Settings) (kind, error) {
	name, err := wsl.ParseName(h.name)
	if err != nil {
		return nil, wire.Errorf(wire.CodeHostUnknown, "%q cannot be a host: %v; use wsl:DISTRO, wsl:DISTRO+USER or wsl:DISTRO@HOST", plain.Head(h.name, 100), err)
	}
	if dir := h.deployer.StateDir; strings.Contains(dir, `\`) || strings.Index(dir, ":") == 1 {
		return nil, wire.Errorf(wire.CodeBadConfig, "the state folder of %s is a Windows path; name one on the distro's own disk", h.name)
	}
	origin.Dir = "" // Windows locks a folder while a wsl.exe runs in it, so do not use the user's.
	if name.Host != "" && name.Host != Local {
		err = h.resolveServer(ctx, cmp.Or(settings.Via, name.Host), origin, settings)
	}
	return distro.New(h.name, name, remote.Route{Shell: origin.shell(), Server: h.server}, h.deployer), err
}

// Distro is a WSL distro that can be a host.
type Distro struct {
	// Host is its name as a host.
	Host    string `json:"host"`
	Default bool   `json:"default"`
}

// Distros lists the distros on the machine that a WSL name refers to. Each is named like name, with its own distro
// part. It starts none.
func Distros(ctx context.Context, name string, origin Origin, settings Settings, d Dialog) ([]Distro, error) {
	listed, parsed, err := listDistros(ctx, name, origin, settings, d)
	all := []Distro{}
	for _, distro := range listed {
		parsed.Distro = distro.Name
		all = append(all, Distro{Host: parsed.String(), Default: distro.Default})
	}
	return all, err
}

// NamesDefault reports whether a name leaves its distro to WSL's default. Only the result of [Default] can be connected to.
func NamesDefault(name string) bool {
	parsed, err := wsl.ParseName(name)
	return strings.HasPrefix(name, WSL) && err == nil && parsed.Distro == ""
}

// WindowsOf returns the part of a WSL name after its @. For any other name it is empty.
func WindowsOf(name string) string {
	if parsed, _ := wsl.ParseName(name); strings.HasPrefix(name, WSL) {
		return parsed.Host
	}
	return ""
}

// Default returns a WSL name with the current default distro filled in.
func Default(ctx context.Context, name string, origin Origin, settings Settings, d Dialog) (string, error) {
	all, parsed, err := listDistros(ctx, name, origin, settings, d)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(all, func(distro wsl.Distro) bool { return distro.Default })
	if at < 0 {
		return "", distro.NoSuchDistro(parsed, all)
	}
	parsed.Distro = all[at].Name
	return parsed.String(), nil
}

func listDistros(ctx context.Context, name string, origin Origin, settings Settings, d Dialog) (all []wsl.Distro, _ wsl.Name, _ error) {
	h, err := Resolve(ctx, name, origin, settings)
	if err != nil {
		return nil, wsl.Name{}, err
	}
	k, ok := h.kind.(distro.Host)
	if !ok {
		return nil, wsl.Name{}, wire.Errorf(wire.CodeUsage, "%s is no WSL host", name)
	}
	a := d.begin(ctx)
	defer a.End()
	if all, err = k.List(a); err != nil {
		err = fmt.Errorf("list the distros: %w", a.Explain(err))
	}
	return all, k.Name, err
}
