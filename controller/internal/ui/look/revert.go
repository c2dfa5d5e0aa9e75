package look

import (
	"fmt"

	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// RevertHunkQuestion asks whether to revert the hunk with this index, which it calls by the name given.
func RevertHunkQuestion(f *patch.File, hunk int, name string) string {
	added, removed := 0, 0
	for _, line := range f.Hunks[hunk].Lines {
		switch line.Kind {
		case patch.Added:
			added++
		case patch.Removed:
			removed++
		}
	}
	return fmt.Sprintf("Revert %s (+%d -%d) of %s?", name, added, removed, patch.Visible(f.Path))
}

// RevertFileQuestion asks whether to revert a whole file, and says what that does to it.
func RevertFileQuestion(f *patch.File) string {
	switch name := patch.Visible(f.Path); {
	case f.Status == "added":
		return "Delete the new file " + name + "?"
	case f.Status == "deleted":
		return "Bring back " + name + "?"
	case f.Status == "renamed":
		return "Revert " + name + ", and name it " + patch.Visible(f.From) + " again?"
	case len(f.Hunks) > 1:
		return "Revert all " + plain.Count(len(f.Hunks), "hunk") + " of " + name + "?"
	default:
		return "Revert " + name + "?"
	}
}
