//go:build unix

// Package chaos injects faults into orca-ctl while several controllers use it, and then compares what they were told
// with what happened.
//
// What happened is never taken from orca-ctl: it is what the providers and the model API received, and what the hosts'
// process tables showed. A seed fixes the faults, their order and each client's random choices, but not the scheduler.
//
// It needs Linux and root. It is test support, with no compatibility promise.
package chaos
