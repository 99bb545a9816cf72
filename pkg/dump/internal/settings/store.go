package settings

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

var pemBlock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)-----BEGIN ([A-Z ]+)-----(.*?)-----END`) })

// store is what a key store or a trust store holds.
type store struct {
	name         string
	certificates []*x509.Certificate
	key          crypto.PrivateKey // of PKCS#12
	keyKind      string            // of PEM, with its bytes
	keyDER       []byte
}

// refusePanic makes an error of what the libraries do when a cipher's lengths are wrong.
func refusePanic(err *error) {
	if recover() != nil {
		*err = errors.New("its encrypted part is damaged")
	}
}

// readFile goes by the content, as Java does: its default type, JKS, takes PKCS#12 too.
func (s *store) readFile(data []byte, path, prefix, password string) (err error) {
	defer refusePanic(&err)
	switch {
	case bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")), bytes.HasPrefix(data, []byte("\xce\xce\xce\xce")):
		return fmt.Errorf("is in Java's own format (JKS or JCEKS), not PKCS#12 or PEM. Convert it, and name the new file: "+
			"keytool -importkeystore -srckeystore '%[1]s' -destkeystore '%[1]s.p12' -deststoretype PKCS12", path)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return s.readPEM(string(data))
	}
	if err := checkWork(data); err != nil {
		return err
	}
	if s.certificates, err = pkcs12.DecodeTrustStore(data, password); err != nil { // one with a key may serve as either
		var first *x509.Certificate
		s.key, first, s.certificates, err = pkcs12.DecodeChain(data, password)
		s.certificates = append(s.certificates, first)
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return fmt.Errorf("%s.password is wrong or missing", prefix)
	} else if err != nil {
		return fmt.Errorf("is not PEM, nor PKCS#12 with trusted certificates or one key (%w). This makes PEM of any PKCS#12: openssl pkcs12 -nodes -in '%s'", err, path)
	}
	return nil
}

// readPEM takes blocks on one line too, as continued lines of a properties file leave them.
func (s *store) readPEM(text string) error {
	for _, block := range pemBlock().FindAllStringSubmatch(text, -1) {
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(block[2]), ""))
		switch kind := block[1]; {
		case strings.HasSuffix(kind, "PRIVATE KEY"):
			s.keyKind, s.keyDER = kind, der // if it is cut short, it does not parse
		case kind == "CERTIFICATE":
			var c *x509.Certificate
			if err == nil {
				c, err = x509.ParseCertificate(der)
			}
			if err != nil {
				return fmt.Errorf("certificate %d: %w", len(s.certificates)+1, err)
			}
			s.certificates = append(s.certificates, c)
		}
	}
	return nil
}

func (s *store) privateKey(password string) (key crypto.PrivateKey, err error) {
	defer refusePanic(&err)
	switch s.keyKind {
	case "":
		if s.key == nil {
			return nil, errors.New("holds no private key")
		}
		return s.key, nil
	case "ENCRYPTED PRIVATE KEY":
		if err := checkWork(s.keyDER); err != nil {
			return nil, err
		}
		key, err = pkcs8.ParsePKCS8PrivateKey(s.keyDER, []byte(password))
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(s.keyDER)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(s.keyDER)
	default:
		key, err = x509.ParsePKCS8PrivateKey(s.keyDER)
	}
	if err != nil {
		return nil, errors.New("the private key does not open: ssl.key.password is wrong or missing, or the key is damaged or under a cipher older than PBES2. " +
			"This rewrites an old one: openssl pkcs8 -topk8 -v2 aes256 -in KEY")
	}
	return key, nil
}
