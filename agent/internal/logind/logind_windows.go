package logind

import (
	"fmt"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// Escape has nothing to do: each holder leaves the login's job object by itself.
func Escape([]string) {}

// Warning says that what this process starts may die with its job object, and what to do. It is empty if that is not so.
func Warning() string {
	if tie := spawn.CheckDetach(); tie != nil {
		return fmt.Sprintf("sessions here may be killed when the connection ends, because %v; connect through Windows' own OpenSSH server, or allow this user Win32_Process.Create", tie)
	}
	return ""
}

// Caution is empty: Windows has no user's service manager.
func Caution() string { return "" }
