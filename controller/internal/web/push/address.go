package push

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"orca-ctl.invalid/orca-ctl/wire"
)

var errNotPublic = errors.New("not a public address")

// isPublic reports whether an address is on the open internet, by IANA's registries of special-purpose addresses.
func isPublic(address netip.Addr) bool {
	address = address.Unmap()
	within := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
	}
	switch {
	case within("64:ff9b::/96"): // NAT64 leads to the IPv4 address in the last four bytes.
		return isPublic(netip.AddrFrom4([4]byte(address.AsSlice()[12:])))
	case address.Is4():
		return address.IsGlobalUnicast() && !address.IsPrivate() &&
			!within("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4")
	}
	return within("2000::/3") && !within("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
}

// checkDial sees the address that a name has resolved to, just before each connection to it.
func checkDial(_, address string, _ syscall.RawConn) error {
	if parsed, err := netip.ParseAddrPort(address); err != nil || !isPublic(parsed.Addr()) {
		return fmt.Errorf("%s is %w", address, errNotPublic)
	}
	return nil
}

// publicTransport uses no proxy, which would connect out of checkDial's sight.
func publicTransport() *http.Transport {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: dialTimeout, Control: checkDial}).DialContext,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        sendTimeout,
		MaxResponseHeaderBytes: 64 << 10,
	}
}

// checkEndpoint refuses at once what is plainly not a public HTTPS address. A name is judged when it is dialled.
func checkEndpoint(endpoint string) error {
	refusal := wire.Errorf(wire.CodeUsage, "notifications go only to public HTTPS addresses, and this browser's push service has none")
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Scheme != "https" || parsed.User != nil {
		return refusal
	}
	host := strings.ToLower(strings.TrimSuffix(parsed.Hostname(), "."))
	if address, err := netip.ParseAddr(host); err == nil {
		if !isPublic(address) {
			return refusal
		}
		return nil
	}
	// A name that ends in a number is another spelling of an address.
	at := strings.LastIndexByte(host, '.')
	if last := host[at+1:]; at < 0 || last == "" || last[0] <= '9' || slices.Contains([]string{"localhost", "local", "internal"}, last) {
		return refusal
	}
	return nil
}
