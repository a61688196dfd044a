package pgwire

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgpassfile"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// LoadOrCreatePassword returns the user's password from the file pgpass in dataDir.
// If there is no such file, it makes one with a random password.
//
// The file is in libpq's format, so PGPASSFILE can name it: a line of
// host:port:database:user:password, with * for each of the first three.
func LoadOrCreatePassword(dataDir, user string) (string, error) {
	path := filepath.Join(dataDir, "pgpass")
	file, err := pgpassfile.ReadPassfile(path)
	if errors.Is(err, fs.ErrNotExist) {
		password := rand.Text()
		name := strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace(user)
		if err := writePrivate(path, "*:*:*:"+name+":"+password+"\n"); err != nil {
			return "", fmt.Errorf("cannot store the password: %w", err)
		}
		return password, nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the password: %w", err)
	}
	for _, entry := range file.Entries {
		if (entry.Username == user || entry.Username == "*") && entry.Password != "" {
			return entry.Password, nil
		}
	}
	return "", sqlerr.New(sqlerr.InvalidPassword, "%s has no password for user %q", path, user).
		WithHint("Delete the file to have a new password generated, or set CHRONOS_PASSWORD.")
}

// writePrivate makes a file that only its owner can read, and that no crash leaves half written.
func writePrivate(path, content string) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
