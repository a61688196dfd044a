// Package demo runs the llm-metrics example over made-up traffic, and shows its results as they change.
//
// It is an ordinary client of the engine: it loads rows with COPY and reads tables with
// pull queries, all on the goroutine that calls Run.
package demo

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/chronos-sql/chronos/examples"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/internal/render"
	"github.com/chronos-sql/chronos/internal/script"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

const (
	// The history loaded at the start fills a window of anomalies, and lets some sessions close.
	callHistory     = 16 * time.Minute
	feedbackHistory = 40 * time.Minute

	feedPeriod    = 250 * time.Millisecond
	feedsPerFrame = 4
)

// pulse is quicker than any of the example's own tables, so that something moves every second.
const pulse = `
CREATE TABLE pulse AS
  SELECT model, window_start, count(*) AS calls, count(*) FILTER (WHERE status <> 'ok') AS errors,
         avg(latency_ms)::INTEGER AS avg_ms, sum(cost_usd) AS cost_usd
  FROM llm_calls WINDOW TUMBLING (SIZE 10 SECONDS, GRACE PERIOD 0 SECONDS, RETENTION 10 MINUTES)
  GROUP BY model EMIT CHANGES`

const introduction = `Chronos demo: made-up calls to language models. Ctrl-C ends it. To join in:
  %s
  SELECT * FROM pulse EMIT CHANGES;
  SELECT * FROM session_quality ORDER BY regenerations DESC LIMIT 5;
Console: %s
`

var panels = []struct{ title, query string }{
	{"pulse: 10-second tumbling windows, updated with each call", `
		SELECT model, window_start::TIME AS since, calls, errors, avg_ms, cost_usd
		FROM pulse ORDER BY window_start DESC, model LIMIT 3`},
	{"model_health: 5-minute tumbling windows, with an early result every 30 seconds", `
		SELECT model, window_start::TIME AS since, p50_ms, p95_ms, p99_ms, error_rate, emit_kind AS emit
		FROM model_health ORDER BY window_start DESC, model LIMIT 3`},
	{"anomalies: the last 15 minutes, hopping by 1, updated every 5 seconds", `
		SELECT model, window_end::TIME AS until, calls, error_rate, p95_ms
		FROM anomalies WHERE window_end <= now() + INTERVAL '1' MINUTE ORDER BY window_end DESC, model LIMIT 1`},
	{"model_ratings: feedback joined to its call by request id, in 5-minute windows", `
		SELECT model, window_start::TIME AS since, answers, avg_rating, completion_rate, wasted_usd
		FROM model_ratings ORDER BY window_start DESC, model LIMIT 3`},
	{"session_quality: session windows, closed by 30 quiet minutes", `
		SELECT session_id, answers, avg_rating, completion_rate, regenerations
		FROM session_quality ORDER BY window_end DESC, session_id LIMIT 3`},
}

// Run sets the example up on an empty, offline engine, and feeds and shows it until
// ctx ends or something fails. psql and console say how the user can join in.
func Run(ctx context.Context, e *engine.Engine, psql, console string, out io.Writer) error {
	ddl := []*script.Source{{Name: "schema.sql", Text: examples.LLMMetrics}, {Name: "pulse", Text: pulse}}
	if err := script.Init(ctx, e, ddl, func(string, *sqlerr.Error) {}); err != nil {
		return err
	}
	screen, err := newScreen(out, fmt.Sprintf(introduction, psql, console))
	if err != nil {
		return err
	}
	start := time.Now()
	c := client{
		session: e.NewSession(engine.SessionOptions{Database: engine.FirstUser}),
		traffic: newTraffic(start, feedbackHistory),
	}
	defer c.session.Close()
	if err := c.backfill(ctx, start); err != nil {
		return err
	}
	ticker := time.NewTicker(feedPeriod)
	defer ticker.Stop()
	for feeds := 0; ; feeds++ {
		if feeds%feedsPerFrame == 0 {
			if err := c.show(ctx, screen); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := c.feed(ctx, time.Now()); err != nil {
			return err
		}
	}
}

type client struct {
	session *engine.Session
	traffic *traffic
}

func (c *client) backfill(ctx context.Context, until time.Time) error {
	c.traffic.advance(until.Add(-callHistory))
	if err := c.copyFeedback(ctx); err != nil {
		return err
	}
	if err := c.feed(ctx, until); err != nil {
		return err
	}
	return c.session.Flush(ctx)
}

func (c *client) feed(ctx context.Context, until time.Time) error {
	c.traffic.advance(until)
	if err := c.copy(ctx, "llm_calls (session_id, request_id, model, status, latency_ms, input_tokens, output_tokens, cost_usd, ts)", c.traffic.calls); err != nil {
		return err
	}
	return c.copyFeedback(ctx)
}

func (c *client) copyFeedback(ctx context.Context) error {
	return c.copy(ctx, "llm_feedback (session_id, request_id, outcome, rating, ts)", c.traffic.feedback)
}

func (c *client) copy(ctx context.Context, target string, lines []byte) error {
	statement, err := c.session.Parse(sql.Statement{Text: "COPY " + target + " FROM STDIN WITH (FORMAT csv)"})
	if err != nil {
		return err
	}
	_, err = c.session.CopyFrom(ctx, statement, bytes.NewReader(lines))
	return err
}

// show puts an error in place of a table, since a user who joins in may drop one.
func (c *client) show(ctx context.Context, screen screen) error {
	texts := make([]string, len(panels))
	for i, panel := range panels {
		table, err := c.query(ctx, panel.query)
		if err != nil {
			table = []byte(script.Describe(err) + "\n")
		}
		texts[i] = panel.title + "\n" + string(table)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return screen.show(texts)
}

func (c *client) query(ctx context.Context, text string) (table []byte, err error) {
	statement, err := c.session.Parse(sql.Statement{Text: text})
	if err != nil {
		return nil, err
	}
	result, err := c.session.Execute(ctx, statement, nil)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	var batches []*batch.Batch
	if err := result.Each(ctx, nil, func(b *batch.Batch) error {
		batches = append(batches, b.Clone())
		return nil
	}); err != nil {
		return nil, err
	}
	table = render.Whole(nil, result.Columns, batches)
	// The last line only counts the rows.
	return table[:bytes.LastIndexByte(table, '(')], nil
}
