package settings

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"logtool/pkg/internal/fixture"
)

const login = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "

func load(t *testing.T, text string) (*Client, error) {
	path := filepath.Join(t.TempDir(), "client.properties")
	fixture.Write(t, path, []byte(text))
	return Load(path)
}

func TestPasswordsAsPeopleWriteThem(t *testing.T) {
	for options, want := range map[string]string{
		`username="ops" password="secret";`:                         "secret",
		"\\\n\tusername = 'ops' \\\n  password = 'a \"b\"' ;  ":     `a "b"`,
		`password=se-cr_et$1 username=ops;`:                         "se-cr_et$1",
		`username="ops"password="a;b=c//d/*e*/ ${f} #g";`:           "a;b=c//d/*e*/ ${f} #g",
		`username="ops" password="a\\"b\\\\c\\101\\t\\q\u00e4";`:    "a\"b\\cA\tqä",
		`username="ops" password="username='x'";`:                   "username='x'",
		`username="ops" password="new" /* password="old" */; // hm`: "new",
		`username="ops" password="last";\`:                          "last",
	} {
		text := "# a comment\n" + login + options
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		fixture.Must(t, err)
		for _, saved := range []string{text, text + "\n", "\ufeff" + text, wide, strings.ReplaceAll(text, "\n", "\r\n"), strings.Replace(text, "PLAIN\n", "PLAIN \t\n", 1)} {
			c, err := load(t, saved)
			if err != nil {
				t.Fatalf("%q: %v", saved, err)
			}
			_, sent, err := c.Login.Authenticate(t.Context(), "")
			if err != nil || string(sent) != "\x00ops\x00"+want {
				t.Errorf("%q logs in with %q, %v", saved, sent, err)
			}
		}
	}
}

func TestMistakesNameTheCauseAndNoPassword(t *testing.T) {
	for text, want := range map[string]string{
		login + `username="ops" password="hunter2"`:            "does not read",
		login + `username="ops" password="hunter2;`:            "does not read",
		login + "username=\"ops\" \\ \n password=\"hunter2\";": "no space after it",
		login + `password="hunter2";`:                          "does not read",
		login + `username="ops" password="\uhunter2";`:         "line 3",
		"a=b\n=hunter2": "line 2",
		"security.protocol=SASL_SSL\nsasl.mechanism=PLAIN":                                   "sasl.jaas.config is missing",
		"security.protocol=SASL_SSL":                                                         "Kerberos",
		"security.protocol=SSL\\\nssl.key.password=hunter2":                                  "security.protocol is not",
		"compression.type=lz4\\\nssl.key.password=hunter2":                                   "compression.type is not",
		"delivery.timeout.ms=hunter2":                                                        "delivery.timeout.ms is not",
		"config.providers=file":                                                              "config.providers",
		"security.protocol=SSL\nssl.truststore.location=gone\\\nssl.key.password=hunter2":    "ssl.truststore.location gone",
		"security.protocol=SSL\nssl.truststore.location=login.go":                            "is not PEM, nor PKCS#12",
		"security.protocol=SSL\nssl.keystore.key=hunter2":                                    "holds no certificate",
		"security.protocol=SSL\nssl.keystore.key=-----BEGIN CERTIFICATE-----hunter2-----END": "certificate 1",
		strings.Repeat("#", maxFileBytes+1):                                                  "past the limit",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%.200q: %v, want %q", text, err, want)
		}
	}
}

func TestTheHostsNameIsCheckedUnlessWaived(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	trusted := filepath.Join(t.TempDir(), "ca.pem")
	fixture.Write(t, trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for more, connects := range map[string]bool{"": false, "ssl.endpoint.identification.algorithm=https": false, "ssl.endpoint.identification.algorithm= ": true} {
		c, err := load(t, "security.protocol=ssl\nssl.truststore.location="+filepath.ToSlash(trusted)+"\n"+more)
		fixture.Must(t, err)
		c.TLS.ServerName = "another.invalid"
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), c.TLS)
		if err == nil {
			fixture.Must(t, conn.Close())
		}
		if (err == nil) != connects {
			t.Errorf("with %q: %v", more, err)
		}
	}
}

func TestAKeyThatTakesTooMuchWorkIsRefused(t *testing.T) {
	for refused, lists := range map[bool][][]int{false: {{600_000, 32}, {16384, 8, 1}}, true: {{maxWork + 1}, {1 << 20, 1 << 10, 1}}} {
		for _, numbers := range lists {
			der := []byte("\x04\x04salt")
			for _, n := range numbers {
				number, err := asn1.Marshal(n)
				fixture.Must(t, err)
				der = append(der, number...)
			}
			der, err := asn1.Marshal(pkix.AlgorithmIdentifier{Algorithm: asn1.ObjectIdentifier{1, 2}, Parameters: asn1.RawValue{Tag: asn1.TagSequence, IsCompound: true, Bytes: der}})
			fixture.Must(t, err)
			_, keyErr := (&store{keyKind: "ENCRYPTED PRIVATE KEY", keyDER: der}).privateKey("")
			for _, err := range []error{keyErr, new(store).readFile(der, "", "", "")} {
				if err == nil || strings.Contains(err.Error(), "iterations") != refused {
					t.Errorf("%v: %v", numbers, err)
				}
			}
		}
	}
}
