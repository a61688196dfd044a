package postgres

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://u@h:5432/db?sslmode=require":               "postgres://u@h:5432/db?sslmode=require",
		"postgres://u:secret@h:5432/db":                        "postgres://u:xxxxx@h:5432/db",
		"postgresql://u:se@c/r?e#t@h/db":                       "postgresql://u:xxxxx@h/db",
		"postgres://u:se?password=cret@h/db":                   "postgres://u:xxxxx",
		"postgres://h/db?password=secret&sslpassword=s&user=u": "postgres://h/db?password=xxxxx&sslpassword=xxxxx&user=u",
		"postgres://h/db?pass%77ord=secret":                    "postgres://h/db?pass%77ord=xxxxx",
		"postgres://h:5432/db?password=se@cret":                "postgres://h:xxxxx",
		"jdbc:postgresql://h/db?password=secret":               "jdbc:postgresql://h/db?password=xxxxx",
		"u:secret@h/db":                                        "u:xxxxx@h/db",
		"host=h password=secret user=u":                        "host=h password=xxxxx user=u",
		`host=h password = 'se c\'ret' user=u`:                 "host=h password = xxxxx user=u",
		`sslpassword=se\ cret password='unclosed secret`:       "sslpassword=xxxxx password=xxxxx",
	} {
		if got := Redact(text); got != want {
			t.Errorf("Redact(%q) = %q, want %q", text, got, want)
		}
	}
}

// FuzzRedact checks that what is shown does not depend on the password.
func FuzzRedact(f *testing.F) {
	f.Add(`p@ss/w'o\rd &?=`)
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	f.Fuzz(func(t *testing.T, password string) {
		password = "(" + password + ")"
		for _, text := range []string{
			"postgres://u:" + password + "@h/db",
			"postgres://h/db?password=" + url.QueryEscape(password),
			"host=h password='" + quote.Replace(password) + "'",
		} {
			before, after, _ := strings.Cut(Redact(text), "xxxxx")
			if !strings.HasPrefix(text, before) || len(before) > len("postgres://h/db?password=") || strings.Contains(before, "(") || after != "" && after != "@h/db" {
				t.Fatalf("Redact(%q) = %q", text, Redact(text))
			}
		}
	})
}

func relationOn(url, table string, kind plan.RelationKind, key []int, columns ...types.Column) *plan.Relation {
	r := &plan.Relation{Name: "r", Kind: kind, Key: key, Connector: plan.Connector{Kind: plan.Postgres, Postgres: &plan.PostgresOptions{URL: url, Table: table}}}
	for _, c := range columns {
		r.Columns = append(r.Columns, plan.Column{Column: c})
	}
	return r
}

func TestNewSinkRefusals(t *testing.T) {
	for _, c := range []struct{ url, table, want string }{
		{"postgres://u:secret@h:port/db", "t", "invalid PostgreSQL URL"},
		{"postgres://u:12/secret@h/db", "t", "invalid PostgreSQL URL"},
		{"password='secret", "t", "invalid PostgreSQL URL"},
		{"postgres://u:secret@h/db", "a.b.c", "table name"},
		{"postgres://u:secret@h/db", strings.Repeat("n", 64), "63 bytes"},
	} {
		_, err := NewSink(relationOn(c.url, c.table, plan.Stream, nil), "w")
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error()+sqlerr.From(err).Detail, "secret") {
			t.Errorf("%s, %s: got %v, want %q and no password", c.url, c.table, err, c.want)
		}
	}
}

func TestRefuseFiles(t *testing.T) {
	for text, refused := range map[string]bool{
		"postgres://service:sslkey@h/db?sslmode=verify-full": false,
		"user=service host=h":                                false,
		"postgres://u@h/db?passfile=/p":                      true,
		"postgres://u@h/db?sslmode=require&ssl%6Bey=/k":      true,
		"postgres://u@h/db?sslrootcert%20=/c":                true,
		"host='h'servicefile = /s":                           true,
	} {
		if err := RefuseFiles(text); (err != nil) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}
