package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/connectors/registry"
	"github.com/chronos-sql/chronos/internal/engine"
)

// connectionFlags say how to log in to other systems.
type connectionFlags struct {
	KafkaConfig string `placeholder:"FILE" help:"A Kafka client's properties file, with the brokers and their TLS and SASL settings."`
	SecretsDir  string `placeholder:"DIR" help:"Let connections read secrets from the files in this folder. Without it, serve allows no file and run allows any."`
}

// confineSecrets applies --secrets-dir to a configuration that has its file root.
func (f *engineFlags) confineSecrets(config *engine.Config) (err error) {
	if f.SecretsDir == "" {
		return nil
	}
	if config.Secrets.Files, err = file.Within(f.SecretsDir); err != nil {
		return fmt.Errorf("--secrets-dir: %w", err)
	}
	secrets, err := config.Secrets.Files.Resolve(".")
	if err != nil {
		return err
	}
	if _, err := config.Files.Resolve(secrets); f.FileRoot != "" && err == nil {
		return errors.New("--secrets-dir lies inside --file-root, where any query could read the secrets")
	}
	return nil
}

// configureKafka sets the default cluster and its registry.
func (f *engineFlags) configureKafka(config *engine.Config) (err error) {
	var client connection.ClientFile
	if f.KafkaConfig != "" {
		text, err := os.ReadFile(f.KafkaConfig)
		if err == nil {
			client, err = connection.ParseClientFile(text, f.Kafka, f.SchemaRegistry)
		}
		if err != nil {
			return fmt.Errorf("--kafka-config %s: %w", f.KafkaConfig, err)
		}
	}
	config.Kafka, config.KafkaSettings = f.Kafka, client.Kafka
	switch {
	case !client.Registry.Has(connection.URL):
		config.Registry, err = f.registry()
	case f.SchemaRegistryUser+f.SchemaRegistryPassword+f.SchemaRegistryCA != "":
		err = errors.New("the Schema Registry's security is given both by flags and by --kafka-config")
	default:
		config.Registry, err = registry.NewWith(client.Registry)
	}
	return err
}
