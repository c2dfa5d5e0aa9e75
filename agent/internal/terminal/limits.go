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
	// diskBatch spares a flood a write for each read of the PTY.
	diskBatch = recentOutput
	// readSize is more than a PTY gives at once.
	readSize = 16 << 10
	// crashGap is more than a crash can lose, so that no offset is given out twice.
	crashGap = 1 << 32
	// quiet is the pause in output after which disk and emulator catch up.
	quiet = 20 * time.Millisecond
	// lazyBacklog is so little work for the emulator that it waits until somebody looks.
	lazyBacklog = 4 << 10

	// maxInput holds the largest prompt twice over.
	maxInput = 2 << 20
	// typedDelay lets one acknowledgement cover many keys, and keeps it out of the way of their echo.
	typedDelay = 100 * time.Millisecond
	// typedBatch is acknowledged at once, so that a paste flows.
	typedBatch = 16 << 10
	// maxTypists is how many viewers' counts of input are remembered for their return.
	maxTypists = 256

	// queryPatience is how long a viewer has to show a query to its terminal.
	queryPatience = 2 * time.Second
	// maxQueries bounds those that wait for viewers. A palette takes 256.
	maxQueries = 1024

	// maxOutputFrame keeps one stream from holding up the link's others.
	maxOutputFrame = 64 << 10
	// A frame of floodFrame bytes is no echo, so the next gathers for floodPause
	// per floodFrame, up to maxPause: each hop pays more per frame than per byte.
	floodFrame = 1 << 10
	floodPause = 250 * time.Microsecond
	maxPause   = 3 * time.Millisecond
	// A viewer skips ahead once it is both maxLag bytes and maxDelay behind.
	maxLag   = 512 << 10
	maxDelay = 3 * time.Second
	// fastWindow in flight shows a link that has room for the lines above a fresh screen.
	fastWindow = 256 << 10
	// For hurryTime after an interrupt it skips whatever does not fit in one
	// window, with skipPause between skips.
	hurryTime = time.Second
	skipPause = 100 * time.Millisecond
)
