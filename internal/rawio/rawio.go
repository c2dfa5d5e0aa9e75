// Package rawio passes bytes on without waking a second thread.
//
// An ordinary system call wakes the Go runtime's monitor, in case the call should block, and that thread then polls for
// a while. In a process that mostly waits, this costs more than the work does. A descriptor that never blocks needs no
// monitor, so on Linux it is read and written with raw system calls. Elsewhere this package changes nothing.
package rawio
