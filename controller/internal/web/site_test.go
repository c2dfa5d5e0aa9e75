package web

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOnlyTheLoopbackIsServedWithoutTLS(t *testing.T) {
	for site, want := range map[Site]string{
		{}:                                "127.0.0.1:7423 ",
		{Listen: "localhost:80"}:          "localhost:80 ",
		{URL: "HTTPS://Box.Example:443/"}: "127.0.0.1:7423 https://box.example",
		{URL: "http://[::1]:9000"}:        "127.0.0.1:7423 http://[::1]:9000",
		{URL: "box.example", ACME: true}:  ":443 https://box.example",
		{URL: "https://box.example:8443", Listen: "0.0.0.0"}: "0.0.0.0:7423 https://box.example:8443",
	} {
		if got, err := site.Check(); err != nil || got.Listen+" "+got.URL != want {
			t.Errorf("%+v: %+v, %v", site, got, err)
		}
	}
	for site, want := range map[Site]string{
		{Listen: "0.0.0.0"}:                          "needs TLS",
		{Listen: ":7423"}:                            "needs TLS",
		{Listen: "0.0.0.0", URL: "http://localhost"}: "needs TLS",
		{URL: "http://box.example"}:                  "https://",
		{URL: "https://box.example/orca"}:            "no path",
		{URL: "ftp://box.example"}:                   "not a URL",
		{ACME: true}:                                 "public name",
		{ACME: true, URL: "https://192.0.2.1"}:       "DNS name",
		{CertFile: "c"}:                              "together",
		{CertFile: "c", KeyFile: "k", ACME: true}:    "not both",
	} {
		if _, err := site.Check(); wire.CodeOf(err) != wire.CodeUsage || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", site, err)
		}
	}
}
