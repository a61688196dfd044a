package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// difference is how a sink's rows compare with the right ones. A wrong row counts as both missing and extra.
type difference struct {
	expected, missing, extra int
	example                  string
}

func compare(got, want []row) difference {
	surplus := make(map[row]int, len(want))
	for _, r := range got {
		surplus[r]++
	}
	for _, r := range want {
		surplus[r]--
	}
	d := difference{expected: len(want)}
	for r, n := range surplus {
		d.missing, d.extra = d.missing+max(-n, 0), d.extra+max(n, 0)
		if n != 0 && d.example == "" {
			d.example = fmt.Sprintf("%+d of %s", n, r)
		}
	}
	return d
}

type verdict struct {
	query, sink string
	difference
}

// check compares every sink, and the inserted rows, with what they should hold.
func (t *trial) check(ctx context.Context) ([]verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	verdicts, err := t.checkInserts(ctx)
	if err != nil {
		return nil, err
	}
	for _, q := range queries {
		answer := q.answer(t.events)
		for _, s := range t.sinksOf(q) {
			rows, history, err := t.read(ctx, q, s)
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", t.target(q, s), err)
			}
			verdicts = append(verdicts, verdict{q.name, s.name, compare(rows, answer)})
			if q.history != nil && s.changes != nil {
				verdicts = append(verdicts, verdict{q.name + " history", s.name, compare(history, q.history(t.events))})
			}
		}
	}
	if !t.cluster {
		return verdicts, nil
	}
	alone, err := t.compareAlone(ctx)
	return append(verdicts, alone...), err
}

// read returns the rows that a sink holds now and, if it keeps a log, all that it ever held.
func (t *trial) read(ctx context.Context, q *query, s *sink) (rows, history []row, err error) {
	if s.changes == nil {
		rows, err = selectRows(ctx, s.conn(t), q.columns, t.target(q, s))
		return rows, nil, err
	}
	changes, err := s.changes(ctx, t, q, t.target(q, s))
	latest := map[string]row{}
	for _, c := range changes {
		if history, latest[c.key] = append(history, c.row), c.row; c.deleted {
			delete(latest, c.key)
		}
	}
	if q.table {
		return slices.Collect(maps.Values(latest)), history, err
	}
	return history, history, err
}

// checkInserts wants each acknowledged INSERT once, and each other one once or not at all.
func (t *trial) checkInserts(ctx context.Context) ([]verdict, error) {
	const columns = "number, part"
	stored, err := selectRows(ctx, t.conn, columns, "notes")
	if err != nil {
		return nil, err
	}
	copied, err := selectRows(ctx, t.database, columns, t.notesCopy())
	var want []row
	for number, acknowledged := range t.acknowledged {
		if acknowledged || slices.Contains(stored, rowOf(int64(number), 0)) {
			for part := range int64(rowsPerInsert) {
				want = append(want, rowOf(int64(number), part))
			}
		}
	}
	return []verdict{{"inserts", nativeSink.name, compare(stored, want)}, {"inserts", postgresSink.name, compare(copied, want)}}, err
}
