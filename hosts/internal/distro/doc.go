// Package distro reaches a WSL distro through wsl.exe, run on this machine or on a Windows SSH host.
package distro
