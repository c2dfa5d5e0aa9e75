package deploy

import "time"

const (
	// compileTimeout allows for an empty Go cache and for fetching modules.
	compileTimeout = 10 * time.Minute
	// installTimeout also covers the end of an upload that is still in buffers on a slow link.
	installTimeout = 3 * time.Minute
)
