// Package local reaches the machine that the controller runs on, without SSH.
package local
