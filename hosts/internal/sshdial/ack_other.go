//go:build !linux

package sshdial

import (
	"io"
	"net"
)

func ackingReader(conn *net.TCPConn) io.Reader { return conn }
