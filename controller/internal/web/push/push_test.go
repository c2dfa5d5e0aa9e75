package push

import (
	"crypto/ecdh"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The figures are those of the example in RFC 8291, section 5.
func TestEncryptionMatchesTheStandardsExample(t *testing.T) {
	private, _ := decode("yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw")
	own, err := ecdh.P256().NewPrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	salt, _ := decode("DGv6ra1nlYgDCS1FRnbzlw")
	to := Keys{P256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4", Auth: "BTBZMqHH6r4Tts7J_aSIgg"}
	body, err := encrypt([]byte("When I grow up, I want to be a watermelon"), 0, to, own, salt)
	const want = "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN"
	if err != nil || encode(body) != want {
		t.Errorf("got %s, %v", encode(body), err)
	}
}

// These checks are pure functions, and connect to nothing.
func TestOnlyPublicAddressesPass(t *testing.T) {
	for addresses, public := range map[string]bool{
		"8.8.8.8 17.188.0.1 100.128.0.1 2a00:1450::1 ::ffff:8.8.8.8 64:ff9b::808:808":                                                                true,
		"127.0.0.1 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255": false,
		":: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1":       false,
	} {
		for address := range strings.FieldsSeq(addresses) {
			address = net.JoinHostPort(address, "443")
			if dial, endpoint := checkDial("tcp", address, nil), checkEndpoint("https://"+address+"/x"); (dial == nil) != public || (endpoint == nil) != public {
				t.Errorf("%s: %v, %v", address, dial, endpoint)
			}
		}
	}
	for endpoint := range strings.FieldsSeq("http://example.com https://localhost https://a.LOCALHOST. https://box https://127.1 https://0x7f.0x1 https://u@example.com https:///x file:///x %") {
		if checkEndpoint(endpoint) == nil {
			t.Errorf("%s passes", endpoint)
		}
	}
}

func TestTransportChecksTheAddressWhenItDials(t *testing.T) {
	own := httptest.NewUnstartedServer(nil)
	own.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("it connected") }
	own.StartTLS()
	defer own.Close()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, own.URL, nil)
	if _, err := publicTransport().RoundTrip(request); !errors.Is(err, errNotPublic) {
		t.Errorf("got %v", err)
	}
}
