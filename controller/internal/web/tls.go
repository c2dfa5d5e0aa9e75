package web

import (
	"crypto/tls"
	"log/slog"
	"net/url"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"orca-ctl.invalid/orca-ctl/wire"
)

func loadCertificate(certFile, keyFile string) (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "load the certificate: %v; --tls-cert and --tls-key take a PEM chain and its unencrypted key", err)
	}
	return &certificate, nil
}

// renewable is the user's certificate, which another program replaces from time to time.
type renewable struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	checked time.Time
	failing bool
}

// get keeps the last good certificate while the files do not match, as between a renewal's two writes.
func (r *renewable) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) >= certificateCheck {
		loaded, err := loadCertificate(r.certFile, r.keyFile)
		if err == nil {
			r.current = loaded
		} else if !r.failing {
			r.log.Warn("the last good certificate stays in use", "error", err)
		}
		r.checked, r.failing = time.Now(), err != nil
	}
	return r.current, nil
}

// tlsConfig returns nil for a site without TLS. The certificate is the user's, if the site has one.
func (s Site) tlsConfig(state string, log *slog.Logger) (*tls.Config, *tls.Certificate, error) {
	switch {
	case s.CertFile != "":
		certificate, err := loadCertificate(s.CertFile, s.KeyFile)
		files := &renewable{certFile: s.CertFile, keyFile: s.KeyFile, log: log, current: certificate}
		return &tls.Config{GetCertificate: files.get}, certificate, err
	case s.ACME:
		public, err := url.Parse(s.URL)
		if err != nil {
			return nil, nil, err
		}
		return acmeConfig(public.Hostname(), s.ACMEDirectory, state, log), nil, nil
	}
	return nil, nil, nil
}

// acmeConfig gets and renews a certificate through the TLS-ALPN challenge, which needs no second port.
func acmeConfig(name, directory, state string, log *slog.Logger) *tls.Config {
	manager := &autocert.Manager{
		Prompt:     autocert.AcceptTOS,
		HostPolicy: autocert.HostWhitelist(name),
		// Each directory has its own cache, so that a certificate from a staging server does not outlast the trial.
		Cache:  autocert.DirCache(filepath.Join(state, "serve", "acme", url.QueryEscape(directory))),
		Client: &acme.Client{DirectoryURL: directory},
	}
	config := manager.TLSConfig()
	config.GetCertificate = func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := manager.GetCertificate(hello)
		if err != nil && hello.ServerName == name {
			log.Warn("no certificate from ACME; port 443 of this name must lead here", "name", name, "error", err)
		}
		return certificate, err
	}
	return config
}
