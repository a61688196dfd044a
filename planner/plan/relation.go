package plan

import (
	"slices"

	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// RelationKind tells streams from tables.
type RelationKind string

// The kinds of relation.
const (
	Stream RelationKind = "stream"
	Table  RelationKind = "table"
	// View is a system relation computed when it is read. It has no key and cannot be followed.
	View RelationKind = "system view"
	// SavedQuery is what CREATE VIEW makes: a name for the SELECT in Definition.
	SavedQuery RelationKind = "view"
)

// DefaultIdleTimeout is ten seconds.
const DefaultIdleTimeout = 10_000_000

// Relation is a stream or table in the catalog.
type Relation struct {
	// ID is never reused, and names the relation's storage. The engine assigns it.
	ID      uint64
	Name    string
	Kind    RelationKind
	Columns []Column
	// Order lists the positions of Columns as users see them, if that is not their own order.
	Order []int `json:",omitempty"`
	// Key lists the positions of a stream's KEY columns, or of a table's key:
	// the group's columns and then, if windowed, the window's start and end.
	Key []int `json:",omitempty"`
	// Window is set for a windowed table, and for a stream whose Key likewise ends in a window's bounds.
	Window  *window.Spec `json:",omitempty"`
	Changes Changes      `json:",omitempty"`

	// TimeColumn names the event-time column: a TIMESTAMP, epoch milliseconds
	// or ISO 8601 text. If it is empty, the record's own time is used.
	TimeColumn string `json:",omitempty"`
	// TimeFormat is the Java pattern of that text, if it is not ISO 8601.
	TimeFormat string `json:",omitempty"`
	// Restamped is true if the query that made the relation gives rows a time to which its watermark does not apply.
	Restamped bool `json:",omitempty"`
	// ProcessingTime gives rows the wall clock's time instead.
	ProcessingTime bool `json:",omitempty"`
	// ClockColumn names the column declared AS PROCTIME(). It is computed, and so is not among Columns.
	ClockColumn string `json:",omitempty"`
	// RowWindow is set if each row belongs to one of these windows, and has its window_time as its
	// time. Grace is how far past the window's end the watermark may be when a row comes.
	RowWindow *window.Spec `json:",omitempty"`
	// HasWatermark is true if the stream, or the one that it derives from, declares a WATERMARK.
	// It is also true of what derives from processing time.
	HasWatermark bool `json:",omitempty"`
	// Delay is the declared watermark delay in microseconds.
	Delay int64 `json:",omitempty"`
	// IdleTimeout is how long a drained partition is silent before it counts as idle, in
	// microseconds. Zero means DefaultIdleTimeout.
	IdleTimeout int64 `json:",omitempty"`
	// AdvanceWhenIdle lets the watermark follow the clock while every partition is idle.
	AdvanceWhenIdle bool `json:",omitempty"`
	// Retention is how long stored rows are kept, in microseconds. Zero keeps them.
	Retention int64 `json:",omitempty"`
	// FailOnError stops a reader at a bad or late record instead of setting it aside.
	FailOnError bool `json:",omitempty"`
	// ReadOnly is true of what CREATE SOURCE declares.
	ReadOnly bool `json:",omitempty"`
	// Derived is true if a CREATE … AS SELECT made the relation.
	Derived bool `json:",omitempty"`
	// Definition is a saved query's text, in which unquoted names fold to upper case if
	// DefinedInUpperCase. Uses lists the relations that it names.
	Definition         string   `json:",omitempty"`
	DefinedInUpperCase bool     `json:",omitempty"`
	Uses               []string `json:",omitempty"`

	Connector Connector
}

// Column is a column of a relation.
type Column struct {
	types.Column
	// Hidden columns complete a table's key. SELECT * leaves them out.
	Hidden bool `json:",omitempty"`
	Role   Role `json:",omitempty"`
	// InKey marks a column of a table that a Kafka record's key tells already, and its value leaves out.
	InKey bool `json:",omitempty"`
	// Stamp marks a hidden column that is no part of the key, and holds the timestamp of the row's Kafka record.
	Stamp bool `json:",omitempty"`
	// Headers marks a column filled from a Kafka record's headers: with HeaderName, the BYTES of
	// the last of that name, and otherwise all, as ARRAY<STRUCT<key VARCHAR, value BYTES>>.
	Headers    bool   `json:",omitempty"`
	HeaderName string `json:",omitempty"`
	// Added marks a column that the relation gained after it was created, and that earlier rows lack.
	Added bool `json:",omitempty"`
	// Dropped marks a hidden column that a replacement has removed. It keeps its position, is not listed, and is NULL in later rows.
	Dropped bool `json:",omitempty"`
}

// Role is what a derived column is known to hold, under whatever name.
type Role string

// The roles. The bounds are those of the relation's RowWindow.
const (
	EventTime   Role = "time"
	WindowStart Role = "start"
	WindowEnd   Role = "end"
)

// Types returns the type of every column, hidden ones included.
func (r *Relation) Types() []types.Type {
	list := make([]types.Type, len(r.Columns))
	for i, c := range r.Columns {
		list[i] = c.Type
	}
	return list
}

// Listed returns the position of every column but the dropped, hidden ones included, in the order that users see.
func (r *Relation) Listed() []int {
	if r.Order != nil {
		return slices.Clone(r.Order)
	}
	positions := make([]int, len(r.Columns))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// GroupKey returns Key without the bounds of the window.
func (r *Relation) GroupKey() []int {
	if r.Window != nil {
		return r.Key[:len(r.Key)-2]
	}
	return r.Key
}

// ValueColumns returns the positions of the columns that a Kafka record has in its value.
func (r *Relation) ValueColumns() (positions []int) {
	for i, c := range r.Columns {
		if !c.Hidden && !c.InKey && !c.Headers && !slices.Contains(r.GroupKey(), i) {
			positions = append(positions, i)
		}
	}
	return positions
}

// ConnectorKind names where a relation's rows live.
type ConnectorKind string

// The connectors.
const (
	Native    ConnectorKind = "native"
	Kafka     ConnectorKind = "kafka"
	File      ConnectorKind = "file"
	Postgres  ConnectorKind = "postgres"
	Datagen   ConnectorKind = "datagen"
	Blackhole ConnectorKind = "blackhole"
)

// Connector is a checked WITH clause. The pointer that matches Kind is set.
type Connector struct {
	Kind     ConnectorKind
	Kafka    *KafkaOptions    `json:",omitempty"`
	File     *FileOptions     `json:",omitempty"`
	Postgres *PostgresOptions `json:",omitempty"`
	Datagen  *DatagenOptions  `json:",omitempty"`
	// Connection names the Kafka cluster or the database, unless it is the default cluster or has a URL.
	Connection string `json:",omitempty"`
	// Registry names a topic's Schema Registry, unless it is the cluster's.
	Registry string `json:",omitempty"`
}

// KafkaOptions describes a topic.
type KafkaOptions struct {
	Topic        string
	KeyFormat    Format
	ValueFormat  Format
	KeyOptions   FormatOptions `json:",omitzero"`
	ValueOptions FormatOptions `json:",omitzero"`
	// PassesNullKeys writes a null key for one of several columns that are all NULL, as the source's was.
	PassesNullKeys bool `json:",omitempty"`
	// Partitions and Replicas are for creating the topic. Zero means not given.
	Partitions int32 `json:",omitempty"`
	Replicas   int16 `json:",omitempty"`
	// So are RetentionMillis, where -1 is for ever, and CleanupPolicy.
	RetentionMillis int64  `json:",omitempty"`
	CleanupPolicy   string `json:",omitempty"`
	// UsualRetention is the brokers' retention in milliseconds, if a query made the topic and left that to them.
	UsualRetention int64 `json:",omitempty"`
	// TopicID is the id that the topic had when the relation was made, by which two connections are seen to reach one topic.
	TopicID string `json:",omitempty"`
	// Compression is for writing, and Snappy if empty.
	Compression Compression `json:",omitempty"`
	// Start is the time, in microseconds, of the first record that queries read.
	Start *int64 `json:",omitempty"`
}

// PostgresOptions describes a table to write. URL may hold a password: never show it.
type PostgresOptions struct {
	URL   string
	Table string
}

// DatagenOptions describes generated rows.
type DatagenOptions struct {
	// Rate is rows a second of event time.
	Rate int64
	// Rows ends the stream, which is then generated at full speed. Zero follows the clock for ever.
	Rows int64 `json:",omitempty"`
	Seed int64 `json:",omitempty"`
	// Start is the first row's time in microseconds.
	Start int64
	// Fields holds, by column name, how to draw its values.
	Fields map[string]string `json:",omitempty"`
}
