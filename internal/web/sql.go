package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// script is what a client asks to have run.
type script struct {
	SQL      string             `json:"sql"`
	Params   []literal          `json:"params"`
	Settings map[string]literal `json:"settings"`
}

// literal is a JSON value as text of no type yet, which takes one from its use as a quoted literal does.
type literal types.Value

func (l *literal) UnmarshalJSON(data []byte) error {
	*l = literal{Str: string(data), Null: string(data) == "null"}
	if data[0] == '"' {
		return json.Unmarshal(data, &l.Str)
	}
	return nil
}

func readScript(w http.ResponseWriter, r *http.Request) (s script, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return s, statusError{http.StatusRequestEntityTooLarge, sqlerr.New(sqlerr.LimitExceeded, "the request is larger than %d MiB", maxBodyBytes>>20)}
	}
	if err != nil {
		return s, sqlerr.New(sqlerr.ProtocolViolation, "cannot read the request: %v", err)
	}
	// No SQL starts with a brace, and curl does not say that it sends JSON.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" && !bytes.HasPrefix(body, []byte("{")) {
		return script{SQL: string(body)}, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&s); err == nil && decoder.More() {
		err = errors.New("text follows the object")
	}
	if err != nil {
		return s, sqlerr.New(sqlerr.ProtocolViolation, "invalid request: %v", err).WithHint(`Send {"sql": "…", "params": […], "settings": {…}}, or the SQL alone as text/plain.`)
	}
	return s, nil
}

func serveSQL(w http.ResponseWriter, r *http.Request, c *client) error {
	s, err := readScript(w, r)
	if err == nil {
		s.answer(r.Context(), w, c)
	}
	return err
}

func (s *script) answer(ctx context.Context, w http.ResponseWriter, c *client) {
	out := newReply(w, s.SQL)
	c.notify = out.notice
	err := s.run(ctx, c.session, out)
	if errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	out.end(err)
}

// run executes the statements up to the first that fails, as the Postgres port does those of one message.
func (s *script) run(ctx context.Context, session *engine.Session, out *reply) error {
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		if err := session.Set(name, s.Settings[name].Str); err != nil {
			return err
		}
	}
	statements, err := sql.SplitChecked(s.SQL)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		return sqlerr.New(sqlerr.SyntaxError, "the request holds no statement").
			WithHint("If a file starts with a comment, send it with curl's --data-binary, since -d joins its lines.")
	}
	params := make([]types.Value, len(s.Params))
	for i, param := range s.Params {
		params[i] = types.Value(param)
	}
	for _, source := range statements {
		statement, err := session.Parse(source)
		if err != nil {
			return err
		}
		if strings.Contains(source.Text, "$") {
			// Executing would take a missing parameter for NULL. It does report whatever else is wrong.
			if used, _, _ := session.Describe(statement, nil); len(used) > len(params) {
				return sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(used)).WithHint(`Send JSON, with the values in "params".`)
			}
		}
		if len(statements) > 1 {
			session.Group(statement)
		}
		if err := execute(ctx, session, statement, params, out); err != nil {
			return err
		}
	}
	if session.Transaction() != engine.Idle {
		return sqlerr.New(sqlerr.ActiveTransaction, "the request ended inside a transaction, which was rolled back").WithHint("Send BEGIN and COMMIT in one request.")
	}
	return session.Settle(ctx)
}

func execute(ctx context.Context, session *engine.Session, statement *engine.Statement, params []types.Value, out *reply) error {
	if err := errors.Join(out.flush(), ctx.Err()); err != nil {
		return err
	}
	ctx, cancel := session.WithStatementTimeout(ctx)
	defer cancel()
	result, err := session.Execute(ctx, statement, params)
	if err != nil {
		return err
	}
	defer result.Close()
	// Unless the result is live, an error before its first row can still set the status.
	describe := sync.OnceFunc(func() { out.columns(result) })
	if result.Live {
		describe()
	}
	var rows int64
	if result.Columns != nil {
		if err := result.Each(ctx, out.flush, func(b *batch.Batch) error {
			describe()
			rows += int64(len(b.Sel))
			return out.rows(b.Cols[:len(result.Columns)], b.Sel)
		}); err != nil {
			return err
		}
		describe()
	}
	out.add(line{Tag: result.Tag(rows)})
	return nil
}
