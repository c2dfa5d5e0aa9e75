package sshdial

import "time"

const (
	// approvalTimeout bounds a login method once the server has sent a banner, which may ask a person to visit an address.
	approvalTimeout = 30 * time.Minute
	// touchTimeout bounds a signature, which may wait for a touch or a click that we cannot see.
	touchTimeout = 2 * time.Minute
	// sshAgentTimeout bounds listing an ssh-agent's keys. After it, the key files are tried.
	sshAgentTimeout = 5 * time.Second
	// sftpTimeout bounds opening SFTP. After it, the upload goes through the shell.
	sftpTimeout = 5 * time.Second
	// keepaliveInterval is the interval between keepalives while connecting.
	keepaliveInterval = 5 * time.Second
	// jumpAliveTTL is how long a jump host counts as alive after it has answered, so that many hosts need only one
	// keepalive.
	jumpAliveTTL = time.Second
	// startupSlotTimeout is how long a dial counts against a server that has not been heard from.
	startupSlotTimeout = 2 * time.Second
	// maxStartups stays below the 10 logins in progress at which sshd starts to drop connections, to leave room for
	// others.
	maxStartups = 6
)
