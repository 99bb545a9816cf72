package settings

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
)

// Any file gives a client or an error, which quotes no password.
func FuzzProperties(f *testing.F) {
	for _, seed := range []string{
		login + "username=\"a\" \\\r\n password='hunter2';", "\xff\xfea\x00=\x00b\x00", "! note\ncompression.type : lz4\ndelivery.timeout.ms 5\nclient.id=\\u00e4\xe4",
		"security.protocol=SSL\nssl.key.password=hunter2\nssl.keystore.key=-----BEGIN CERTIFICATE-----hunter2-----END",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 8, len(data))
		v, err := parse(data)
		var c *Client
		if err == nil {
			maps.DeleteFunc(v, func(key, _ string) bool { return strings.HasSuffix(key, ".location") }) // no file is opened
			c, err = v.client()
		}
		if err != nil && strings.Contains(err.Error(), "hunter") {
			t.Fatal(err)
		} else if err == nil && (c.Patience <= 0 || (c.TLS != nil) != strings.HasSuffix(c.Protocol, "SSL") || (c.Login != nil) != strings.HasPrefix(c.Protocol, "SASL")) {
			t.Fatalf("got %+v", c)
		}
	})
}

// The options of a login module that parses, and any password, come back once they are quoted.
func FuzzJAAS(f *testing.F) {
	f.Add(`M required a="b\"\101\n" c = 'd' /* e="f" */ g=h; // i`)
	f.Add("M optional ;")
	f.Add("a\n\"\\b")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	f.Fuzz(func(t *testing.T, text string) {
		options, ok := parseJAAS(text)
		if !ok {
			options = map[string]string{"password": text[:min(len(text), 12)]}
		}
		written := "M required "
		for name, value := range options {
			written += fmt.Sprintf(`%s="%s" `, name, quote(value))
		}
		if again, ok := parseJAAS(written + ";"); !ok || !maps.Equal(again, options) {
			t.Fatalf("%q comes back as %q", options, again)
		}
	})
}

// A key store opens or gives an error, as PKCS#12, as PEM, or as what a block of PEM holds.
func FuzzStore(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(random, template, template, key.Public(), key)
	fixture.Must(f, err)
	certificate, err := x509.ParseCertificate(der)
	fixture.Must(f, err)
	add := func(kind uint8) func([]byte, error) {
		return func(data []byte, err error) {
			fixture.Must(f, err)
			f.Add(data, kind)
		}
	}
	encoder := pkcs12.Modern.WithIterations(1).WithRand(random)
	add(0)(encoder.Encode(key, certificate, nil, "secret"))
	add(0)(pkcs12.Passwordless.EncodeTrustStore([]*x509.Certificate{certificate}, ""))
	add(0)(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil)
	add(1)(x509.MarshalPKCS8PrivateKey(key))
	for _, cipher := range []pkcs8.Cipher{pkcs8.AES128CBC, pkcs8.TripleDESCBC} {
		add(2)(pkcs8.MarshalPrivateKey(key, []byte("secret"), &pkcs8.Opts{Cipher: cipher, KDFOpts: pkcs8.PBKDF2Opts{SaltSize: 8, IterationCount: 1, HMACHash: crypto.SHA256}}))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind uint8) {
		fuzzing.Bound(t, 8, len(data))
		if n := work(data, 0); n > 1000 && n <= maxWork {
			return // it is slow by design
		}
		s := &store{keyKind: []string{"", "PRIVATE KEY", "ENCRYPTED PRIVATE KEY"}[kind%3]}
		var err error
		if s.keyKind == "" {
			err = s.readFile(data, "store", "ssl.keystore", "secret")
		} else {
			s.keyDER, s.certificates = data, []*x509.Certificate{certificate}
		}
		if err == nil {
			pool(s.certificates)
			identity, err := s.identity("secret")
			if err == nil && (identity.PrivateKey == nil || len(identity.Certificate) == 0) {
				t.Fatalf("got %+v", identity)
			}
		}
	})
}
