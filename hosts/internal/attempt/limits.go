package attempt

import "time"

const (
	// ConnectTimeout bounds reaching a host and its key exchange, unless ConnectTimeout is set.
	// It is short enough for the next try to find a returned network within 15 seconds.
	ConnectTimeout = 12 * time.Second
	// LoginTimeout bounds each login method. A server may be waiting for a push to the user's phone.
	LoginTimeout = 60 * time.Second
	// StartTimeout bounds the login shell's start-up files and the gateway's start.
	StartTimeout = 30 * time.Second
	// StallTimeout bounds each piece of an upload instead of the whole, so that a slow link does not fail it.
	StallTimeout = 30 * time.Second
	// KeepaliveTimeout is how long a jump host or relay may take to prove that it is alive.
	KeepaliveTimeout = 5 * time.Second
	// UploadPiece is the largest write that every SFTP server takes.
	UploadPiece = 32 << 10
	// MaxStartupOutput bounds what start-up files may print before the gateway's marker.
	MaxStartupOutput = 4 << 20
	// MaxQuoted is how much of that goes into a message.
	MaxQuoted = 600
)
