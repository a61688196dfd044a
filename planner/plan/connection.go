package plan

import "strings"

// ConnectionKind is the kind of system that a connection reaches.
type ConnectionKind string

// The kinds of connection.
const (
	KafkaConnection    ConnectionKind = "kafka"
	PostgresConnection ConnectionKind = "postgres"
	RegistryConnection ConnectionKind = "schema registry"
)

// DefaultConnection is what statements call the cluster and the registry that the command line gives.
const DefaultConnection = "default"

// Connection says how to reach another system and log in to it. One in the catalog holds no secret.
type Connection struct {
	Name string
	Kind ConnectionKind
	// Properties is keyed by the properties' own names, never their aliases.
	Properties map[string]Setting
}

// Setting is a property's value, or where to find it.
type Setting struct {
	From Origin `json:",omitempty"`
	// Text is the value, or the name of its variable or file.
	Text string
}

// Origin is where a setting's value is.
type Origin string

// The origins.
const (
	Written  Origin = ""
	FromEnv  Origin = "ENV"
	FromFile Origin = "FILE"
)

// String returns the setting as SQL.
func (s Setting) String() string {
	quoted := "'" + strings.ReplaceAll(s.Text, "'", "''") + "'"
	if s.From == Written {
		return quoted
	}
	return string(s.From) + "(" + quoted + ")"
}

// Compression names a codec of Kafka's record batches, or of files.
type Compression string

// The codecs.
const (
	Uncompressed Compression = "none"
	Gzip         Compression = "gzip"
	Snappy       Compression = "snappy"
	LZ4          Compression = "lz4"
	Zstd         Compression = "zstd"
)
