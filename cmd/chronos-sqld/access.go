package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chronos-sql/chronos/connectors/connection"
	"github.com/chronos-sql/chronos/internal/auth"
	"github.com/chronos-sql/chronos/internal/engine"
)

type accessFlags struct {
	TLSCert string `name:"tls-cert" placeholder:"FILE" help:"The server's certificate chain, in PEM. It is read again when it changes. Default: one generated into the data directory."`
	TLSKey  string `name:"tls-key" placeholder:"FILE" help:"The private key of --tls-cert, in PEM."`
}

// access is what every listener admits clients by.
type access struct {
	gate        *auth.Gate
	certificate *auth.Certificate
	// passwordWords are the shell's words that pass the first user's password to psql without showing it.
	passwordWords string
}

// openAccess gives the first user a password, and the server a certificate. A generated one is also valid for host.
func (f *accessFlags) openAccess(ctx context.Context, e *engine.Engine, dataDir, host string, log *slog.Logger) (_ *access, err error) {
	a := &access{gate: auth.NewGate(e, log)}
	switch {
	case f.TLSCert == "" && f.TLSKey == "":
		a.certificate, err = auth.OwnCertificate(dataDir, host, log)
	case f.TLSCert == "" || f.TLSKey == "":
		err = errors.New("--tls-cert and --tls-key must be given together")
	default:
		a.certificate, err = auth.LoadCertificate(f.TLSCert, f.TLSKey, log)
	}
	if err != nil {
		return nil, err
	}
	a.passwordWords, err = setFirstPassword(ctx, e, dataDir)
	return a, err
}

// setFirstPassword lets whoever controls the environment or the data directory in, whatever ALTER USER has done:
// the variable overrides a stored password, and so does a file that has just been generated.
func setFirstPassword(ctx context.Context, e *engine.Engine, dataDir string) (words string, err error) {
	if password := os.Getenv(connection.PasswordVariable); password != "" {
		if err := e.SetFirstPassword(ctx, password, true); err != nil {
			return "", fmt.Errorf("%s: %w", connection.PasswordVariable, err)
		}
		return `PGPASSWORD="$` + connection.PasswordVariable + `"`, nil
	}
	if dataDir, err = filepath.Abs(dataDir); err != nil {
		return "", err
	}
	password, created, err := auth.LoadOrCreatePassword(dataDir, engine.FirstUser)
	if err != nil {
		return "", err
	}
	// Every new node of a cluster generates one, and must not undo what the others have stored.
	return "PGPASSFILE=" + shellQuote(filepath.Join(dataDir, auth.PasswordFile)), e.SetFirstPassword(ctx, password, created && !e.InCluster())
}

func shellQuote(word string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
