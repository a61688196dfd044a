package postgres

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const connectTimeout = 5 * time.Second

// parseURL refuses any option but those allowed, if some are.
func parseURL(text string, allowed ...string) (*pgx.ConnConfig, error) {
	var options pgx.ParseConfigOptions
	options.ConnStringAllowedKeys = allowed
	config, err := pgx.ParseConfigWithOptions(text, options)
	// pgx's error can quote a malformed password. So could a later one, if a raw @
	// or / in the password has made its tail the host or the database.
	misplaced := func(part string) bool { return strings.Contains(part, "@") && strings.Contains(text, part) }
	if err != nil || scheme.MatchString(text) && (misplaced(config.Host) || misplaced(config.Database)) {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid PostgreSQL URL %q", Redact(text)).
			WithHint("Write postgres://user:password@host:5432/database, with special characters percent-encoded, and check any options and the files that they name.")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "chronos")
	config.RuntimeParams["client_encoding"] = "UTF8"
	// Connection poolers may not keep prepared statements.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

var (
	scheme = regexp.MustCompile(`^\s*[\w+:]+://`)
	// userPassword runs to the last @, since a password may hold one by mistake.
	userPassword    = regexp.MustCompile(`(?s)^[^:]*:(.*)@`)
	queryParameter  = regexp.MustCompile(`[?&]([^?&=]*)=`)
	keywordPassword = regexp.MustCompile(`(?is)password\s*=\s*('(?:\\.|[^'])*'?|(?:\\.|\S)*)`)
	percentEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
	fileOption      = regexp.MustCompile(`\b(passfile|service|servicefile|sslcert|sslkey|sslrootcert)[^\w@/]*=`)
)

// RefuseFiles fails if a connection string has an option that makes the driver read a file.
// It matches text, so that no way of writing an option gets by.
func RefuseFiles(text string) error {
	decoded := percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		c, _ := url.PathUnescape(escape) // It is well formed.
		return c
	})
	if m := fileOption.FindStringSubmatch(decoded); m != nil {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "option %s of the URL would read a file on the server", m[1]).
			WithHint("Give passwords and certificates to CREATE CONNECTION, which reads them from --secrets-dir.")
	}
	return nil
}

// Redact returns a connection string, as a URL or as keywords, with its
// passwords replaced. Of a malformed one it hides too much rather than too little.
func Redact(text string) string {
	secret := make([]bool, len(text))
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			secret[i] = true
		}
	}
	start := len(scheme.FindString(text))
	if m := userPassword.FindStringSubmatchIndex(text[start:]); m != nil {
		hide(start+m[2], start+m[3])
	}
	if start == 0 {
		for _, m := range keywordPassword.FindAllStringSubmatchIndex(text, -1) {
			hide(m[2], m[3])
		}
	}
	hiddenTo := 0
	for _, m := range queryParameter.FindAllStringSubmatchIndex(text, -1) {
		name, err := url.QueryUnescape(text[m[2]:m[3]])
		if m[0] >= hiddenTo && (err != nil || strings.Contains(strings.ToLower(name), "password")) {
			value, _, _ := strings.Cut(text[m[1]:], "&")
			hiddenTo = m[1] + len(value)
			hide(m[1], hiddenTo)
		}
	}
	var shown strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i]:
			shown.WriteByte(text[i])
		case i == 0 || !secret[i-1]:
			shown.WriteString("xxxxx")
		}
	}
	return shown.String()
}
