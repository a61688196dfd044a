package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/chronos-sql/chronos/connectors/registry"
)

// registryFlags name the Schema Registry that goes with --kafka.
type registryFlags struct {
	SchemaRegistry         string `placeholder:"URL" help:"The Schema Registry, for the formats AVRO, PROTOBUF and JSON_SR."`
	SchemaRegistryUser     string `placeholder:"NAME" help:"Its user, in place of any in the URL."`
	SchemaRegistryPassword string `placeholder:"SECRET" help:"Its password. Others can read a command line, so give this in the environment."`
	SchemaRegistryCA       string `placeholder:"FILE" name:"schema-registry-ca" help:"The authorities that may sign its certificate, in PEM. Default: the system's."`
}

// registry returns nil if none is named.
func (f *registryFlags) registry() (*registry.Client, error) {
	if f.SchemaRegistry == "" {
		return nil, nil
	}
	options := registry.Options{URL: f.SchemaRegistry, User: f.SchemaRegistryUser, Password: f.SchemaRegistryPassword}
	if f.SchemaRegistryCA != "" {
		pem, err := os.ReadFile(f.SchemaRegistryCA)
		if err != nil {
			return nil, fmt.Errorf("--schema-registry-ca: %w", err)
		}
		options.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !options.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--schema-registry-ca: %s holds no certificate in PEM", f.SchemaRegistryCA)
		}
	}
	return registry.New(options)
}
