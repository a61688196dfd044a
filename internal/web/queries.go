package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

type query struct {
	Name         string   `json:"name"`
	State        string   `json:"state"`
	Error        *problem `json:"error"`
	Sources      []string `json:"sources"`
	Target       string   `json:"target"`
	SQL          string   `json:"sql"`
	RowsIn       int64    `json:"rows_in"`
	RowsOut      int64    `json:"rows_out"`
	RowsRejected int64    `json:"rows_rejected"`
	StateBytes   int64    `json:"state_bytes"`
	BacklogBytes int64    `json:"backlog_bytes"`
	Checkpoints  int64    `json:"checkpoints"`
	Replacement  string   `json:"replacement,omitempty"`
	// Partitions is given only when one query is asked for.
	Partitions []partition `json:"partitions,omitzero"`
}

type partition struct {
	Source    string     `json:"source"`
	Partition string     `json:"partition"`
	Watermark *time.Time `json:"watermark"`
	Lag       *int64     `json:"lag"`
	Position  int64      `json:"position"`
	Idle      bool       `json:"idle"`
	Blocking  bool       `json:"blocking"`
}

type relation struct {
	Name      string   `json:"name"`
	Kind      string   `json:"kind"`
	Connector string   `json:"connector"`
	Location  string   `json:"location,omitempty"`
	Columns   []column `json:"columns"`
}

func queryOf(q engine.QueryStatus) query {
	counts := q.Stats.Counts
	return query{
		Name: q.Name, State: q.State, Error: problemOf(q.Trouble, ""), Sources: append([]string{}, q.Sources...), Target: q.Target, SQL: q.SQL,
		RowsIn: counts.In, RowsOut: counts.Out, RowsRejected: counts.Rejected, StateBytes: q.StateBytes, BacklogBytes: q.BacklogBytes, Checkpoints: counts.Epochs,
		Replacement: q.Replacement,
	}
}

func (c *client) queries() ([]query, error) {
	all, err := c.session.Queries()
	list := make([]query, len(all))
	for i, q := range all {
		list[i] = queryOf(q)
	}
	return list, err
}

func listQueries(w http.ResponseWriter, _ *http.Request, c *client) error {
	queries, err := c.queries()
	if err == nil {
		writeJSON(w, http.StatusOK, queries)
	}
	return err
}

// query finds one that the client may see.
func (c *client) query(name string) (engine.QueryStatus, error) {
	all, err := c.session.Queries()
	if err != nil {
		return engine.QueryStatus{}, err
	}
	if at := slices.IndexFunc(all, func(q engine.QueryStatus) bool { return q.Name == name }); at >= 0 {
		return all[at], nil
	}
	return engine.QueryStatus{}, statusError{http.StatusNotFound, sqlerr.New(sqlerr.UndefinedObject, "query %q does not exist", name).WithHint("GET /v1/queries lists them.")}
}

func showQuery(w http.ResponseWriter, r *http.Request, c *client) error {
	status, err := c.query(r.PathValue("name"))
	if err != nil {
		return err
	}
	q := queryOf(status)
	q.Partitions = make([]partition, len(status.Stats.Partitions))
	for i, p := range status.Stats.Partitions {
		q.Partitions[i] = partition{Source: p.Source, Partition: p.Name, Position: p.Offset, Idle: p.Idle, Blocking: p.Blocking}
		if status.EndsKnown {
			q.Partitions[i].Lag = new(p.End - p.Offset)
		}
		// JSON takes years of four digits, which also leaves out the watermarks of before the start and after the end.
		if at := time.UnixMicro(p.Watermark).UTC(); 0 <= at.Year() && at.Year() <= 9999 {
			q.Partitions[i].Watermark = &at
		}
	}
	writeJSON(w, http.StatusOK, q)
	return nil
}

// controlQuery runs the statement of a name on a query.
func controlQuery(action string) endpoint {
	return func(w http.ResponseWriter, r *http.Request, c *client) error {
		name := r.PathValue("name")
		if _, err := c.query(name); err != nil && c.session.IsAdmin() {
			return err
		}
		s := script{SQL: action + " QUERY " + sql.QuoteIdentifier(name)}
		s.answer(r.Context(), w, c)
		return nil
	}
}

func showGraph(w http.ResponseWriter, _ *http.Request, c *client) error {
	queries, err := c.queries()
	if err != nil {
		return err
	}
	relations := []relation{}
	for _, r := range c.session.Relations() {
		relations = append(relations, relation{r.Name, r.Kind, r.Connector, r.Location, columnsOf(r.Columns)})
	}
	writeJSON(w, http.StatusOK, struct {
		Time      time.Time  `json:"time"`
		Relations []relation `json:"relations"`
		Queries   []query    `json:"queries"`
	}{time.Now().UTC(), relations, queries})
	return nil
}

func showSession(w http.ResponseWriter, _ *http.Request, c *client) error {
	writeJSON(w, http.StatusOK, struct {
		User  string `json:"user"`
		Admin bool   `json:"admin"`
	}{c.user, c.session.IsAdmin()})
	return nil
}
