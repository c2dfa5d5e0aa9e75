// Package private creates folders and kernel objects that only this user can open.
package private
