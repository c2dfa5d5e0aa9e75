// Package pipe runs the commands that lead to a gateway, here or on a host, and reads what they report.
package pipe
