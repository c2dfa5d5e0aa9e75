package gateway

import (
	"net"
	"os"

	"orca-ctl.invalid/orca-ctl/internal/transfer"
	"orca-ctl.invalid/orca-ctl/wire"
)

// download sends the file or folder at the call's place.
func (g *gateway) download(conn *wire.Conn, call wire.Call) error {
	path, err := g.path(call)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return wire.Errorf(wire.CodeFileNotFound, "on the host: %v", err)
	}
	if err := conn.Send(wire.TypeReply, wire.Reply{}); err != nil {
		return err
	}
	_, err = transfer.Send(conn, path)
	return err
}

// upload receives a file or folder at, or into, the call's place.
func (g *gateway) upload(conn *wire.Conn, call wire.Call) error {
	path, err := g.path(call)
	if err != nil {
		return err
	}
	to := transfer.Destination{Path: path, Name: call.Place.Name, MustBeFolder: transfer.NamesFolder(call.Place.Path), FollowLinks: true}
	if err := conn.Send(wire.TypeReply, wire.Reply{Existing: to.Existing()}); err != nil {
		return err
	}
	_, err = transfer.Receive(conn, to)
	return err
}

// forward joins the stream to a port on the host's loopback, the only address that it may reach.
func (g *gateway) forward(conn *wire.Conn, call wire.Call) error {
	var socket *net.TCPConn
	var err error
	for _, loopback := range []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback} {
		if socket, err = net.DialTCP("tcp", nil, &net.TCPAddr{IP: loopback, Port: int(call.Port)}); err == nil {
			break
		}
	}
	if err != nil {
		return wire.Errorf(wire.CodePortClosed, "nothing listens on port %d of the host's loopback; start the server there", call.Port)
	}
	defer socket.Close()
	if err := conn.Send(wire.TypeReply, wire.Reply{}); err != nil {
		return err
	}
	transfer.Bridge(conn, socket)
	return nil
}
