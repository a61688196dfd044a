package setting

import (
	"slices"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
)

// The settings that the engine acts on.
const (
	DefaultReadOnly   = "default_transaction_read_only"
	IdentifierCase    = "identifier_case"
	IdleInTransaction = "idle_in_transaction_session_timeout"
	IdleSession       = "idle_session_timeout"
	IsSuperuser       = "is_superuser"
	KeyFormat         = "ksql.persistence.default.format.key"
	MinMessages       = "client_min_messages"
	OffsetReset       = "auto.offset.reset"
	ReadOnly          = "transaction_read_only"
	SessionUser       = "session_authorization"
	StatementTimeout  = "statement_timeout"
	TimeZone          = "TimeZone"
	TopicPrefix       = "ksql.output.topic.name.prefix"
	ValueFormat       = "ksql.persistence.default.format.value"
	WrapSingleValues  = "ksql.persistence.wrap.single.values"
)

// ServerVersion is the PostgreSQL release whose behaviour clients may count on. An older psql would warn of it.
const ServerVersion, serverVersionNumber = "14.0", "140000"

// All lists the settings, in the order of SHOW ALL. It must not be changed.
var All = append([]Setting{
	reported(Setting{Name: "application_name", Summary: "The client's name for itself.", accept: anything}),
	offsetReset,
	choice("bytea_output", "The text form of BYTES.", "hex"),
	reported(Setting{Name: "client_encoding", Default: "UTF8", Summary: "The client's character set.", allowed: "UTF8", accept: func(value string) (string, bool) {
		// Neither of these asks for any conversion.
		return "UTF8", slices.Contains([]string{"utf8", "utf-8", "'utf-8'", "unicode", "sql_ascii"}, strings.ToLower(value))
	}}),
	choice(MinMessages, "The least severe notices to send.", "notice", "warning", "error", "log", "info", "debug", "debug1"),
	reported(Setting{Name: "DateStyle", Default: "ISO, MDY", Summary: "The text form of dates.", allowed: "ISO", accept: func(value string) (string, bool) {
		return "ISO, MDY", strings.HasPrefix(strings.ToUpper(value), "ISO")
	}}),
	{Name: "default_table_access_method", Default: string(plan.Native), Summary: "The connector of a relation that names none."},
	choice("default_transaction_isolation", "Every transaction is read committed.", "read committed"),
	reported(toggle(DefaultReadOnly, "off", "Whether statements may only read, unless their transaction says otherwise.")),
	choice("extra_float_digits", "Doubles are always written in their shortest exact form.", "1", "2", "3", "0"),
	choice(IdentifierCase, "The case to which unquoted names fold.", "lower", "upper"),
	timeout(IdleInTransaction, "How long a client may be silent in a transaction before it is disconnected."),
	timeout(IdleSession, "How long a client may be silent outside a transaction before it is disconnected."),
	reported(Setting{Name: "integer_datetimes", Default: "on", Summary: "Times are whole microseconds."}),
	reported(choice("IntervalStyle", "The text form of intervals.", "postgres")),
	formatSetting(KeyFormat, "The KEY_FORMAT of a topic that neither names nor inherits one.", plan.KafkaFormat),
	formatSetting(ValueFormat, "The VALUE_FORMAT of a topic that neither names nor inherits one.", plan.JSON),
	choice(WrapSingleValues, "The default of WRAP_SINGLE_VALUE.", "true", "false"),
	choice("password_encryption", "How passwords are stored.", "scram-sha-256"),
	choice("lock_timeout", "Only statement_timeout limits a wait.", "0"),
	{Name: "max_identifier_length", Default: strconv.Itoa(sql.MaxNameBytes), Summary: "The most bytes in a name."},
	{Name: "max_index_keys", Default: strconv.Itoa(planner.MaxColumns), Summary: "The most columns in a key."},
	choice("psql_streaming", "Whether psql gets endless results in a form that it prints as they come.", "on", "off"),
	{Name: "search_path", Default: "public", Summary: "There is one schema, public.", accept: anything},
	reported(Setting{Name: "server_encoding", Default: "UTF8", Summary: "The character set of stored text."}),
	reported(Setting{Name: "server_version", Default: ServerVersion, Summary: "The PostgreSQL release that clients should assume."}),
	{Name: "server_version_num", Default: serverVersionNumber, Summary: "The same, as a number."},
	reported(choice("standard_conforming_strings", "A backslash in a string is an ordinary character.", "on")),
	timeout(StatementTimeout, "How long a statement may run, push queries included."),
	choice("synchronous_commit", "A write is on disk before it is acknowledged.", "on"),
	// Drivers send their machine's zone unasked. Timestamps carry their offset, so UTC is right for any.
	reported(Setting{Name: TimeZone, Default: "UTC", Summary: "Timestamps are read and written in UTC.", accept: func(string) (string, bool) { return "UTC", true }}),
	choice("transaction_isolation", "Each statement sees what was committed when it began.", "read committed"),
	toggle(ReadOnly, "", "Whether this transaction may only read."),
}, slices.Concat(clientSettings, ksqlSettings)...)

