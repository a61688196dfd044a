package auth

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

// PasswordFile is the name, in the data directory, of the file with the first user's generated password.
const PasswordFile = "pgpass"

// LoadOrCreatePassword returns the user's password from PasswordFile in dataDir.
// If there is no such file, it makes one with a random password.
//
// The file is in libpq's format, so PGPASSFILE can name it: a line of
// host:port:database:user:password, with * for each of the first three.
func LoadOrCreatePassword(dataDir, user string) (password string, created bool, err error) {
	path := filepath.Join(dataDir, PasswordFile)
	file, err := pgpassfile.ReadPassfile(path)
	if errors.Is(err, fs.ErrNotExist) {
		password = rand.Text()
		name := strings.NewReplacer(`\`, `\\`, `:`, `\:`).Replace(user)
		if err := writePrivate(path, []byte("*:*:*:"+name+":"+password+"\n")); err != nil {
			return "", false, fmt.Errorf("cannot store the password: %w", err)
		}
		return password, true, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("cannot read the password: %w", err)
	}
	for _, entry := range file.Entries {
		if (entry.Username == user || entry.Username == "*") && entry.Password != "" {
			return entry.Password, false, nil
		}
	}
	return "", false, sqlerr.New(sqlerr.InvalidPassword, "%s has no password for user %q", path, user).
		WithHint("Delete the file to have a new password generated, or set CHRONOS_PASSWORD.")
}

// writePrivate makes a file that only its owner can read, and that no crash leaves half written.
func writePrivate(path string, content []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
