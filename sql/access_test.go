package sql

import (
	"strings"
	"testing"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// FuzzUserOptions checks that no error quotes a password, whatever is written around it.
func FuzzUserOptions(f *testing.F) {
	const password = "sesame"
	for _, around := range [][2]string{
		{"password '", "'"}, {"password ", ""}, {`with encrypted password "`, `"`}, {"password 'it's ", "'"},
		{"identified by '", "'"}, {"login password $$", ""}, {"password 'x' '", "' superuser"},
	} {
		f.Add(around[0], around[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, start := range []string{"create user u ", "alter role u "} {
			if _, err := parse(start + before + password + after); err != nil {
				if e := sqlerr.From(err); strings.Contains(e.Message+e.Detail+e.Hint, password) {
					t.Errorf("%q … %q gives %#v", before, after, e)
				}
			}
		}
	})
}
