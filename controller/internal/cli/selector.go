package cli

import (
	"orca-ctl.invalid/orca-ctl/wire"
)

const selectorHelp = "a `selector`: path:DIR, id:ID, branch:NAME or name:NAME (default: the current folder)"

func showWorkspaces(out *console, result any, all ...wire.Workspace) error {
	return out.show(result, func() {
		var rows [][]cell
		for _, w := range all {
			kind := string(w.Kind)
			if w.State != "" {
				kind += " (" + string(w.State) + ")"
			}
			rows = append(rows, cells(w.DisplayName, kind, w.Branch, w.Path))
		}
		out.table([]string{"NAME", "KIND", "BRANCH", "PATH"}, rows)
	})
}
