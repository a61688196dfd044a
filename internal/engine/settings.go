package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	offsetResetSetting     = "auto.offset.reset"
	identifierCaseSetting  = "identifier_case"
	readOnlySetting        = "transaction_read_only"
	defaultReadOnlySetting = "default_transaction_read_only"
	timeZoneSetting        = "TimeZone"
	// serverVersion is the PostgreSQL release whose behaviour clients may count on. An older psql would warn of it.
	serverVersion, serverVersionNumber = "14.0", "140000"
)

// setting is one row of the table of session settings.
type setting struct {
	name, initial, summary string
	// accept returns the value to keep, or false. Nil makes the setting read-only.
	accept func(value string) (string, bool)
	// allowed describes the values, for errors.
	allowed string
	// reported settings are sent to clients whenever they change.
	reported bool
	// computed, if set, gives the value.
	computed func(*Session) string
}

func anything(value string) (string, bool) { return value, true }

func choice(name, summary string, values ...string) setting {
	return setting{name: name, initial: values[0], summary: summary, allowed: strings.Join(values, ", "), accept: func(value string) (string, bool) {
		at := slices.IndexFunc(values, func(known string) bool { return strings.EqualFold(known, value) })
		return values[max(at, 0)], at >= 0
	}}
}

// toggle returns a setting that is on or off.
func toggle(name, initial, summary string) setting {
	return setting{name: name, initial: initial, summary: summary, allowed: "on, off", accept: func(value string) (string, bool) {
		on, err := types.Parse(types.Of(types.Bool), value)
		return [...]string{"off", "on"}[on.Int], err == nil
	}}
}

func reported(s setting) setting {
	s.reported = true
	return s
}

var settings = append([]setting{
	reported(setting{name: "application_name", summary: "The client's name for itself.", accept: anything}),
	offsetReset,
	choice("bytea_output", "The text form of BYTES.", "hex"),
	reported(setting{name: "client_encoding", initial: "UTF8", summary: "The client's character set.", allowed: "UTF8", accept: func(value string) (string, bool) {
		// Neither of these asks for any conversion.
		return "UTF8", slices.Contains([]string{"utf8", "utf-8", "'utf-8'", "unicode", "sql_ascii"}, strings.ToLower(value))
	}}),
	choice("client_min_messages", "The least severe notices to send.", "notice", "warning", "error", "log", "info", "debug", "debug1"),
	reported(setting{name: "DateStyle", initial: "ISO, MDY", summary: "The text form of dates.", allowed: "ISO", accept: func(value string) (string, bool) {
		return "ISO, MDY", strings.HasPrefix(strings.ToUpper(value), "ISO")
	}}),
	{name: "default_table_access_method", initial: string(plan.Native), summary: "The connector of a relation that names none."},
	choice("default_transaction_isolation", "Every transaction is read committed.", "read committed"),
	reported(toggle(defaultReadOnlySetting, "off", "Whether statements may only read, unless their transaction says otherwise.")),
	choice("extra_float_digits", "Doubles are always written in their shortest exact form.", "1", "2", "3", "0"),
	choice(identifierCaseSetting, "The case to which unquoted names fold.", "lower", "upper"),
	timeout(idleInTransactionSetting, "How long a client may be silent in a transaction before it is disconnected."),
	timeout(idleSessionSetting, "How long a client may be silent outside a transaction before it is disconnected."),
	reported(setting{name: "integer_datetimes", initial: "on", summary: "Times are whole microseconds."}),
	reported(choice("IntervalStyle", "The text form of intervals.", "postgres")),
	formatSetting(keyFormatSetting, "The KEY_FORMAT of a topic that neither names nor inherits one.", plan.KafkaFormat),
	formatSetting(valueFormatSetting, "The VALUE_FORMAT of a topic that neither names nor inherits one.", plan.JSON),
	choice(wrapSetting, "The default of WRAP_SINGLE_VALUE.", "true", "false"),
	choice("password_encryption", "How passwords are stored.", "scram-sha-256"),
	choice("lock_timeout", "Only statement_timeout limits a wait.", "0"),
	{name: "max_identifier_length", initial: strconv.Itoa(sql.MaxNameBytes), summary: "The most bytes in a name."},
	{name: "max_index_keys", initial: strconv.Itoa(planner.MaxColumns), summary: "The most columns in a key."},
	choice("psql_streaming", "Whether psql gets endless results in a form that it prints as they come.", "on", "off"),
	{name: "search_path", initial: "public", summary: "There is one schema, public.", accept: anything},
	reported(setting{name: "server_encoding", initial: "UTF8", summary: "The character set of stored text."}),
	reported(setting{name: "server_version", initial: serverVersion, summary: "The PostgreSQL release that clients should assume."}),
	{name: "server_version_num", initial: serverVersionNumber, summary: "The same, as a number."},
	reported(choice("standard_conforming_strings", "A backslash in a string is an ordinary character.", "on")),
	timeout(statementTimeoutSetting, "How long a statement may run, push queries included."),
	choice("synchronous_commit", "A write is on disk before it is acknowledged.", "on"),
	// Drivers send their machine's zone unasked. Timestamps carry their offset, so UTC is right for any.
	reported(setting{name: timeZoneSetting, initial: "UTC", summary: "Timestamps are read and written in UTC.", accept: func(string) (string, bool) { return "UTC", true }}),
	choice("transaction_isolation", "Each statement sees what was committed when it began.", "read committed"),
	toggle(readOnlySetting, "", "Whether this transaction may only read."),
}, slices.Concat(clientSettings, ksqlSettings)...)

