package sshdial

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hostKeys checks one connection's host key against known_hosts.
type hostKeys struct {
	attempt     *attempt.Attempt
	config      *sshconfig.Config
	*knownHosts        // nil once a key is accepted, so that an open connection does not keep it
	address     string // what the host is filed under
	portless    string
	accepted    ssh.PublicKey
}

func loadHostKeys(a *attempt.Attempt, c *sshconfig.Config) (*hostKeys, error) {
	k := &hostKeys{attempt: a, config: c, address: c.Address()}
	k.portless = net.JoinHostPort(c.Get("hostname"), "22")
	if alias := c.Get("hostkeyalias"); alias != "" {
		// An alias such as [host]:2222 is how known_hosts files another port.
		if k.address = strings.ToLower(alias); !strings.Contains(alias, "]:") {
			k.address = net.JoinHostPort(k.address, "22")
		}
		k.portless = k.address
	}
	var err error
	k.knownHosts, err = readKnownHosts(append(c.KnownHosts("userknownhostsfile"), c.KnownHosts("globalknownhostsfile")...))
	return k, err
}

// knownHosts are parsed files. They are never changed.
type knownHosts struct {
	sources  []string // each file's path, then its content
	db       *knownhosts.HostKeyDB
	original map[string]string // by the name of a file's normalized copy
}

// lastKnownHosts saves a fleet from parsing the same files once for each host.
var lastKnownHosts struct {
	mu     sync.Mutex
	parsed weak.Pointer[knownHosts]
}

func readKnownHosts(paths []string) (*knownHosts, error) {
	lastKnownHosts.mu.Lock()
	defer lastKnownHosts.mu.Unlock()
	k := &knownHosts{original: map[string]string{}}
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil { // ssh passes over the others, too.
			k.sources = append(k.sources, path, string(text))
		}
	}
	if last := lastKnownHosts.parsed.Value(); last != nil && slices.Equal(last.sources, k.sources) {
		return last, nil
	}
	var files []string
	var err error
	for source := range slices.Chunk(k.sources, 2) {
		file, text := source[0], []byte(source[1])
		normalized, hasKey := normalizeKnownHosts(text)
		if !hasKey {
			continue
		}
		name := file
		if !bytes.Equal(normalized, text) {
			if name, err = writeTemp(normalized); err != nil {
				return nil, attempt.LocalFailure("read "+file, err)
			}
			defer os.Remove(name)
		}
		k.original[name] = file
		files = append(files, name)
	}
	if k.db, err = knownhosts.NewDB(files...); err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "read known hosts: %v; correct or remove that line", err)
	}
	lastKnownHosts.parsed = weak.Make(k)
	return k, nil
}

// normalizeKnownHosts fixes what ssh tolerates and the library does not: capitals in names, CRLF, overlong junk, and a
// file of nothing but junk. Lines keep their numbers.
func normalizeKnownHosts(text []byte) (normalized []byte, hasKey bool) {
	const maxLine = 32 << 10
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\r")
		fields := strings.Fields(line)
		if len(fields) > 0 && fields[0][0] == '@' {
			fields = fields[1:]
		}
		if len(line) > maxLine {
			line = ""
		} else if len(fields) >= 3 && !strings.ContainsAny(fields[0][:1], "|#") {
			line = strings.Replace(line, fields[0], strings.ToLower(fields[0]), 1)
		}
		if !hasKey && len(line) > 0 && len(fields) >= 3 && fields[0][0] != '#' {
			_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(fields[1] + " " + fields[2]))
			hasKey = err == nil
		}
		lines[i] = line
	}
	return []byte(strings.Join(lines, "\n")), hasKey
}

func writeTemp(content []byte) (string, error) {
	file, err := os.CreateTemp("", "orca-ctl-")
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(file.Name())
	}
	return file.Name(), err
}

// algorithms puts first the kinds of key that we could verify. Otherwise a
// host that is known by one of its keys would show another, and look changed.
func (k *hostKeys) algorithms() []string {
	known := k.db.HostKeyAlgorithms(k.address)
	if len(known) == 0 {
		known = k.db.HostKeyAlgorithms(k.portless)
	}
	isCert := func(name string) bool { return strings.Contains(name, "-cert-") }
	hasAuthority := slices.ContainsFunc(known, isCert)
	rank := func(name string) int {
		switch {
		case isCert(name) && hasAuthority: // An authority signs keys of any kind.
			return 0
		case isCert(name):
			return 3
		case slices.Contains(known, name):
			return 1
		}
		return 2
	}
	good := append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...)
	names := allowed(k.config.List("hostkeyalgorithms"), good, ssh.InsecureAlgorithms().HostKeys)
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

