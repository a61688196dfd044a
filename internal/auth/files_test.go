package auth

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestOwnCertificateIsPrivateAndKept(t *testing.T) {
	dir := t.TempDir()
	first, err := OwnCertificate(dir, "db.example", slog.Default())
	must(t, err)
	again, err := OwnCertificate(dir, "", slog.Default())
	must(t, err)
	info, err := os.Stat(filepath.Join(dir, keyFile))
	must(t, err)
	leaf := first.latest().Leaf
	if info.Mode().Perm() != 0o600 || !leaf.Equal(again.latest().Leaf) {
		t.Errorf("the key has mode %v, or a second start made another", info.Mode())
	}
	for _, name := range []string{"localhost", "127.0.0.1", "::1", "db.example"} {
		must(t, leaf.VerifyHostname(name))
	}
}

func TestCertificateIsRenewedWhileServing(t *testing.T) {
	certPath, keyPath := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	var log bytes.Buffer
	_, err := LoadCertificate(certPath, keyPath, nil)
	wantCode(t, err, sqlerr.InvalidParameterValue)

	certPEM, keyPEM, err := selfSign("old.example")
	must(t, err)
	must(t, writePrivate(certPath, certPEM))
	must(t, writePrivate(keyPath, keyPEM))
	c, err := LoadCertificate(certPath, keyPath, slog.New(slog.NewTextHandler(&log, nil)))
	must(t, err)

	certPEM, keyPEM, err = selfSign("new.example")
	must(t, err)
	must(t, writePrivate(certPath, certPEM))
	for range 2 {
		must(t, c.latest().Leaf.VerifyHostname("old.example"))
	}
	must(t, writePrivate(keyPath, keyPEM))
	must(t, c.latest().Leaf.VerifyHostname("new.example"))
	if strings.Count(log.String(), "\n") != 1 {
		t.Errorf("the half-made change should be reported once:\n%s", &log)
	}
}

func TestPasswordFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "pgpass")
	created, isNew, err := LoadOrCreatePassword(dir, "a:b")
	must(t, err)
	loaded, isNewAgain, err := LoadOrCreatePassword(dir, "a:b")
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	files, err := os.ReadDir(dir)
	must(t, err)
	if !isNew || isNewAgain || len(created) < 20 || loaded != created || info.Mode().Perm() != 0o600 || len(files) != 1 {
		t.Errorf("created %q, loaded %q, mode %v, files %v", created, loaded, info.Mode(), files)
	}
	config, err := pgx.ParseConfig("host=127.0.0.1 user=a:b passfile=" + path)
	if err != nil || config.Password != created {
		t.Errorf("a client does not find the password: %v", err)
	}
	if _, _, err := LoadOrCreatePassword(dir, "other"); err == nil {
		t.Error("another user was given a password")
	}
}
