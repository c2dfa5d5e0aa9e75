//go:build unix

package carry

import (
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestNothingLandsOutsideTheWorkspace(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.must(host, trip{})
	laptop.sh("app", "ln -s .git a; echo x >b")
	before := host.files(".", true)
	for _, name := range []string{"c/../../out", host.Home + "/out", "c/.git/config", "c/.GIT./config", "c/.g\u200cit/config", "git~1/config", "a/config", "c//d"} {
		_, err := laptop.carry(host, trip{tamper: func(offer *wire.Offer) { offer.Snapshot.Paths[1].Path = wire.RawPath(name) }})
		wantRefusal(t, err, wire.CodeForbidden, "cannot be written safely")
	}
	for _, tamper := range []func(*wire.Offer){
		func(offer *wire.Offer) { offer.Folder = ".." },
		func(offer *wire.Offer) { offer.Snapshot.Branch = "--force" },
		func(offer *wire.Offer) { offer.Snapshot.Head = "--all" },
		func(offer *wire.Offer) { offer.Snapshot.Paths[1].File.Mode = 0o4755 },
	} {
		if _, err := laptop.carry(host, trip{tamper: tamper}); err == nil {
			t.Error("a malformed offer was taken")
		}
	}
	want(t, "the host", host.files(".", true), before)

	laptop.sh("app", "git checkout -q --orphan unrelated; git commit -qm unrelated")
	want(t, "the folder of a hidden name", laptop.must(newMachine(t), trip{tamper: func(offer *wire.Offer) { offer.Name = ".ssh" }}).dir, "ssh")
}

func TestMalformedObjectsAreRefused(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.must(host, trip{})
	laptop.sh("app", `bad=$(printf '100644 blob %s\t.git\n' $(git rev-parse HEAD:one) | git mktree)
		git update-ref HEAD $(git commit-tree -m good -p $(git commit-tree -m bad -p HEAD $bad) 'HEAD^{tree}')`)
	laptop.refused(host, trip{}, wire.CodeFailed, "hasDotgit")
}

func TestNoHookOrSettingComesAlongOrRuns(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	host.sh(".", "git config --global core.hooksPath hooks")
	laptop.sh("app", `mkdir hooks; for hook in post-checkout post-index-change reference-transaction; do
			printf '#!/bin/sh\ntouch "$HOME/ran"\n' >hooks/$hook; chmod +x hooks/$hook
		done; git add .; git commit -qm hooks; cp hooks/post-checkout .git/hooks; git config alias.x '!true'
		git remote add origin https://dev:token@example.com/app.git; git config remote.origin.uploadpack true; git remote add odd 'ext::true token'`)
	laptop.must(host, trip{tamper: func(offer *wire.Offer) {
		if slices.ContainsFunc(offer.Remotes, func(r wire.Remote) bool { return strings.Contains(r.URL, "token") }) {
			t.Errorf("the offer has %v", offer.Remotes)
		}
		offer.Remotes = append(offer.Remotes, wire.Remote{Name: "ext", URL: "ext::true"}, wire.Remote{Name: "inside", URL: host.Home + "/app/repo"})
	}})
	laptop.must(host, trip{Carry: wire.Carry{Worktree: "fix"}})
	want(t, "a hook ran or came", exists(host.Home+"/ran") || exists(host.Home+"/app/.git/hooks/post-checkout"), false)
	want(t, "the settings", host.sh("app", "git config --local --list | grep -v '^core'"),
		"remote.origin.url=https://example.com/app.git\nremote.origin.fetch=+refs/heads/*:refs/remotes/origin/*")
}

func TestRemoteURLs(t *testing.T) {
	for url, wanted := range map[string]string{
		"https://token@example.com/a.git":         "https://example.com/a.git",
		"https://dev:p@ss/word@example.com/a.git": "https://example.com/a.git",
		"https://example.com:8443/@team/a?key=1":  "https://example.com:8443/@team/a",
		"ssh://git:secret@example.com:22/a":       "ssh://git@example.com:22/a",
		"git@example.com:team/a.git":              "git@example.com:team/a.git",
		"/srv/git/a.git":                          "/srv/git/a.git",
		"ext::true":                               "",
		"helper::https://example.com/a":           "",
		"helper://example.com/a":                  "",
		"ssh://-option/a":                         "",
		"-option:a":                               "",
		"repo":                                    "",
	} {
		got := withoutCredentials(url)
		if !safeURL(got) {
			got = ""
		}
		want(t, url, got, wanted)
	}
}

func TestSourceSendsOnlyWhatItOffered(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	private := laptop.sh("app", "git commit-tree -m private 'HEAD^{tree}'")
	_, err := laptop.carry(host, trip{tamper: func(offer *wire.Offer) { offer.Snapshot.Head = private }})
	wantRefusal(t, err, wire.CodeBadFrame, "not offered")
}
