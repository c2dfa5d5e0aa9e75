// Package paired reaches a machine that runs `orca-ctl serve`, directly or through a relay, and only if it proves the key that was paired.
package paired
