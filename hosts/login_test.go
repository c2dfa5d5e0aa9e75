//go:build unix

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

func authorize(h *sshhost.Host, u *user, prefix, key string) {
	h.Run(u.t, fmt.Sprintf("echo '%s%s' >>.ssh/authorized_keys", prefix, strings.TrimSpace(u.read(key+".pub"))))
}

func TestRefusedKey(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t)
		u.settings = settings
		u.configure("IdentityFile "+u.newKey("other"), keyless(h))
		u.wantFailure(h.Name, wire.CodeAuthFailed, "publickey", "authorized_keys")

		h.RunRoot(t, "sed -i '1i MaxAuthTries 2' /etc/testhost/sshd_config")
		u.must(h.Reboot())
		u.configure("IdentityFile "+u.newKey("a"), "IdentityFile "+u.newKey("b"), "IdentityFile "+u.newKey("c"), h.Stanza())
		u.wantFailure(h.Name, wire.CodeAuthFailed, "many")
	})
}

func TestEncryptedKeyIsAskedForOnceAndOnlyIfAccepted(t *testing.T) {
	eachPipe(t, func(t *testing.T, settings Settings) {
		h, u := openSSH(t)
		u.settings = settings
		refused, accepted := u.newKey("refused", "-N", "other", "-a", "1"), u.newKey("accepted", "-N", "sésame", "-a", "1")
		authorize(h, u, "", accepted)
		u.must(os.Remove(accepted + ".pub"))
		u.configure("IdentityFile "+refused, "IdentityFile "+accepted, keyless(h))
		u.wantFailure(h.Name, wire.CodeAuthFailed, "assphrase", "nobody is there")

		u.willAnswer("wrong", "sésame")
		u.connect(h.Name)
		u.wantAsked(true, "assphrase", "assphrase")
		u.willAnswer()
		u.connect(h.Name)
	})
}

func TestManyHostsCauseOnePassphraseQuestion(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	key := u.newKey("old", "-t", "ecdsa", "-m", "PEM", "-N", "open up")
	authorize(h, u, "", key)
	u.must(os.Remove(key + ".pub"))
	u.configure("IdentityFile "+key, keyless(h))
	u.willAnswer("open up")
	u.connectMany(4, func(int) string { return h.Name })
	u.wantAsked(true, key)
}

func TestPasswords(t *testing.T) {
	for name, sshd := range map[string][]string{
		"password":         {"PasswordAuthentication yes"},
		"key and question": {"KbdInteractiveAuthentication yes", "UsePAM yes", "AuthenticationMethods publickey,keyboard-interactive"},
	} {
		t.Run(name, func(t *testing.T) {
			eachPipe(t, func(t *testing.T, settings Settings) {
				h, u := openSSH(t, sshd...)
				u.settings = settings
				h.RunRoot(t, "echo dev:first | chpasswd; sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth")
				stanza := h.Stanza()
				if name == "password" {
					stanza = keyless(h)
				}
				u.configure(stanza)
				u.wantFailure(h.Name, wire.CodeAuthFailed, "assword", "nobody is there")

				u.configure("BatchMode yes", stanza)
				u.willAnswer("first")
				u.wantFailure(h.Name, wire.CodeAuthFailed)
				u.wantAsked(true)

				u.configure(stanza)
				u.willAnswer("1", "2", "3")
				u.wantFailure(h.Name, wire.CodeAuthFailed, "refused the login")
				u.willAnswer("wrong", "first")
				u.connect(h.Name)
				u.wantAsked(true, "assword", "assword")
				u.willAnswer()
				u.connect(h.Name)

				h.RunRoot(t, "echo dev:second | chpasswd")
				u.willAnswer("second")
				u.connect(h.Name)
				u.wantAsked(true, "assword")
			})
		})
	}
}

func TestSSHAgent(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	socket := filepath.Join(u.home, "a")
	u.background("ssh-agent", "-D", "-a", socket)
	env := u.origin.Env
	u.origin.Env = append(env, "SSH_AUTH_SOCK="+socket)
	key := u.newKey("rsa", "-t", "rsa", "-b", "2048")
	authorize(h, u, "", key)
	u.run("ssh-add", key)
	u.must(os.Remove(key))

	for config, works := range map[string]bool{
		"": true, "IdentitiesOnly yes": false, "IdentityAgent none": false,
		"IdentitiesOnly yes\nIdentityFile ~/rsa.pub": true, "IdentitiesOnly yes\nIdentityFile %d/rsa": true,
	} {
		u.configure(config, keyless(h))
		if works {
			u.connect(h.Name)
		} else {
			u.wantFailure(h.Name, wire.CodeAuthFailed)
		}
	}
	u.origin.Env = append(env, "SSH_AUTH_SOCK="+socket+"-gone", "OTHER="+socket)
	u.configure("IdentityAgent $OTHER", keyless(h))
	u.connect(h.Name)
	u.configure(h.Stanza())
	u.connect(h.Name)
}

func TestUserCertificates(t *testing.T) {
	t.Parallel()
	h, u := openSSH(t)
	authority, key := u.newKey("authority"), u.newKey("dev key")
	authorize(h, u, "cert-authority ", authority)
	u.run("ssh-keygen", "-s", authority, "-I", "test", "-n", "dev", key+".pub")
	const identity = `IdentityFile "~/%r key"`
	u.configure(identity, keyless(h))
	u.connect(h.Name)
	u.must(os.Rename(key+"-cert.pub", filepath.Join(u.home, "moved")))
	u.wantFailure(h.Name, wire.CodeAuthFailed)
	u.configure(identity, "CertificateFile ${HOME}/moved", keyless(h))
	u.connect(h.Name)
}