const noEffect = "It has no effect, and is here for PostgreSQL's clients."

// clientSettings are those that drivers and their companions read or set as they connect.
var clientSettings = []Setting{
	reported(Setting{Name: IsSuperuser, Summary: "Whether the current user is an administrator."}),
	reported(Setting{Name: SessionUser, Summary: "The user who logged in."}),
	// Clients that are given several hosts ask this to find one that takes writes.
	reported(Setting{Name: "in_hot_standby", Default: "off", Summary: "Every server takes writes."}),
	{Name: "lc_collate", Default: "C", Summary: "Text sorts by its bytes."},
	{Name: "max_prepared_transactions", Default: "0", Summary: "There is no two-phase commit."},
	toggle("check_function_bodies", "off", noEffect),
	toggle("default_transaction_deferrable", "off", noEffect),
	toggle("escape_string_warning", "off", noEffect),
	toggle("jit", "off", noEffect),
	toggle("row_security", "off", noEffect),
	toggle("transaction_deferrable", "off", noEffect),
	choice("transaction_timeout", "Only statement_timeout and idle_in_transaction_session_timeout limit a transaction.", "0"),
	choice("xmloption", noEffect, "content", "document"),
}

// ksqlSettings are those of ksqlDB's that have nothing to do with formats. All but the first take
// only values that describe what Chronos does anyway, so that none is ever accepted and then not obeyed.
var ksqlSettings = []Setting{
	{Name: TopicPrefix, Summary: "What comes before a relation's name in the name of the topic that a query makes for it.", accept: anything},
	choice("cache.max.bytes.buffering", "Changes are never held back to be coalesced, unless EMIT has a trigger.", "0"),
	choice("statestore.cache.max.bytes", "Changes are never held back to be coalesced, unless EMIT has a trigger.", "0"),
	choice("processing.guarantee", "Processing is exactly once, which is also at least once.", "exactly_once_v2", "exactly_once", "at_least_once"),
	choice("__emit.interval.ms.kstreams.windowed.aggregation__", "A window is emitted as soon as it closes.", "0"),
	choice("__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", "An unmatched row is emitted as soon as it expires.", "0"),
	choice("ksql.functions.substring.legacy.args", "substring counts from 1, and takes a length.", "false"),
	choice("ksql.timestamp.throw.on.invalid", "A record with no valid time is set aside, unless its stream has ON_ERROR='fail'.", "false"),
	choice("ksql.query.pull.table.scan.enabled", "A pull query may scan a table.", "true"),
	choice("ksql.query.pull.stream.enabled", "A pull query may read a stream.", "true"),
	choice("ksql.suppress.enabled", "EMIT FINAL is available.", "true"),
	choice("ksql.variable.substitution.enable", "References to variables are replaced.", "true"),
}
