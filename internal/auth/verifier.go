package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/xdg-go/scram"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// Iterations and saltBytes are PostgreSQL's, so the verifiers that psql makes look like ours.
	Iterations = 4096
	saltBytes  = 16
	// maxIterations and maxPasswordBytes bound the work of checking one password.
	maxIterations    = 1_000_000
	maxPasswordBytes = 1024
)

var (
	verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$(\d+):([^$]+)\$([^:]+):(.+)$`)
	md5Form      = regexp.MustCompile(`^md5[0-9a-f]+$`)
)

// NewVerifier returns what to store for a password, in PostgreSQL's form. It checks the password but does not reveal it.
func NewVerifier(password string) (string, error) {
	if password == "" || len(password) > maxPasswordBytes {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "a password must have from 1 to %d bytes", maxPasswordBytes)
	}
	salt := make([]byte, saltBytes)
	rand.Read(salt)
	keys, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: Iterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s$%d:%s$%s:%s", mechanism, keys.Iters, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey)), err
}

// AsVerifier is NewVerifier for the text of a statement, which may be a verifier already.
func AsVerifier(text string) (string, error) {
	if len(text) == len("md5")+32 && md5Form.MatchString(text) {
		return "", sqlerr.New(sqlerr.FeatureNotSupported, "MD5 passwords are not supported").WithHint("Give the password itself, or a %s verifier.", mechanism)
	}
	if !strings.HasPrefix(text, mechanism+"$") {
		return NewVerifier(text)
	}
	if _, ok := parseVerifier(text); !ok {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the password starts as a SCRAM verifier does, but is not a valid one").
			WithHint("Write %s$iterations:salt$StoredKey:ServerKey, with from %d to %d iterations.", mechanism, Iterations, maxIterations)
	}
	return text, nil
}

func parseVerifier(text string) (keys scram.StoredCredentials, ok bool) {
	parts := verifierForm.FindStringSubmatch(text)
	if parts == nil || len(text) > maxPasswordBytes {
		return keys, false
	}
	iterations, err := strconv.Atoi(parts[1])
	ok = err == nil && Iterations <= iterations && iterations <= maxIterations
	decode := func(text string) []byte {
		decoded, err := base64.StdEncoding.DecodeString(text)
		ok = ok && err == nil
		return decoded
	}
	keys.Iters, keys.Salt, keys.StoredKey, keys.ServerKey = iterations, string(decode(parts[2])), decode(parts[3]), decode(parts[4])
	return keys, ok && len(keys.StoredKey) == keyBytes && len(keys.ServerKey) == keyBytes
}

func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Clients, too, use a password as it is if SASLprep refuses it.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

func matches(keys scram.StoredCredentials, password string) bool {
	if len(password) > maxPasswordBytes {
		return false
	}
	derived, err := derive(password, keys.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, keys.StoredKey)
}
