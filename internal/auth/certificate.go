package auth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// The files of a generated certificate, in the data directory, and how long it lasts.
const (
	certificateFile = "server.crt"
	keyFile         = "server.key"
	validYears      = 10
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// Certificate is the server's TLS certificate. Each new connection gets what its files then hold.
type Certificate struct {
	certPath, keyPath string
	log               *slog.Logger

	mu sync.Mutex
	// certPEM and keyPEM are the files as last read, and current the last pair of them that was valid.
	certPEM, keyPEM []byte
	current         *tls.Certificate
}

// LoadCertificate reads a PEM chain and its key. If the files later change for the worse, that is reported to log.
func LoadCertificate(certPath, keyPath string, log *slog.Logger) (*Certificate, error) {
	c := &Certificate{certPath: certPath, keyPath: keyPath, log: log}
	if err := c.reload(); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot use the TLS certificate %s with the key %s: %v", certPath, keyPath, err)
	}
	return c, nil
}

// OwnCertificate returns the certificate in a data directory. If there is none, it
// signs one for loopback, the machine's name and host, which may be empty.
func OwnCertificate(dataDir, host string, log *slog.Logger) (*Certificate, error) {
	certPath, keyPath := filepath.Join(dataDir, certificateFile), filepath.Join(dataDir, keyFile)
	if !missing(certPath) && !missing(keyPath) {
		c, err := LoadCertificate(certPath, keyPath, log)
		if err != nil {
			return nil, sqlerr.From(err).WithHint("Delete both files to have a new certificate generated.")
		}
		return c, nil
	}
	certPEM, keyPEM, err := selfSign(host)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	// In this order, no crash leaves a certificate beside another's key.
	if err = os.RemoveAll(certPath); err == nil {
		err = writePrivate(keyPath, keyPEM)
	}
	if err == nil {
		err = writePrivate(certPath, certPEM)
	}
	if err != nil {
		// A server with a full disk must still start, so that something can be dropped.
		log.Warn("cannot store the generated TLS certificate, so the next start makes another", "error", err)
	}
	return &Certificate{certPath: certPath, keyPath: keyPath, log: log, current: &pair}, nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func selfSign(host string) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Chronos"}, NotBefore: now.AddDate(0, 0, -1), NotAfter: now.AddDate(validYears, 0, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	machine, _ := os.Hostname() // Without it, the other names serve.
	for _, name := range []string{"localhost", "127.0.0.1", "::1", machine, host} {
		if ip := net.ParseIP(name); ip != nil && !ip.IsUnspecified() {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if ip == nil && hostName.MatchString(name) {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), err
}

// reload fails once for each change that leaves the files unusable.
func (c *Certificate) reload() error {
	certPEM, certErr := os.ReadFile(c.certPath)
	keyPEM, keyErr := os.ReadFile(c.keyPath)
	if c.current != nil && bytes.Equal(certPEM, c.certPEM) && bytes.Equal(keyPEM, c.keyPEM) {
		return nil
	}
	c.certPEM, c.keyPEM = certPEM, keyPEM
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err = cmp.Or(certErr, keyErr, err); err == nil {
		c.current = &pair
	}
	return err
}

func (c *Certificate) latest() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.reload(); err != nil {
		c.log.Warn("the TLS certificate's files have changed but cannot be used, so the last one stays", "error", err)
	}
	return c.current
}

// Config returns the settings of a server that speaks the given ALPN protocols.
func (c *Certificate) Config(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: protocols,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.latest(), nil },
	}
}

// Accept is the server's side of a handshake. It also returns what binds a SCRAM exchange
// to the connection: a hash of the certificate, or nil if its kind of signature defines none.
func (c *Certificate) Accept(ctx context.Context, socket net.Conn, protocol string) (_ *tls.Conn, binding []byte, err error) {
	shown, config := c.latest(), c.Config(protocol)
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return shown, nil }
	// PostgreSQL's clients do not resume, and small first records would only cost them system calls.
	config.SessionTicketsDisabled, config.DynamicRecordSizingDisabled = true, true
	if bound, err := scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{shown.Leaf}}); err == nil {
		binding = bound.Data
	}
	secured := tls.Server(socket, config)
	return secured, binding, secured.HandshakeContext(ctx)
}
