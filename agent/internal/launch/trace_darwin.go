package launch

import "time"

// askAtExec needs Linux: macOS lets nothing trace its own shells.
func (shell) askAtExec(time.Time) (answer, error) { return answer{}, errNoReport }
