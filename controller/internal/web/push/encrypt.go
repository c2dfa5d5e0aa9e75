package push

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	recordSize = 4096
	// tokenLifetime leaves room for a wrong clock within the 24 hours that push services allow.
	tokenLifetime = 12 * time.Hour
)

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func decode(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
}

// Keys are a subscription's, in base64url.
type Keys struct {
	P256dh string `json:"p256dh"`
	Auth   string `json:"auth"`
}

func (k Keys) parse() (browser *ecdh.PublicKey, auth []byte, _ error) {
	point, pointErr := decode(k.P256dh)
	browser, keyErr := ecdh.P256().NewPublicKey(point)
	auth, authErr := decode(k.Auth)
	if errors.Join(pointErr, keyErr, authErr) != nil || len(auth) != 16 {
		return nil, nil, wire.Errorf(wire.CodeUsage, "the subscription's keys are not valid; turn notifications off and on again")
	}
	return browser, auth, nil
}

// encrypt makes the body of a push message as RFC 8291 says, from a key and a 16-byte salt that are used once.
// The padding hides the text's length.
func encrypt(text []byte, padding int, to Keys, own *ecdh.PrivateKey, salt []byte) ([]byte, error) {
	browser, auth, err := to.parse()
	if err != nil {
		return nil, err
	}
	shared, err := own.ECDH(browser)
	if err != nil {
		return nil, err
	}
	public := own.PublicKey().Bytes()
	secret, secretErr := hkdf.Key(sha256.New, shared, auth, "WebPush: info\x00"+string(browser.Bytes())+string(public), 32)
	key, keyErr := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: aes128gcm\x00", 16)
	nonce, nonceErr := hkdf.Key(sha256.New, secret, salt, "Content-Encoding: nonce\x00", 12)
	block, blockErr := aes.NewCipher(key)
	if err := errors.Join(secretErr, keyErr, nonceErr, blockErr); err != nil {
		return nil, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	const lastRecord = 2
	header := slices.Concat(salt, binary.BigEndian.AppendUint32(nil, recordSize), []byte{byte(len(public))}, public)
	return gcm.Seal(header, nonce, slices.Concat(text, []byte{lastRecord}, make([]byte, padding)), nil), nil
}

type claims struct {
	Audience string `json:"aud"`
	Expires  int64  `json:"exp"`
	Subject  string `json:"sub"`
}

// authorization proves to a push service that this is the server that the browser subscribed to, as RFC 8292 says.
func authorization(key *ecdsa.PrivateKey, service, contact string) (string, error) {
	payload, err := json.Marshal(claims{service, time.Now().Add(tokenLifetime).Unix(), contact})
	if err != nil {
		return "", err
	}
	token := encode([]byte(`{"typ":"JWT","alg":"ES256"}`)) + "." + encode(payload)
	digest := sha256.Sum256([]byte(token))
	r, s, err := ecdsa.Sign(rand.Reader, key, digest[:])
	if err != nil {
		return "", err
	}
	signature := slices.Concat(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32)))
	public, err := key.PublicKey.Bytes()
	return "vapid t=" + token + "." + encode(signature) + ", k=" + encode(public), err
}
