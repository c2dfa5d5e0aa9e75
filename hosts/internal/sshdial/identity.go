package sshdial

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/hosts/internal/sshconfig"
)

// identity is a key that can be offered before it is unlocked.
type identity struct {
	name   string
	public ssh.PublicKey // nil for an old encrypted format with no .pub file
	open   func() (ssh.Signer, error)
}

// nextKey is nil when every key has been offered.
func (l *login) nextKey() ssh.Signer {
	if !l.loaded && l.config.On("pubkeyauthentication") {
		l.identities, l.loaded = l.loadIdentities(), true
	}
	for len(l.identities) > 0 {
		id := l.identities[0]
		l.identities = l.identities[1:]
		if id.public == nil {
			signer, err := id.open()
			if err != nil {
				continue
			}
			id.public = signer.PublicKey()
		}
		l.note(id.name)
		return lazySigner{id, l}
	}
	return nil
}

// loadIdentities orders keys as ssh does: certificates, configured keys that
// the ssh-agent holds, its other keys, then the remaining files.
func (l *login) loadIdentities() []identity {
	held := l.agentIdentities()
	var both, files, certs []identity
	certFiles := l.config.Paths("certificatefile")
	for _, path := range l.config.Paths("identityfile") {
		certFiles = append(certFiles, strings.TrimSuffix(path, ".pub")+"-cert.pub")
		id, err := l.fileIdentity(path)
		if i := slices.IndexFunc(held, holding(id.public)); i >= 0 {
			both = append(both, identity{path, held[i].public, held[i].open})
			held = slices.Delete(held, i, i+1)
		} else if err == nil {
			files = append(files, id)
		} else if !errors.Is(err, fs.ErrNotExist) {
			l.notes = append(l.notes, fmt.Sprintf("cannot use %s: %v", path, err))
		}
	}
	all := slices.Concat(both, held, files)
	for _, path := range certFiles {
		if cert, ok := readPublicKey(path).(*ssh.Certificate); ok {
			if i := slices.IndexFunc(all, holding(cert.Key)); i >= 0 && !slices.ContainsFunc(certs, holding(cert)) {
				certs = append(certs, identity{path, cert, all[i].open})
			}
		}
	}
	if l.config.On("identitiesonly") {
		configured := slices.Concat(both, files)
		held = slices.DeleteFunc(held, func(id identity) bool {
			cert, err := ssh.ParsePublicKey(id.public.Marshal())
			c, ok := cert.(*ssh.Certificate)
			return err != nil || !ok || !slices.ContainsFunc(configured, holding(c.Key))
		})
	}
	return slices.Concat(certs, both, held, files)
}

func holding(key ssh.PublicKey) func(identity) bool {
	return func(id identity) bool { return key != nil && id.public != nil && sameKey(id.public, key) }
}

func (l *login) agentIdentities() []identity {
	socket := l.config.AgentSocket()
	if socket == "" {
		return nil
	}
	conn, err := sshconfig.DialAgent(socket, sshAgentTimeout)
	var signers []ssh.Signer
	if err == nil {
		l.sshAgent = conn
		l.attempt.Guard(conn)
		_ = conn.SetDeadline(time.Now().Add(sshAgentTimeout))
		l.keyring = agent.NewClient(conn)
		signers, err = l.keyring.Signers()
		_ = conn.SetDeadline(time.Time{})
	}
	if err != nil {
		l.notes = append(l.notes, fmt.Sprintf("ssh-agent did not answer: %v", err))
	}
	var ids []identity
	for _, signer := range signers {
		ids = append(ids, identity{"keys from ssh-agent", signer.PublicKey(), func() (ssh.Signer, error) { return signer, nil }})
	}
	return ids
}

// fileIdentity returns the public key even on failure, if there is one: the ssh-agent may hold the private key.
func (l *login) fileIdentity(path string) (identity, error) {
	id := identity{name: path, public: publicHalf(path)}
	content, err := os.ReadFile(path)
	if err != nil {
		return id, err
	}
	key, err := ssh.ParseRawPrivateKey(content)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			id.public = locked.PublicKey
		}
		id.open = func() (ssh.Signer, error) { return l.unlock(path, content) }
		return id, nil
	} else if err != nil {
		return id, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return id, err
	}
	id.public = signer.PublicKey()
	id.open = func() (ssh.Signer, error) {
		l.addToAgent(path, key)
		return signer, nil
	}
	return id, nil
}

// publicHalf reads an IdentityFile's public key without opening the private one. It may be nil.
func publicHalf(path string) ssh.PublicKey {
	if key := readPublicKey(path + ".pub"); key != nil {
		return key
	}
	return readPublicKey(path)
}

func readPublicKey(path string) ssh.PublicKey {
	content, _ := os.ReadFile(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}

// lockedKeys holds a *lockedKey for each encrypted file, by the hash of its content.
var lockedKeys sync.Map

type lockedKey struct {
	mu     attempt.Mutex // guards signer, so that many hosts cause one question
	signer ssh.Signer
}

func (l *login) unlock(path string, content []byte) (ssh.Signer, error) {
	if l.lockedKey = l.keychain && l.systemSSH; l.lockedKey {
		return nil, errLockedKey
	}
	entry, _ := lockedKeys.LoadOrStore(sha256.Sum256(content), &lockedKey{mu: attempt.NewMutex()})
	key := entry.(*lockedKey)
	release, err := l.attempt.Take(key.mu)
	if err != nil {
		return nil, err
	}
	defer release()
	for tries := max(1, l.config.Int("numberofpasswordprompts")); key.signer == nil; tries-- {
		passphrase, err := l.ask(fmt.Sprintf("Passphrase for %s: ", path), true)
		if err != nil {
			return nil, err
		}
		private, err := ssh.ParseRawPrivateKeyWithPassphrase(content, []byte(passphrase))
		if err == nil {
			key.signer, err = ssh.NewSignerFromKey(private)
		}
		if err == nil {
			l.addToAgent(path, private)
		} else if passphrase == "" || tries == 1 {
			l.notes = append(l.notes, fmt.Sprintf("could not unlock %s: %v", path, err))
			return nil, err
		}
	}
	return key.signer, nil
}

// lazySigner opens its key only when the server has said that it would accept it.
type lazySigner struct {
	identity
	login *login
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }

func (s lazySigner) Sign(rand io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(rand, data, "")
}

func (s lazySigner) SignWithAlgorithm(rand io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.open()
	if err != nil {
		return nil, err
	}
	s.login.attempt.Await("a signature by "+s.name, touchTimeout)
	defer s.login.attempt.Await("the host to accept the login", attempt.LoginTimeout)
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok {
		return chooser.SignWithAlgorithm(rand, data, algorithm)
	}
	return signer.Sign(rand, data)
}
