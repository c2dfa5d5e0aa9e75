package limits

import "orca-ctl.invalid/orca-ctl/wire"

// KeepOwnerAccess has nothing to do without a umask.
func KeepOwnerAccess() {}

// Inherited is nil.
func Inherited() *wire.ProcessLimits { return nil }
