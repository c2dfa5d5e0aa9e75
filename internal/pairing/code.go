package pairing

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math"
	"net"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// A code starts with its kind, its version and a separator.
	codeKind, codeVersion, codeSeparator = "orca", "1", "_"
	// MaxCode leaves room for two of the longest names that DNS allows.
	MaxCode = 2000
)

var codeEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// Code lets one device join a host.
type Code struct {
	Way
	hostKey [sha256.Size]byte
	secret  [16]byte
}

// packed is a code's bytes, which a checksum follows.
type packed struct {
	Secret         [16]byte
	HostKey        [sha256.Size]byte
	Address, Relay string
	Port           uint32
	Later          []byte `ssh:"rest"`
}

// NewCode makes a code with a fresh secret.
func NewCode(way Way, hostKey ssh.PublicKey) Code {
	code := Code{Way: way, hostKey: sha256.Sum256(hostKey.Marshal())}
	_, _ = rand.Read(code.secret[:]) // It never fails.
	return code
}

// Fingerprint is that of the host's key.
func (c Code) Fingerprint() string {
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(c.hostKey[:])
}

// Signer is the key that may enrol a device.
func (c Code) Signer() ssh.Signer { return Signer(string(c.secret[:])) }

// Text is the code as one word, which no shell needs quoted and a double click selects.
func (c Code) Text() string {
	body := ssh.Marshal(packed{Secret: c.secret, HostKey: c.hostKey, Address: c.Address, Relay: c.Relay, Port: uint32(c.Port)})
	body = binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
	return codeKind + codeVersion + codeSeparator + strings.ToLower(codeEncoding.EncodeToString(body))
}

// ParseCode reads a code as mail and chat programs leave it: in any letter
// case, in quotes, or broken over lines. Its errors never repeat the text.
func ParseCode(text string) (Code, error) {
	if len(text) > MaxCode {
		return Code{}, wire.Errorf(wire.CodeUsage, "that is too long to be a pairing code; give only the word that `orca-ctl pair offer` printed")
	}
	text = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cf, unicode.Quotation_Mark) || r == '`' {
			return -1
		}
		return unicode.ToUpper(r)
	}, text)
	head, rest, _ := strings.Cut(text, codeSeparator)
	version, hasKind := strings.CutPrefix(strings.ToLower(head), codeKind)
	if _, err := strconv.ParseUint(version, 10, 16); !hasKind || err != nil {
		return Code{}, wire.Errorf(wire.CodeUsage, "that is not a pairing code; `orca-ctl pair offer` on the other machine prints one, which starts with %s", codeKind+codeVersion+codeSeparator)
	}
	if version != codeVersion {
		return Code{}, wire.Errorf(wire.CodeNewerFormat, "the pairing code is from a newer orca-ctl; upgrade this one")
	}
	var p packed
	body, err := codeEncoding.DecodeString(rest)
	end := len(body) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(body[:end]) != binary.BigEndian.Uint32(body[end:]) || ssh.Unmarshal(body[:end], &p) != nil {
		return Code{}, wire.Errorf(wire.CodeUsage, "the pairing code is cut short or mistyped; copy all of it again")
	}
	code := Code{Way: Way{Address: p.Address, Relay: p.Relay, Port: uint16(p.Port)}, hostKey: p.HostKey, secret: p.Secret}
	if p.Port > math.MaxUint16 || !code.Valid() {
		return Code{}, wire.Errorf(wire.CodeUsage, "the pairing code has no usable address; ask for a new one")
	}
	return code, nil
}

// Valid reports whether the address is complete, and safe to print.
func (w Way) Valid() bool {
	text := w.Address + " " + w.Relay
	if !utf8.ValidString(text) || strings.Count(text, " ") > 1 || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return false
	}
	if w.Relay != "" {
		return w.Port > 0 && int(w.Port)+RelayPorts-1 <= math.MaxUint16
	}
	host, port, err := net.SplitHostPort(w.Address)
	number, _ := strconv.ParseUint(port, 10, 32)
	return err == nil && host != "" && number > 0 && number <= math.MaxUint16
}
