package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// problem is an error or a notice.
type problem struct {
	Code    sqlerr.Code `json:"code"`
	Message string      `json:"message"`
	Detail  string      `json:"detail,omitempty"`
	Hint    string      `json:"hint,omitempty"`
	// Position counts the characters of the request's SQL from 1.
	Position int `json:"position,omitempty"`
}

// problemOf words an error of some SQL text, which may be empty.
func problemOf(err error, text string) *problem {
	if err == nil {
		return nil
	}
	e := sqlerr.From(err)
	return &problem{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Position: e.Pos.Character(text)}
}

// statusError is an error whose SQLSTATE alone would give another status.
type statusError struct {
	status int
	cause  error
}

func (e statusError) Error() string { return e.cause.Error() }

func (e statusError) Unwrap() error { return e.cause }

func statusOf(err error) int {
	if given, ok := errors.AsType[statusError](err); ok {
		return given.status
	}
	switch code := sqlerr.From(err).Code; code {
	case sqlerr.InvalidPassword:
		return http.StatusUnauthorized
	case sqlerr.InvalidAuthorization, sqlerr.InsufficientPrivilege:
		return http.StatusForbidden
	case sqlerr.DuplicateObject, sqlerr.DuplicateTable, sqlerr.DependentObjectsExist, sqlerr.ObjectInUse, sqlerr.ObjectNotInRequiredState, sqlerr.SerializationFailure:
		return http.StatusConflict
	case sqlerr.TooManyConnections:
		return http.StatusTooManyRequests
	case sqlerr.AdminShutdown, sqlerr.ConnectionFailure, sqlerr.DiskFull, sqlerr.OutOfMemory:
		return http.StatusServiceUnavailable
	default:
		if code == sqlerr.IOError || strings.HasPrefix(string(code), "XX") {
			return http.StatusInternalServerError
		}
		return http.StatusBadRequest
	}
}

func writeError(w http.ResponseWriter, err error) {
	status := statusOf(err)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Basic realm="Chronos", charset="UTF-8"`)
	}
	writeJSON(w, status, line{Error: problemOf(err, "")})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}
