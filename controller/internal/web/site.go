package web

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/serve"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Site says where and how the page is served. The zero Site is plain HTTP on the loopback.
type Site struct {
	// Listen is HOST:PORT, HOST or PORT.
	Listen string
	// URL is what browsers open, if that is not Listen.
	URL string
	// CertFile and KeyFile hold the user's certificate.
	CertFile, KeyFile string
	// ACME gets a certificate for the URL's host, from Let's Encrypt unless ACMEDirectory is set.
	ACME          bool
	ACMEDirectory string
}

func usage(format string, args ...any) error { return wire.Errorf(wire.CodeUsage, format, args...) }

// HasTLS reports whether the server itself speaks TLS.
func (s Site) HasTLS() bool { return s.ACME || s.CertFile != "" }

// Check completes the site's Listen and URL, and refuses a site that browsers would reach over a network without TLS.
func (s Site) Check() (_ Site, err error) {
	switch {
	case (s.CertFile == "") != (s.KeyFile == ""):
		return s, usage("--tls-cert and --tls-key go together")
	case s.ACME && s.CertFile != "":
		return s, usage("give --acme or --tls-cert, not both")
	case s.ACMEDirectory != "" && !s.ACME:
		return s, usage("--acme-directory needs --acme")
	case s.ACME && s.URL == "":
		return s, usage("--acme needs this machine's public name, as in --url https://orca.example.org")
	}
	listen := ops.DefaultPageAddress
	if s.URL != "" {
		public, err := s.parseURL()
		if err != nil {
			return s, err
		}
		if s.URL = origin(public.Scheme, public.Hostname(), public.Port()); s.HasTLS() && !isLoopbackName(public.Hostname()) {
			listen = ":" + cmp.Or(public.Port(), "443")
		}
	}
	if s.Listen, err = serve.Address(s.Listen, listen); err != nil {
		return s, err
	}
	if !serve.IsLoopback(s.Listen) && !s.HasTLS() && !strings.HasPrefix(s.URL, "https:") {
		return s, usage("%s is beyond the loopback, which needs TLS; add --tls-cert and --tls-key, --acme, or the https --url of a proxy in front", s.Listen)
	}
	if s.CertFile != "" {
		_, err = loadCertificate(s.CertFile, s.KeyFile)
	}
	return s, err
}

func (s Site) parseURL() (*url.URL, error) {
	text := strings.TrimSpace(s.URL)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	public, err := url.Parse(text)
	if err != nil || public.Hostname() == "" || public.User != nil || public.Scheme != "https" && public.Scheme != "http" {
		return nil, usage("%q is not a URL; give one like https://orca.example.org", s.URL)
	}
	_, notIP := netip.ParseAddr(public.Hostname())
	switch {
	case strings.Trim(public.Path, "/") != "" || public.RawQuery != "" || public.Fragment != "":
		return nil, usage("--url takes no path, because other pages of the same origin could read this one's key; give it a name or a port of its own")
	case strings.ContainsFunc(public.Host, func(r rune) bool { return r > 127 }):
		return nil, usage("write the name in --url in its ASCII form, which starts with xn--")
	case public.Scheme == "http" && (s.HasTLS() || !isLoopbackName(public.Hostname())):
		return nil, usage("--url must start with https://, unless it is a plain port of the loopback")
	case s.ACME && (notIP == nil || !strings.Contains(public.Hostname(), ".")):
		return nil, usage("--acme needs a public DNS name in --url, and %s is not one", public.Hostname())
	}
	return public, nil
}

func isLoopbackName(host string) bool { return serve.IsLoopback(net.JoinHostPort(host, "0")) }

// origin spells an origin as browsers do.
func origin(scheme, host, port string) string {
	address := net.JoinHostPort(strings.ToLower(host), port)
	if port == "" || scheme == "https" && port == "443" || scheme == "http" && port == "80" {
		address = strings.TrimSuffix(address, ":"+port)
	}
	return scheme + "://" + address
}

// origins lists the origins at which browsers may open the page, the one for links first.
func (s Site) origins(port int, certificate *tls.Certificate) (origins []string) {
	if s.URL != "" {
		origins = append(origins, s.URL)
	}
	listenHost, _, _ := net.SplitHostPort(s.Listen)
	scheme, names := "http", []string(nil)
	switch {
	case certificate != nil:
		scheme = "https"
		if certificate.Leaf.VerifyHostname(listenHost) == nil {
			names = append(names, listenHost)
		}
		names = append(names, certificate.Leaf.DNSNames...)
		for _, address := range certificate.Leaf.IPAddresses {
			names = append(names, address.String())
		}
		names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, "*") })
	case !s.ACME && serve.IsLoopback(s.Listen):
		names = []string{listenHost, "localhost", "127.0.0.1", "::1"}
	}
	for _, name := range names {
		origins = append(origins, origin(scheme, name, strconv.Itoa(port)))
	}
	return origins
}
