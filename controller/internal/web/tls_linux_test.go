package web

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

const publicName = "orca.example.test"

// writeCertificate writes a new self-signed cert.pem and its key.pem, and returns the former.
func writeCertificate(t *testing.T, dir string) []byte {
	t.Helper()
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{DNSNames: []string{publicName}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour)}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, marshalErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(keyErr, certErr, marshalErr); err != nil {
		t.Fatal(err)
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	writeFile(t, dir, "cert.pem", string(certificate))
	writeFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return certificate
}

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// trusting returns a transport that trusts one root, and takes every name to lead to one address.
func trusting(root []byte, address string) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(root)
	return &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
}

func freeAddress(t *testing.T) (address, port string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return listener.Addr().String(), port
}

// run starts a program for the rest of the test, and waits until it listens at the address.
func run(t *testing.T, address string, env []string, program string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), need.Program(t, program), args...)
	command.Env, command.Stdout, command.Stderr = append([]string{}, env...), t.Output(), t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	eventually(t, program+" listens", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
}

// wantWorksSecurely logs in from the fixture's base, streams, and is revoked.
func wantWorksSecurely(f *fixture) {
	f.t.Helper()
	link, b := f.link("control"), f.stranger().with("Origin", f.base)
	if status := b.login(link.URL); status != http.StatusOK || !b.cookie.Secure || !strings.HasPrefix(link.URL, f.base+"/") {
		f.t.Fatalf("login at %s: status %d, cookie %v", link.URL, status, b.cookie)
	}
	b.with("Origin", "https://other.example.test").want(http.StatusForbidden, "/api/stream", "")
	stream := b.stream("/api/stream")
	b.revoke()
	_, _ = io.Copy(io.Discard, stream)
	b.want(http.StatusUnauthorized, "/api/who", "")
}

func TestOwnCertificateIsServedAndRenewed(t *testing.T) {
	dir := t.TempDir()
	first := writeCertificate(t, dir)
	f := newFixture(t, Options{Site: Site{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}})
	f.transport = trusting(first, f.Address)
	wantWorksSecurely(f)

	renewed := trusting(writeCertificate(t, dir), f.Address)
	eventually(t, "the new certificate is served", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, f.URL, nil)
		response, err := renewed.RoundTrip(request)
		return err == nil && response.Body.Close() == nil
	})
}

func TestPageWorksBehindNginx(t *testing.T) {
	need.Integration(t)
	for name, setting := range map[string]string{"default": "", "with the public name": "proxy_set_header Host $host;"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			root := writeCertificate(t, dir)
			address, port := freeAddress(t)
			f := newFixture(t, Options{Site: Site{URL: "https://" + publicName + ":" + port}})
			config := writeFile(t, dir, "nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
http {
	access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
	server {
		listen %s ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
		location / { proxy_pass http://%s; client_max_body_size 48m; %s }
	}
}`, address, f.Address, setting))
			run(t, address, nil, "/usr/sbin/nginx", "-p", dir, "-e", "stderr", "-c", config)
			f.transport = trusting(root, address)
			wantWorksSecurely(f)
		})
	}
}

func TestCertificateComesFromAnACMEServerOnce(t *testing.T) {
	need.Integration(t)
	dir := t.TempDir()
	own := writeCertificate(t, dir)
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "cert.pem")) // No other test here loads the system's roots.
	dns, _ := freeAddress(t)
	dnsManagement, _ := freeAddress(t)
	run(t, dnsManagement, nil, "pebble-challtestsrv", "-dns01", dns, "-management", dnsManagement, "-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", "")
	directory, _ := freeAddress(t)
	f := newFixture(t, Options{Site: Site{URL: publicName, ACME: true, ACMEDirectory: "https://" + directory + "/dir"}})
	_, port, _ := net.SplitHostPort(f.Address)
	management, _ := freeAddress(t)
	config := writeFile(t, dir, "pebble.json", fmt.Sprintf(
		`{"pebble": {"listenAddress": %q, "managementListenAddress": %q, "certificate": "%[3]s/cert.pem", "privateKey": "%[3]s/key.pem", "tlsPort": %[4]s}}`,
		directory, management, dir, port))
	run(t, directory, []string{"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0"}, "pebble", "-config", config, "-dnsserver", dns)
	var root []byte
	eventually(t, "pebble gives its root", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+management+"/roots/0", nil)
		response, err := trusting(own, management).RoundTrip(request)
		if err == nil {
			defer response.Body.Close()
			root, err = io.ReadAll(response.Body)
		}
		return err == nil
	})

	f.transport = trusting(root, f.Address)
	wantWorksSecurely(f)

	f.restart() // On another port, where no challenge could be answered.
	f.transport = trusting(root, f.Address)
	f.stranger().want(http.StatusOK, "/", "")
}
