// Package attempt represents one attempt to connect: it holds the deadline of the current step, and the dialog with the
// user.
package attempt
