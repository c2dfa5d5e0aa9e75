package serve

import "time"

const (
	// maxWaiting is how many connections may be logging in. One more drops another: see loginQueue.
	maxWaiting = 128
	// loginTimeout bounds the time from accepting a connection to opening its channel, which takes six round trips.
	loginTimeout = 15 * time.Second
	// loginBytes bounds what a connection may send until then. Our own client sends 3 KB.
	loginBytes = 16 << 10
	// loginTries is how many keys it may try. Our own client has one.
	loginTries = 2
	// maxLinks bounds one device's connections. One more cuts its oldest, which is most likely dead.
	maxLinks = 8
	// maxRequests bounds one browser's open requests in the same way.
	maxRequests = 64
	// maxName is the most bytes of a device's own name that are kept.
	maxName = 64

	// sweepEvery is how soon a revoked device is disconnected. The device list is read only while one is connected.
	sweepEvery = 500 * time.Millisecond
	// recordUseEvery keeps a device's time of last use accurate if the server crashes.
	recordUseEvery = 5 * time.Minute
	// browserUsePrecision keeps a browser's requests from each writing to the disk.
	browserUsePrecision = time.Minute
	// disconnectTimeout is how long a revocation waits for the server to disconnect the device.
	disconnectTimeout = 30 * time.Second
	// lockPoll is the pause between looks at another process's lock.
	lockPoll = 10 * time.Millisecond
	// acceptPause lets descriptors come free after an accept has failed.
	acceptPause = 50 * time.Millisecond

	// The relay is dialled again as the controller dials a host.
	firstRetryDelay, maxRetryDelay = 200 * time.Millisecond, 8 * time.Second
	// stableRelayAge is how long the relay must have stayed connected for the backoff to reset.
	stableRelayAge = 5 * time.Second
	// refusedRetryDelay is the pause after a refusal, long enough not to get the account locked.
	refusedRetryDelay = 5 * time.Minute
)
