package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/internal/setting"
	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// Set changes a setting, and makes that the value to which RESET returns.
func (s *Session) Set(name, value string) error {
	known, err := s.change(&ast.Set{Name: ast.Name{Text: name}, Value: value})
	if err == nil {
		s.initial[known.Name] = s.settings[known.Name]
	}
	return err
}

func (s *Session) change(tree *ast.Set) (*setting.Setting, error) {
	known, value, err := setting.Check(tree)
	if err == nil {
		s.assign(known.Name, value, known.Name == setting.ReadOnly || tree.Local)
	}
	return known, err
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
	if err == nil && known.Name == setting.TimeZone && !slices.Contains([]string{"utc", "gmt", "etc/utc", "0", "+00:00"}, strings.ToLower(tree.Value)) {
		s.notify(sqlerr.New(sqlerr.Warning, "the time zone stays UTC").WithHint("A window takes TIME ZONE, and a timestamp may carry an offset."))
	}
	return done("SET"), err
}

func (s *Session) reset(tree *ast.Reset) (*Result, error) {
	if tree.Name.Text == "" {
		s.resetAll()
		return done("RESET"), nil
	}
	known, err := setting.Find(tree.Name)
	if err == nil {
		s.assign(known.Name, s.initial[known.Name], tree.Local)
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
	return cmp.Or(s.settings[setting.ReadOnly], s.settings[setting.DefaultReadOnly], "off")
}

// Setting returns a setting's value, or "" if there is no such setting.
func (s *Session) Setting(name string) string {
	if known, err := setting.Find(ast.Name{Text: name}); err == nil {
		return s.valueOf(known)
	}
	return ""
}

func (s *Session) valueOf(known *setting.Setting) string {
	switch known.Name {
	case setting.ReadOnly:
		return s.readOnly()
	case setting.SessionUser:
		return rights{user: s.who.login}.name()
	case setting.IsSuperuser:
		if s.IsAdmin() {
			return "on"
		}
		return "off"
	}
	return cmp.Or(s.settings[known.Name], known.Default)
}

func (s *Session) upperCase() bool { return s.settings[setting.IdentifierCase] == "upper" }

// Setting is a setting's name and value.
type Setting struct{ Name, Value string }

var reportedSettings = sync.OnceValue(func() (list []*setting.Setting) {
	for i := range setting.All {
		if setting.All[i].Reported {
			list = append(list, &setting.All[i])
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
			list, s.reported[i] = append(list, Setting{known.Name, value}), value
		}
	}
	return list
}

func (s *Session) showSetting(name ast.Name) (*Result, error) {
	known, err := setting.Find(name)
	if err != nil {
		return nil, err
	}
	rows := &fixed.Rows{Columns: textColumns(known.Name)}
	rows.Add(text(s.valueOf(known)))
	return rowsResult("SHOW", rows), nil
}

func (s *Session) listSettings(rows *fixed.Rows) {
	for i := range setting.All {
		rows.Add(text(setting.All[i].Name), text(s.valueOf(&setting.All[i])), text(setting.All[i].Summary))
	}
}

func (s *Session) formatDefaults() planner.FormatDefaults {
	return planner.FormatDefaults{
		Key: plan.Format(s.settings[setting.KeyFormat]), Value: plan.Format(s.settings[setting.ValueFormat]), Unwrap: s.settings[setting.WrapSingleValues] == "false",
	}
}
