// Package deploy starts a gateway on a host, first installing the agent if it is missing.
// An upload that is cut or damaged installs nothing.
package deploy