func findSetting(name ast.Name) (*setting, error) {
	if at := slices.IndexFunc(settings, func(s setting) bool { return s.isCalled(name.Text) }); at >= 0 {
		return &settings[at], nil
	}
	names := make([]string, len(settings))
	for i, known := range settings {
		names[i] = known.name
	}
	err := sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter %q", name.Text).At(name.Pos)
	if near := expr.Suggest(name.Text, names); near != "" {
		return nil, err.WithHint("Perhaps you meant %q.", near)
	}
	return nil, err.WithHint("SHOW ALL lists the settings.")
}

// Set changes a setting, and makes that the value to which RESET returns.
func (s *Session) Set(name, value string) error {
	known, err := s.change(&ast.Set{Name: ast.Name{Text: name}, Value: value})
	if err == nil {
		s.initial[known.name] = s.settings[known.name]
	}
	return err
}

func (s *Session) change(tree *ast.Set) (*setting, error) {
	known, value, err := checkChange(tree)
	if err == nil {
		s.assign(known.name, value, known.name == readOnlySetting || tree.Local)
	}
	return known, err
}

// checkChange returns the setting that a SET names, and the value to keep.
func checkChange(tree *ast.Set) (*setting, string, error) {
	known, err := findSetting(tree.Name)
	if err != nil {
		return nil, "", err
	}
	if known.accept == nil {
		return nil, "", sqlerr.New(sqlerr.ObjectNotInRequiredState, "parameter %q cannot be changed", known.name).At(tree.Name.Pos)
	}
	value, ok := known.accept(tree.Value)
	if !ok {
		return nil, "", sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", known.name, tree.Value).
			At(tree.ValuePos).WithHint("Available values: %s.", known.allowed)
	}
	return known, value, nil
}

// assign gives a setting a value, which if local lasts only as long as the transaction.
func (s *Session) assign(name, value string, local bool) {
	inTransaction := s.Transaction() != Idle
	if local && !inTransaction {
		s.notify(sqlerr.New(sqlerr.NoActiveTransaction, "this has no effect outside a transaction block"))
		return
	}
	if s.settings[name] = value; inTransaction && !local {
		s.transaction.lasting[name] = value
	}
}

func (s *Session) set(tree *ast.Set) (*Result, error) {
	known, err := s.change(tree)
	if err == nil && known.name == timeZoneSetting && !slices.Contains([]string{"utc", "gmt", "etc/utc", "0", "+00:00"}, strings.ToLower(tree.Value)) {
		s.notify(sqlerr.New(sqlerr.Warning, "the time zone stays UTC").WithHint("A window takes TIME ZONE, and a timestamp may carry an offset."))
	}
	return done("SET"), err
}

func (s *Session) reset(tree *ast.Reset) (*Result, error) {
	if tree.Name.Text == "" {
		s.resetAll()
		return done("RESET"), nil
	}
	known, err := findSetting(tree.Name)
	if err == nil {
		s.assign(known.name, s.initial[known.name], tree.Local)
	}
	return done("RESET"), err
}

func (s *Session) resetAll() {
	if s.settings = maps.Clone(s.initial); s.Transaction() != Idle {
		s.transaction.lasting = maps.Clone(s.initial)
	}
}

// readOnly returns "on" if statements may only read.
func (s *Session) readOnly() string {
	return cmp.Or(s.settings[readOnlySetting], s.settings[defaultReadOnlySetting], "off")
}

// Setting returns a setting's value, or "" if there is no such setting.
func (s *Session) Setting(name string) string {
	if known, err := findSetting(ast.Name{Text: name}); err == nil {
		return s.valueOf(known)
	}
	return ""
}

func (s *Session) valueOf(known *setting) string {
	if known.computed != nil {
		return known.computed(s)
	}
	if known.name == readOnlySetting {
		return s.readOnly()
	}
	return cmp.Or(s.settings[known.name], known.initial)
}

func (s *Session) upperCase() bool { return s.settings[identifierCaseSetting] == "upper" }

// Setting is a setting's name and value.
type Setting struct{ Name, Value string }

var reportedSettings = sync.OnceValue(func() (list []*setting) {
	for i := range settings {
		if settings[i].reported {
			list = append(list, &settings[i])
		}
	}
	return list
})

// SettingsToReport returns those of the settings that clients expect to be kept told of which it has not yet returned as they are.
func (s *Session) SettingsToReport() (list []Setting) {
	first := s.reported == nil
	if first {
		s.reported = make([]string, len(reportedSettings()))
	}
	for i, known := range reportedSettings() {
		if value := s.valueOf(known); first || value != s.reported[i] {
			list, s.reported[i] = append(list, Setting{known.name, value}), value
		}
	}
	return list
}

func (s *Session) showSetting(name ast.Name) (*Result, error) {
	known, err := findSetting(name)
	if err != nil {
		return nil, err
	}
	rows := &fixed.Rows{Columns: textColumns(known.name)}
	rows.Add(text(s.valueOf(known)))
	return rowsResult("SHOW", rows), nil
}

func (s *Session) listSettings(rows *fixed.Rows) {
	for i := range settings {
		rows.Add(text(settings[i].name), text(s.valueOf(&settings[i])), text(settings[i].summary))
	}
}
