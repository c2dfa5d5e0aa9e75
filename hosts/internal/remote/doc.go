// Package remote reaches an SSH host, or one that a user's command enters, such as a container.
package remote
