package pipe

import "time"

const (
	// exitGrace is how long a ProxyCommand may take to exit once it has closed its output.
	exitGrace = time.Second
	// stderrGrace is how long after a program's exit its errors are still read. They decide what is retried, and a busy machine lags.
	stderrGrace = 3 * time.Second
	// uploadWindow is the number of pieces in flight.
	uploadWindow = 48
	// maxTail is how much of a program's last output is kept to explain a failure.
	maxTail = 4 << 10
)
