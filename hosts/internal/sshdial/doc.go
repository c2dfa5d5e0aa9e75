// Package sshdial logs in to an SSH host, with the library or through the system ssh, as the user's SSH config says.
// Host keys are always checked. Unlocked keys and passwords stay in this process's memory.
package sshdial