func (k *hostKeys) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	if k.accepted != nil { // A later key exchange on the same connection.
		if !sameKey(k.accepted, key) {
			return errors.New("the host changed its key during the connection")
		}
		return nil
	}
	err := k.verify(key)
	if err == nil {
		k.accepted, k.knownHosts = key, nil
	}
	return err
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func (k *hostKeys) verify(key ssh.PublicKey) error {
	lookup := func(address string, key ssh.PublicKey) error {
		return k.db.HostKeyCallback()(address, &net.TCPAddr{}, key)
	}
	if cert, ok := key.(*ssh.Certificate); ok {
		if lookup(k.address, cert) == nil || lookup(k.portless, cert) == nil {
			return nil
		}
		key = cert.Key // As in ssh, a certificate that proves nothing leaves its plain key.
	}
	err := lookup(k.address, key)
	if err == nil {
		return nil
	}
	if revoked, ok := errors.AsType[*xknownhosts.RevokedError](err); ok {
		return wire.Errorf(wire.CodeHostKeyChanged, "the host's key %s is revoked at %s; ask its administrator for a new one", describeKey(key), k.place(revoked.Revoked))
	}
	mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
	if !ok {
		return wire.Errorf(wire.CodeHostKeyUnknown, "check the host's key: %v", err)
	}
	if old, ok := k.contradicting(mismatch.Want, key); ok {
		return wire.Errorf(wire.CodeHostKeyChanged, "the host's key is now %s, not the one at %s, so someone may be intercepting the connection; if the change is expected, remove that line", describeKey(key), k.place(old))
	}
	if lookup(k.portless, key) == nil {
		return nil // ssh also accepts the key when it is filed without the port.
	}
	return k.admit(key)
}

// contradicting returns the entry to report as conflicting. A certificate authority's line never conflicts with a plain
// key.
func (k *hostKeys) contradicting(entries []xknownhosts.KnownKey, key ssh.PublicKey) (blamed xknownhosts.KnownKey, found bool) {
	known := k.db.HostKeys(k.address)
	for _, entry := range entries {
		isPlain := slices.ContainsFunc(known, func(p knownhosts.PublicKey) bool { return !p.Cert && sameKey(p, entry.Key) })
		if isPlain && (!found || entry.Key.Type() == key.Type()) {
			blamed, found = entry, true
		}
	}
	return blamed, found
}

func (k *hostKeys) place(entry xknownhosts.KnownKey) string {
	return fmt.Sprintf("%s:%d", k.original[entry.Filename], entry.Line)
}

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

// admit follows StrictHostKeyChecking for a host that known_hosts does not have.
func (k *hostKeys) admit(key ssh.PublicKey) error {
	name := knownhosts.Normalize(k.address)
	unknown := func(why string) error {
		return wire.Errorf(wire.CodeHostKeyUnknown, "the key of %s (%s) is not in known_hosts, and %s", name, describeKey(key), why)
	}
	switch strings.ToLower(k.config.Get("stricthostkeychecking")) {
	case "accept-new", "no", "false", "off":
	case "ask":
		if k.config.On("batchmode") {
			return unknown("BatchMode forbids asking; verify the key and add it there")
		}
		answer, err := k.attempt.Ask(fmt.Sprintf("%s is not a known host. Its key is %s.\nTrust it (yes/no/fingerprint)? ", name, describeKey(key)), false)
		if err != nil {
			return unknown(fmt.Sprintf("it has to be confirmed (%v); connect once from a terminal", err))
		}
		if answer = strings.TrimSpace(answer); !isYes(answer) && answer != ssh.FingerprintSHA256(key) {
			return unknown("it was not confirmed; answer yes once you have verified it")
		}
	default:
		return unknown("StrictHostKeyChecking is on; verify the key and add it there")
	}
	if k.config.On("hashknownhosts") {
		name = xknownhosts.HashHostname(name)
	}
	if files := k.config.KnownHosts("userknownhostsfile"); len(files) > 0 {
		if err := appendLine(files[0], name+" "+string(ssh.MarshalAuthorizedKey(key))); err != nil {
			k.attempt.Progress("could not save the host's key: " + err.Error()) // ssh goes on, too.
		}
	}
	return nil
}

func isYes(answer string) bool {
	return strings.EqualFold(answer, "yes") || strings.EqualFold(answer, "y")
}

func appendLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if old, _ := os.ReadFile(path); len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}
