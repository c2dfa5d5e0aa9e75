package manage

import (
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hostProviders is a host's answer for one folder.
type hostProviders struct {
	answered bool
	all      []wire.ProviderInfo
}

// site is where the session would start. A folder can bring providers of its own, as with direnv.
func (f *form) site() ops.Site { return f.actions.Client.Site(f.host.chosen, f.folder.value()) }

// askProviders asks the host which providers it has, once for each folder.
func (f *form) askProviders() {
	l, site := f.actions.Loop, f.site()
	key := [2]string{site.Host, site.Folder}
	if f.providers = f.asked[key]; f.providers == nil {
		answer := &hostProviders{all: site.AssumedProviders()}
		f.providers, f.asked[key] = answer, answer
		l.Start(func() loop.Outcome {
			all, err := site.Providers(l.Context())
			return func() {
				// After a failure the assumed ones stay, and the start reports what is wrong.
				if answer.answered = true; err == nil {
					answer.all = all
				}
				f.listProviders()
			}
		})
	}
	f.listProviders()
}

// listProviders offers those that the host has. One that it lacks stays chosen only if the form
// was given it, a start is under way, or a prompt would be dropped for want of any other.
func (f *form) listProviders() {
	r := &f.provider
	r.options, r.pending = nil, !f.providers.answered
	for _, p := range f.providers.all {
		if !p.Missing {
			r.options = append(r.options, p.Name)
		}
	}
	r.options = append(r.options, wire.ProviderTerminal)
	switch {
	case slices.Contains(r.options, r.chosen):
	case r.pending, f.quick.chosen != "", f.Like != nil, f.starting, f.attempt.Unknown, !f.prompt.text.Empty() && len(r.options) == 1:
		r.options = with(r.options, r.chosen)
	default:
		f.choose(r, r.options[0])
	}
	if rows := f.rows(); !slices.Contains(rows, f.at) {
		f.at = rows[0]
	}
}

// hasNoAgent reports whether the host has looked for every provider in vain.
func (f *form) hasNoAgent() bool {
	return !slices.ContainsFunc(f.providers.all, func(p wire.ProviderInfo) bool { return !p.Missing })
}
