package connection

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Java's tools write any of three formats under a name that ends in .jks, and its clients go by the content.
func isPEM(store []byte) bool { return bytes.Contains(store, []byte("-----BEGIN ")) }
func isJKS(store []byte) bool { return bytes.HasPrefix(store, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// TLS returns a configuration with the certificates as they are now. It names no server.
func (s Settings) TLS() (*tls.Config, error) {
	config := &tls.Config{}
	if s.Has(SSLCA) {
		config.RootCAs = x509.NewCertPool()
		if err := s.trust(config.RootCAs); err != nil {
			return nil, err
		}
	}
	if s.Has(sslKey) {
		identity, err := s.identity()
		if err != nil {
			return nil, err
		}
		// It is offered even if the server would not accept its issuer, so that the server says so.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil }
	}
	switch s.Value(sslVerify) {
	case "ca":
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyIssuer(state.PeerCertificates, config.RootCAs) }
	case "off":
		config.InsecureSkipVerify = true
	}
	return config, nil
}

// verifyIssuer checks a server's chain, whatever host it is for.
func verifyIssuer(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

// trust adds the connection's authorities to a pool.
func (s Settings) trust(pool *x509.CertPool) error {
	store, err := s.bytes(SSLCA)
	password, passwordErr := s.Read(sslCAPassword)
	if err := cmp.Or(err, passwordErr); err != nil {
		return err
	}
	var authorities []*x509.Certificate
	switch {
	case isPEM(store):
		if pool.AppendCertsFromPEM(store) {
			return nil
		}
	case isJKS(store):
		authorities, err = trustedInJKS(store, password)
	default:
		authorities, err = pkcs12.DecodeTrustStore(store, password)
	}
	if err != nil || len(authorities) == 0 {
		return s.errUnusable(SSLCA, "holds no certificate that can be read").
			WithHint("Give FILE('name') of PEM text, or of a JKS or PKCS12 store with its %s.", sslCAPassword)
	}
	for _, authority := range authorities {
		pool.AddCert(authority)
	}
	return nil
}

func trustedInJKS(store []byte, password string) (authorities []*x509.Certificate, err error) {
	entries := keystore.New()
	if err := entries.Load(bytes.NewReader(store), []byte(password)); err != nil {
		return nil, err
	}
	for _, alias := range entries.Aliases() {
		if entry, err := entries.GetTrustedCertificateEntry(alias); err == nil {
			authority, err := x509.ParseCertificate(entry.Certificate.Content)
			if err != nil {
				return nil, err
			}
			authorities = append(authorities, authority)
		}
	}
	return authorities, nil
}

// identity returns the client's own certificate and key.
func (s Settings) identity() (identity tls.Certificate, err error) {
	store, err := s.bytes(sslKey)
	chain, chainErr := s.bytes(sslCertificate)
	keyPassword, keyErr := s.Read(sslKeyPassword)
	storePassword, storeErr := s.Read(sslKeystorePassword)
	if err := cmp.Or(err, chainErr, keyErr, storeErr); err != nil {
		return identity, err
	}
	switch {
	case isPEM(store) && bytes.Contains(store, []byte("ENCRYPTED")):
		return identity, s.errUnusable(sslKey, "is encrypted PEM, which is not supported").
			WithHint("Decrypt it with openssl pkey, or put it in a PKCS12 store.")
	case isPEM(store) && len(chain) == 0:
		identity, err = tls.X509KeyPair(store, store)
	case isPEM(store):
		identity, err = tls.X509KeyPair(chain, store)
	case isJKS(store):
		identity, err = identityInJKS(store, cmp.Or(storePassword, keyPassword), cmp.Or(keyPassword, storePassword))
	default:
		identity, err = identityInPKCS12(store, cmp.Or(storePassword, keyPassword))
	}
	if err != nil {
		return identity, s.errUnusable(sslKey, "holds no key with a matching certificate").
			WithHint("Give a key in PEM with its %s, or a JKS or PKCS12 store with its %s.", sslCertificate, sslKeystorePassword)
	}
	return identity, nil
}

func identityInJKS(store []byte, storePassword, keyPassword string) (identity tls.Certificate, err error) {
	entries := keystore.New(keystore.WithOrderedAliases())
	if err := entries.Load(bytes.NewReader(store), []byte(storePassword)); err != nil {
		return identity, err
	}
	for _, alias := range entries.Aliases() {
		if entry, err := entries.GetPrivateKeyEntry(alias, []byte(keyPassword)); err == nil {
			for _, certificate := range entry.CertificateChain {
				identity.Certificate = append(identity.Certificate, certificate.Content)
			}
			identity.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
			return identity, err
		}
	}
	return identity, errors.New("no key")
}

func identityInPKCS12(store []byte, password string) (tls.Certificate, error) {
	key, leaf, issuers, err := pkcs12.DecodeChain(store, password)
	if err != nil {
		return tls.Certificate{}, err
	}
	identity := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range issuers {
		identity.Certificate = append(identity.Certificate, issuer.Raw)
	}
	return identity, nil
}
