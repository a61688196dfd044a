package connection

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/chronos-sql/chronos/connectors/file"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// VariablePrefix starts the name of every environment variable that a server's users may refer to.
	VariablePrefix = "CHRONOS_SECRET_"
	// PasswordVariable holds the server's own password, which no connection may send anywhere.
	PasswordVariable = "CHRONOS_PASSWORD"

	maxSecretBytes = 1 << 20
)

// Secrets is what the operator lets connections read. The zero value allows the variables with VariablePrefix, and no file.
type Secrets struct {
	AnyVariable bool
	Files       file.Root
}

// Unconfined suits whoever could read the process's environment and files anyway.
func Unconfined() Secrets { return Secrets{AnyVariable: true, Files: file.Anywhere()} }

func (s Secrets) read(setting plan.Setting) (value []byte, err *sqlerr.Error) {
	switch setting.From {
	case plan.FromEnv:
		value, err = s.readVariable(setting.Text)
	case plan.FromFile:
		value, err = s.readFile(setting.Text)
	default:
		return []byte(setting.Text), nil
	}
	if err == nil && len(value) == 0 {
		err = invalid("%s is empty", setting)
	}
	return value, err
}

func (s Secrets) readVariable(name string) ([]byte, *sqlerr.Error) {
	if strings.EqualFold(name, PasswordVariable) || !s.AnyVariable && !strings.HasPrefix(name, VariablePrefix) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "the environment variable %.80q is not allowed", name).
			WithHint("Use a variable whose name starts with %s.", VariablePrefix)
	}
	value, set := os.LookupEnv(name)
	if !set {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "the environment variable %.80q is not set", name).
			WithHint("Set it in the environment that chronos-sqld starts with.")
	}
	return []byte(value), nil
}

func (s Secrets) readFile(path string) ([]byte, *sqlerr.Error) {
	var value []byte
	f, err := s.Files.OpenRegular(path)
	if err == nil {
		defer f.Close()
		value, err = io.ReadAll(io.LimitReader(f, maxSecretBytes+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	switch {
	case len(value) > maxSecretBytes:
		return nil, sqlerr.New(sqlerr.LimitExceeded, "the file %q is larger than %d MiB", path, maxSecretBytes>>20)
	case err == nil:
		return value, nil
	case sqlerr.From(err).Code == sqlerr.InsufficientPrivilege:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "the file %q is not allowed", path).
			WithHint("A server reads secrets from the folder that --secrets-dir names, and nothing reads them from the data directory.")
	case errors.Is(err, fs.ErrNotExist):
		return nil, sqlerr.New(sqlerr.UndefinedFile, "the file %q does not exist", path)
	default:
		return nil, sqlerr.New(sqlerr.IOError, "the file %q: %v", path, err)
	}
}
