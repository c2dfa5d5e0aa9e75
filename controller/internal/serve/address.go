package serve

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

const defaultPort = "7422"

// DefaultAddress is where the server listens unless told otherwise.
const DefaultAddress = "127.0.0.1:" + defaultPort

// Address completes HOST, PORT or HOST:PORT from another address. Only `:PORT` means every interface.
func Address(text, otherwise string) (string, error) {
	host, port, _ := net.SplitHostPort(otherwise)
	text = strings.TrimSpace(text)
	if _, err := strconv.Atoi(text); err == nil {
		port = text
	} else if h, p, err := net.SplitHostPort(text); err == nil {
		host, port = h, p
	} else {
		host = cmp.Or(strings.Trim(text, "[]"), host)
	}
	_, notIP := netip.ParseAddr(host)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || notIP != nil && strings.ContainsAny(host, ":/@ ") {
		return "", wire.Errorf(wire.CodeUsage, "%q is not an address; give HOST:PORT, HOST or PORT", text)
	}
	return net.JoinHostPort(host, port), nil
}

// IsLoopback reports whether only this machine reaches the address.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// ExternalAddresses returns the addresses at which other machines may reach a listener, the likeliest first.
func ExternalAddresses(listen string) []string {
	host, port, _ := net.SplitHostPort(listen)
	if !net.ParseIP(host).IsUnspecified() {
		return []string{listen}
	}
	var four, six []string
	interfaces, _ := net.Interfaces()
	for _, each := range interfaces {
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			switch network, ok := address.(*net.IPNet); {
			case !ok || each.Flags&net.FlagRunning == 0 || !network.IP.IsGlobalUnicast():
			case network.IP.To4() != nil:
				four = append(four, net.JoinHostPort(network.IP.String(), port))
			default:
				six = append(six, net.JoinHostPort(network.IP.String(), port))
			}
		}
	}
	if found := append(four, six...); len(found) > 0 {
		return found
	}
	name, _ := os.Hostname()
	return []string{net.JoinHostPort(name, port)}
}
