package settings

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

func (v values) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	trusted, err := v.store("ssl.truststore", "ssl.truststore.certificates", v["ssl.truststore.certificates"])
	if err != nil {
		return nil, err
	}
	if trusted != nil {
		config.RootCAs = pool(trusted.certificates)
	}
	own, err := v.store("ssl.keystore", "ssl.keystore.key and ssl.keystore.certificate.chain", v["ssl.keystore.key"]+v["ssl.keystore.certificate.chain"])
	if err != nil {
		return nil, err
	}
	if own != nil {
		identity, err := own.identity(v["ssl.key.password"])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", own.name, err)
		}
		config.Certificates = []tls.Certificate{identity}
	}
	// Empty, it waives the host's name, and not the chain.
	if algorithm, set := v["ssl.endpoint.identification.algorithm"]; set && algorithm == "" {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: config.RootCAs, Intermediates: pool(state.PeerCertificates[1:])})
			return err
		}
	}
	return config, nil
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, c := range certificates {
		p.AddCert(c)
	}
	return p
}

// store reads the PEM text that stands in the settings, or else the file that they
// name. It is nil if there is neither.
func (v values) store(prefix, inlineName, inline string) (s *store, err error) {
	path := v[prefix+".location"]
	switch {
	case inline != "":
		s = &store{name: inlineName}
		err = s.readPEM(inline)
	case path != "":
		shown, _, _ := strings.Cut(path, "=") // a backslash at its end has joined the next setting to it
		s = &store{name: prefix + ".location " + shown}
		var data []byte
		data, err = readSmall(path)
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		} else if err == nil {
			err = s.readFile(data, path, prefix, v[prefix+".password"])
		}
	default:
		return nil, nil
	}
	if err == nil && len(s.certificates) == 0 {
		err = errors.New("holds no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return s, nil
}

// identity is the store's key, with its own certificate first.
func (s *store) identity(password string) (tls.Certificate, error) {
	key, err := s.privateKey(password)
	if err != nil {
		return tls.Certificate{}, err
	}
	leaf := -1
	if signer, ok := key.(crypto.Signer); ok {
		leaf = slices.IndexFunc(s.certificates, func(c *x509.Certificate) bool {
			public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
			return ok && public.Equal(signer.Public())
		})
	}
	if leaf < 0 {
		return tls.Certificate{}, errors.New("no certificate belongs to the private key")
	}
	identity := tls.Certificate{PrivateKey: key, Certificate: [][]byte{s.certificates[leaf].Raw}}
	for _, c := range s.certificates {
		if !c.Equal(s.certificates[leaf]) {
			identity.Certificate = append(identity.Certificate, c.Raw)
		}
	}
	return identity, nil
}
