//go:build linux

package transfer

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

func shell(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func copyLocally(source string, to Destination) error {
	near, far := net.Pipe()
	sent := make(chan error)
	go func() {
		_, err := Send(wire.NewConn(near), source)
		near.Close()
		sent <- err
	}()
	_, err := Receive(wire.NewConn(far), to)
	far.Close()
	return cmp.Or(err, <-sent)
}

// Each case is run twice on the same files: by OpenSSH's scp, with its SFTP server, and by this package.
func TestCopyLeavesWhatScpLeaves(t *testing.T) {
	const (
		common   = "umask 022; mkdir -p src/sub dest elsewhere; echo new >src/f; echo deep >src/sub/g; "
		describe = `find . -printf '%p %y %m %n %l\n' | LC_ALL=C sort; find . -type f -exec cksum {} + | LC_ALL=C sort; chmod -R u+w .`
	)
	server := "/usr/lib/openssh/sftp-server"
	need.Program(t, "scp")
	need.Program(t, server)
	for name, c := range map[string]struct{ setup, source, destination string }{
		"private file":           {"echo old >dest/f; chmod 600 dest/f", "src/f", "dest"},
		"shared program":         {"echo old >dest/f; chmod 777 dest/f", "src/f", "dest/f"},
		"write-protected file":   {"echo old >dest/f; chmod 444 dest/f", "src/f", "dest"},
		"read-only folder":       {"echo much longer >dest/f; chmod 555 dest", "src/f", "dest"},
		"hard link, shorter":     {"echo much longer >dest/f; ln dest/f elsewhere/f", "src/f", "dest"},
		"hard link, longer":      {"echo a >dest/f; ln dest/f elsewhere/f", "src/f", "dest"},
		"link":                   {"echo old >elsewhere/f; chmod 600 elsewhere/f; ln -s ../elsewhere/f dest/f", "src/f", "dest"},
		"chain of links":         {"echo old >elsewhere/f; ln -s f elsewhere/g; ln -s ../elsewhere/g dest/f", "src/f", "dest/f"},
		"dangling link":          {"ln -s ../elsewhere/f dest/f", "src/f", "dest"},
		"loop of links":          {"ln -s f dest/f", "src/f", "dest"},
		"link to a folder":       {"ln -s ../elsewhere dest/src", "src", "dest"},
		"parent of a link":       {"mkdir elsewhere/in; ln -s ../elsewhere/in dest/in", "src/f", "dest/in/.."},
		"link inside the copy":   {"mkdir dest/src; echo old >dest/src/real; ln -s real dest/src/f", "src", "dest"},
		"link out of the copy":   {"mkdir dest/src; echo old >elsewhere/f; ln -s ../../elsewhere/f dest/src/f", "src", "dest"},
		"folder out of the copy": {"mkdir dest/src; ln -s ../../elsewhere dest/src/sub", "src", "dest"},
		"private file in a copy": {"mkdir -p dest/src/sub; echo old >dest/src/sub/g; chmod 600 dest/src/sub/g", "src", "dest"},
		"content":                {"echo mine >dest/mine", "src/.", "dest"},
		"content, new folder":    {"", "src/.", "fresh"},
		"trailing slash":         {"", "src/", "dest"},
		"file onto a folder":     {"mkdir dest/f", "src/f", "dest"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			shell(t, common+c.setup)
			scp := exec.Command("scp", "-r", "-D", server, c.source, "host:"+c.destination)
			said, scpErr := scp.CombinedOutput()
			want := shell(t, describe)

			t.Chdir(t.TempDir())
			shell(t, common+c.setup)
			err := copyLocally(c.source, Destination{Path: c.destination, FollowLinks: true})
			if got := shell(t, describe); got != want || (err == nil) != (scpErr == nil) {
				t.Errorf("got %v and\n%s\nscp gave %v (%s) and\n%s", err, got, scpErr, said, want)
			}
		})
	}
}

func TestReadOnlyFileLandsOnItsEarlierCopy(t *testing.T) {
	t.Chdir(t.TempDir())
	shell(t, "mkdir dest; echo new >f; echo old >dest/f; chmod 444 f dest/f")
	err := copyLocally("f", Destination{Path: "dest"})
	if got, _ := os.ReadFile("dest/f"); err != nil || string(got) != "new\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUntrustedCopyKeepsALinkThatLeadsOut(t *testing.T) {
	t.Chdir(t.TempDir())
	shell(t, "mkdir -p src dest/src; echo new >src/f; echo mine >mine; ln -s ../../mine dest/src/f")
	err := copyLocally("src", Destination{Path: "dest", Name: "src"})
	if got := shell(t, "readlink dest/src/f; cat mine"); err == nil || !strings.Contains(err.Error(), "outside the folder") || got != "../../mine\nmine\n" {
		t.Errorf("got %v and %q", err, got)
	}
}
