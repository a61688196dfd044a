package web

import (
	"encoding/json"
	"net/http"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// flushBytes is how much of a reply is gathered while more rows are ready.
const flushBytes = 64 << 10

// line is any line of a reply but a row.
type line struct {
	Columns []column `json:"columns,omitempty"`
	Live    bool     `json:"live,omitempty"`
	Changes string   `json:"changes,omitempty"`
	Key     []int    `json:"key,omitzero"`
	Tag     string   `json:"tag,omitempty"`
	Notice  *problem `json:"notice,omitempty"`
	Error   *problem `json:"error,omitempty"`
}

var changesNames = map[plan.Changes]string{plan.Upserts: "upserts", plan.Deletes: "deletes", plan.Retracts: "retracts", plan.Rewrites: "retracts"}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func columnsOf(columns []types.Column) []column {
	described := make([]column, len(columns))
	for i, c := range columns {
		described[i] = column{c.Name, c.Type.String()}
	}
	return described
}

// reply writes JSON Lines. It sends nothing until a result begins, so that an error before that can set the status.
type reply struct {
	w http.ResponseWriter
	// text is the SQL that positions refer to.
	text    string
	pending []byte
	begun   bool
	// err is the first failure to send.
	err error
}

func newReply(w http.ResponseWriter, text string) *reply {
	w.Header().Set("Content-Type", "application/x-ndjson")
	// This keeps nginx from holding live rows back.
	w.Header().Set("X-Accel-Buffering", "no")
	return &reply{w: w, text: text}
}

func (r *reply) add(l line) {
	encoded, _ := json.Marshal(l) // Strings and numbers always encode.
	r.pending = append(append(r.pending, encoded...), '\n')
}

func (r *reply) columns(result *engine.Result) {
	r.add(line{Columns: columnsOf(result.Columns), Live: result.Live, Changes: changesNames[result.Changes], Key: result.Key})
	r.begun = true
}

func (r *reply) notice(notice *sqlerr.Error) {
	r.add(line{Notice: problemOf(notice, r.text)})
	_ = r.flush() // The next one reports it.
}

func (r *reply) rows(columns []*batch.Vector, rows []int32) error {
	for _, row := range rows {
		r.pending = append(r.pending, `{"row":[`...)
		for i, c := range columns {
			if i > 0 {
				r.pending = append(r.pending, ',')
			}
			r.pending = types.AppendJSON(r.pending, c.Get(row), types.ISOTimes)
		}
		if r.pending = append(r.pending, "]}\n"...); len(r.pending) >= flushBytes && r.flush() != nil {
			break
		}
	}
	return r.err
}

func (r *reply) flush() error {
	if !r.begun || len(r.pending) == 0 {
		return r.err
	}
	if r.err == nil {
		_, r.err = r.w.Write(r.pending)
	}
	if r.err == nil {
		r.err = http.NewResponseController(r.w).Flush()
	}
	r.pending = r.pending[:0]
	return r.err
}

// end sends the rest, and err if it is not nil.
func (r *reply) end(err error) {
	if err != nil {
		if r.add(line{Error: problemOf(err, r.text)}); !r.begun {
			r.w.WriteHeader(statusOf(err))
		}
	}
	_, _ = r.w.Write(r.pending) // It fails only if the client has left.
}
