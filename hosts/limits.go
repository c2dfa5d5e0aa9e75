package hosts

import "time"

const (
	// connectTimeout bounds reaching a host and its key exchange, unless ConnectTimeout is set.
	// It is short enough for the next try to find a returned network within 15 seconds.
	connectTimeout = 12 * time.Second
	// loginTimeout bounds each login method. A server may be waiting for a push to the user's phone.
	loginTimeout = 60 * time.Second
	// approvalTimeout bounds a login method once the server has sent a banner, which may ask a person to visit an address.
	approvalTimeout = 30 * time.Minute
	// touchTimeout bounds a signature, which may wait for a touch or a click that we cannot see.
	touchTimeout = 2 * time.Minute
	// sshAgentTimeout bounds listing an ssh-agent's keys. After it, the key files are tried.
	sshAgentTimeout = 5 * time.Second
	// startTimeout bounds the login shell's start-up files and the gateway's start.
	startTimeout = 30 * time.Second
	// compileTimeout allows for an empty Go cache and for fetching modules.
	compileTimeout = 10 * time.Minute
	// sftpTimeout bounds opening SFTP. After it, the upload goes through the shell.
	sftpTimeout = 5 * time.Second
	// stallTimeout bounds each piece of an upload, so that a slow link is no failure.
	stallTimeout = 30 * time.Second
	// installTimeout also covers the end of an upload that is still in buffers on a slow link.
	installTimeout = 3 * time.Minute
	// exitGrace is how long a ProxyCommand may take to exit once it has closed its output.
	exitGrace = time.Second
	// lastWordsGrace is how long after a program's exit its errors are still read. They decide what is retried, and a busy machine lags.
	lastWordsGrace = 3 * time.Second
	// jumpTimeout is how long a shared jump connection may take to prove that it is alive.
	jumpTimeout = 5 * time.Second
	// jumpTrust is how long that proof holds, so that many hosts need only one.
	jumpTrust = time.Second
	// startupPatience is how long a dial counts against a server that has not been heard from.
	startupPatience = 2 * time.Second

	// maxStartups leaves others some of the 10 logins in progress above which sshd drops connections.
	maxStartups = 6
	// uploadPiece is the largest write that every SFTP server takes.
	uploadPiece = 32 << 10
	// uploadWindow is the number of pieces in flight.
	uploadWindow = 48
	// maxNoise bounds what start-up files may print before the gateway's marker.
	maxNoise = 4 << 20
	// maxSaid is how much of a program's last output is kept to explain a failure.
	maxSaid = 4 << 10
	// maxQuoted is how much of that goes into a message.
	maxQuoted = 600
)
