package terminal

import "time"

const (
	// defaultHistory caps the output on disk unless the launch says otherwise.
	defaultHistory = 64 << 20
	// segmentsKept divides the cap, so that a trim drops an eighth of the history.
	segmentsKept = 8
	// maxSegments bounds the short files that many runs or a full disk leave.
	maxSegments = 256
	// recentOutput stays in memory, where viewers find it even if the disk is full.
	recentOutput = 256 << 10
	// diskBatch saves heavy output from costing a disk write for each read of the PTY.
	diskBatch = recentOutput
	// readSize is more than a PTY gives at once.
	readSize = 16 << 10
	// crashGap is skipped after a crash. It is more than a crash can lose, so that no offset is used twice.
	crashGap = 1 << 32
	// idleDelay is the pause in output after which the disk and the emulator catch up.
	idleDelay = 20 * time.Millisecond
	// lazyBacklog is a backlog so small that the emulator leaves it until the screen is read.
	lazyBacklog = 4 << 10

	// maxInput holds the largest prompt twice over.
	maxInput = 2 << 20
	// typedDelay lets one acknowledgement cover many keys, and keeps it out of the way of their echo.
	typedDelay = 100 * time.Millisecond
	// typedBatch is acknowledged at once, so that a paste flows.
	typedBatch = 16 << 10
	// maxInputCounters is how many viewers' input counts are kept for when they reconnect.
	maxInputCounters = 256

	// queryTimeout is how long a viewer has to pass a query to its terminal.
	queryTimeout = 2 * time.Second
	// maxQueries bounds those that wait for viewers. A palette takes 256.
	maxQueries = 1024

	// maxOutputFrame keeps one stream from holding up the link's others.
	maxOutputFrame = 64 << 10
	// A frame of floodFrame bytes or more is not key echo, so the next frame is delayed to batch output: by floodPause
	// for each floodFrame bytes, up to maxPause. Each hop costs more per frame than per byte.
	floodFrame = 1 << 10
	floodPause = 250 * time.Microsecond
	maxPause   = 3 * time.Millisecond
	// A viewer skips ahead once it is both maxLag bytes and maxDelay behind.
	maxLag   = 512 << 10
	maxDelay = 3 * time.Second
	// A window of fastWindow or more means that the link is fast enough to send the scrollback with a repaint.
	fastWindow = 256 << 10
	// For hurryTime after an interrupt, a viewer skips whatever does not fit in one window, with skipPause between
	// skips.
	hurryTime = time.Second
	skipPause = 100 * time.Millisecond
)
