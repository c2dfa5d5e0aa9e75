package search

import (
	"runtime"
	"sync"
)

var threads struct {
	sync.Mutex
	// searches counts those that run, and usual is GOMAXPROCS without any.
	searches, usual int
}

// addThreads gives each worker a thread until restore is called. A gateway
// otherwise has only one, and the keys that it passes on would wait for the search.
func addThreads() (restore func()) {
	threads.Lock()
	defer threads.Unlock()
	if threads.searches++; threads.searches == 1 {
		threads.usual = runtime.GOMAXPROCS(0)
		runtime.GOMAXPROCS(threads.usual + workers)
	}
	return func() {
		threads.Lock()
		defer threads.Unlock()
		if threads.searches--; threads.searches == 0 {
			runtime.GOMAXPROCS(threads.usual)
		}
	}
}
