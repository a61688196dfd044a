package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/outbox"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// drainTimeout is how long a query that is being ended waits for its sink.
const drainTimeout = 5 * time.Second

func (p *persistent) openPublisher(q *catalog.Query, acceptDuplicates bool) error {
	if q.Outbox == 0 || p.status().publisher != nil {
		return nil
	}
	r := p.e.catalog.Load().Find(q.Target)
	log, err := p.e.store.Log(q.Outbox, r.Types())
	if err != nil {
		return err
	}
	sink, err := p.e.openSink(&r.Relation, q.Writer)
	if err != nil {
		return err
	}
	publisher := outbox.Start(log, r.Types(), sink, outbox.Options{
		Skip: q.Skip, AcceptAhead: acceptDuplicates, Log: p.e.config.Log.With("query", q.Name),
		OnFailure: func(err error) { p.fail(withWayOn(err, q.Name)) },
	})
	p.update(func() { p.publisher = publisher })
	return nil
}

// hinted is an error with the statement that gets past it.
type hinted struct {
	worded *sqlerr.Error
	cause  error
}

func (h *hinted) Error() string { return h.worded.Message }

func (h *hinted) Unwrap() []error { return []error{h.worded, h.cause} }

// withWayOn adds to a sink's failure what the user can do about it.
func withWayOn(err error, query string) error {
	worded, name := sqlerr.From(err), sql.QuoteIdentifier(query)
	if _, refused := errors.AsType[*connectors.RowError](err); refused {
		worded.Hint = strings.TrimSpace(fmt.Sprintf("%s Once the sink accepts the row, run RESUME %s. To leave it out, run ALTER QUERY %s SKIP RECORD.", worded.Hint, name, name))
	} else if errors.Is(err, outbox.ErrSinkAhead) {
		worded.Code = sqlerr.ObjectNotInRequiredState
		worded.Hint = fmt.Sprintf("Going on would send it some rows again. If that is acceptable, run ALTER QUERY %s ACCEPT DUPLICATES.", name)
	}
	return &hinted{worded, err}
}

func (p *persistent) closePublisher() {
	var publisher *outbox.Publisher
	p.update(func() { publisher, p.publisher = p.publisher, nil })
	if publisher != nil {
		publisher.Close()
	}
}

// drain gives the sink a little while to take what is in the outbox.
func (p *persistent) drain() error {
	publisher := p.status().publisher
	if publisher == nil || publisher.Backlog() == 0 {
		return nil
	}
	if outage := publisher.Outage(); outage != nil {
		return outage
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	return publisher.Flush(ctx)
}

// reachSink has a sink check a relation, and make what it lacks. An outage is only warned of.
func (s *Session) reachSink(ctx context.Context, r *plan.Relation, writer string) error {
	sink, err := s.e.openSink(r, writer)
	if err != nil {
		return err
	}
	_, err = sink.Recover(ctx)
	if sink.Close(); !connectors.IsOutage(err) {
		return err
	}
	s.notify(sqlerr.New(sqlerr.Warning, "the sink cannot be reached for now, and will be retried: %v", err))
	return nil
}

// newWriterName returns a name for a sink to know a query by. A restored directory reuses ids, so it is random.
func newWriterName() string { return strings.ToLower(rand.Text()[:16]) }
