package git

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

// pullRequest is the input of GitHub's createPullRequest.
type pullRequest struct{ BaseRefName, HeadRefName, Title, Body string }

// fakeGitHub answers the GraphQL queries of `gh pr create`, as gh's HTTP proxy. So gh contacts nothing else.
type fakeGitHub struct {
	mu     sync.Mutex
	opened []pullRequest
}

const pullURL = "http://github.localhost/acme/app/pull/1"

func (g *fakeGitHub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var request struct {
		Query     string
		Variables struct{ Input pullRequest }
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	const repository = `{"id":"R","name":"app","owner":{"login":"acme"},"viewerPermission":"WRITE","defaultBranchRef":{"name":"main"}}`
	switch query := request.Query; {
	case r.Header.Get("Authorization") != "token dummy":
		http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
	case strings.Contains(query, "createPullRequest"):
		g.opened = append(g.opened, request.Variables.Input)
		fmt.Fprintf(w, `{"data":{"createPullRequest":{"pullRequest":{"id":"P","url":%q}}}}`, pullURL)
	case strings.Contains(query, "pullRequests("):
		var nodes []string
		for _, open := range g.opened {
			nodes = append(nodes, fmt.Sprintf(`{"number":1,"url":%q,"state":"OPEN","baseRefName":%q,"headRefName":%q}`, pullURL, open.BaseRefName, open.HeadRefName))
		}
		fmt.Fprintf(w, `{"data":{"repository":{"pullRequests":{"nodes":[%s]},"defaultBranchRef":{"name":"main"}}}}`, strings.Join(nodes, ","))
	case strings.Contains(query, "repo_000"):
		fmt.Fprintf(w, `{"data":{"viewer":{"login":"dev"},"repo_000":%s}}`, repository)
	default:
		fmt.Fprintf(w, `{"data":{"repository":%s}}`, repository)
	}
}

func TestPullRequestIsOpenedOnce(t *testing.T) {
	need.Program(t, "gh")
	h := withWork(t)
	github := new(fakeGitHub)
	server := httptest.NewServer(github)
	defer server.Close()
	h.Program.Env = append(h.Program.Env, "HTTP_PROXY="+server.URL, "HTTPS_PROXY="+server.URL, "GH_HOST=github.localhost",
		"GH_NO_UPDATE_NOTIFIER=1", "GH_TELEMETRY=0", "DO_NOT_TRACK=1", "GH_TOKEN=expired")
	h.sh(`git clone -q --bare --single-branch app origin.git; cd app; git remote add origin http://github.localhost/acme/app.git; git config remote.origin.pushurl "$HOME/origin.git"`)
	pr := wire.Land{Way: wire.LandPR, Message: "--Fix $(it)\n\nAll of it."}

	_, err := h.landing("app", pr).Run(t.Context())
	wantRefusal(t, err, wire.CodeFailed, "a pull request needs a branch of its own")
	_, err = h.land(pr)
	wantRefusal(t, err, wire.CodeFailed, "work was pushed, but gh opened no pull request", "401")

	h.Program.Env = append(h.Program.Env[:len(h.Program.Env)-1], "GH_TOKEN=dummy")
	first := h.mustLand(pr)
	h.sh(inWork + "echo >more")
	second := h.mustLand(pr)
	want(t, "the addresses", [2]string{first.URL, second.URL}, [2]string{pullURL, pullURL})
	want(t, "which was open before", [2]bool{first.Already, second.Already}, [2]bool{false, true})
	want(t, "origin", h.sh("git -C origin.git rev-parse work"), second.Commit)
	github.mu.Lock()
	defer github.mu.Unlock()
	want(t, "the pull requests", fmt.Sprint(github.opened), fmt.Sprint([]pullRequest{{"main", "work", "--Fix $(it)", "All of it."}}))
}

func TestPushNeverAsksForAPassword(t *testing.T) {
	h := withWork(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	h.sh("git -C app remote add origin " + server.URL + "/app.git")
	h.wantNothingLanded(wire.Land{Way: wire.LandOrigin}, wire.CodeFailed, "terminal prompts disabled", "No password can be asked for")
}

func TestRemoteURLsAreSplit(t *testing.T) {
	for url, wanted := range map[string]string{
		"https://user:p@ss@GitHub.com/acme/app.git": "github.com acme",
		"ssh://git@gitlab.example:2222/acme/app":    "gitlab.example acme",
		"git@github.com:acme/app.git":               "github.com acme",
		"/srv/github/app.git":                       " ",
	} {
		host, owner := splitRemote(url)
		want(t, url, host+" "+owner, wanted)
	}
}
