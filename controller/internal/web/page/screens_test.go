//go:build unix

package page

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/web/visitor"
	"orca-ctl.invalid/orca-ctl/wire"
)

// drawn returns all that a handler sends for a query, for a user whose SSH config has the hosts gpu1 and gpu2.
func drawn(t *testing.T, draw handler, query string, controller func(clienttest.Exchange)) string {
	t.Helper()
	client := &ops.Client{Client: clienttest.New(t, controller)}
	client.Origin.SSHConfig = filepath.Join(t.TempDir(), "ssh_config")
	if err := os.WriteFile(client.Origin.SSHConfig, []byte("Host gpu1 gpu2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	response := httptest.NewRecorder()
	draw.ServeHTTP(response, visitor.With(httptest.NewRequest(http.MethodGet, "/?"+query, nil), &visitor.Visitor{Client: client, Grant: share.Grant{Scope: share.Control}}))
	return response.Body.String()
}

func TestNewSessionOffersUnusedHostsLast(t *testing.T) {
	html := drawn(t, startScreen, "", func(x clienttest.Exchange) {
		x.Hosts(api.Host{Name: "gpu2"})
		x.Reply(wire.Reply{})
	})
	if got := strings.Join(regexp.MustCompile(`>(gpu\d|local)<`).FindAllString(html, -1), ""); got != ">gpu2<>local<>gpu1<" {
		t.Errorf("the hosts are %s in %s", got, html)
	}
}

func TestNewSessionWarnsOfAMissingProvider(t *testing.T) {
	for provider, missing := range map[string]bool{"claude": true, "codex": false} {
		html := drawn(t, startChoices, "host=gpu1&provider="+provider, func(x clienttest.Exchange) {
			x.Reply(wire.Reply{Providers: []wire.ProviderInfo{{Name: "claude", Missing: true}, {Name: "codex"}}, Proof: new(wire.Proof)})
		})
		if strings.Contains(html, "is not installed on gpu1") != missing {
			t.Errorf("%s gives %s", provider, html)
		}
	}
}

func TestNewSessionFormLeavesThisMachineUnlisted(t *testing.T) {
	for host, incidental := range map[string]bool{"local": true, "gpu1": false} {
		drawn(t, startChoices, "provider=claude&host="+host, func(x clienttest.Exchange) {
			if x.Call != nil && x.Incidental != incidental {
				t.Errorf("%s on %s is incidental: %t", x.Call.Op, host, x.Incidental)
			}
			x.Reply(wire.Reply{Proof: new(wire.Proof)})
		})
	}
}

func TestBadPatternIsExplainedWithoutAFlag(t *testing.T) {
	if html := drawn(t, searchScreen, "q=(&regexp=1", func(clienttest.Exchange) {}); !strings.Contains(html, "missing closing )") || strings.Contains(html, "--regexp") {
		t.Error(html)
	}
}
