// Package attempt is one call of connecting: it holds the deadline of the current step, and the dialog with the person who asked.
package attempt
