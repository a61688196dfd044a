package planner

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	defaultDatagenRate = 1000
	maxDatagenRate     = 1_000_000_000
)

// boundedDatagenStart is fixed, so that a bounded stream gives the same rows on every run.
var boundedDatagenStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// configureSource applies the WITH clause of a stream or table that is declared by its columns.
func (p *Planner) configureSource(r *plan.Relation, w *properties) error {
	c := &r.Connector
	allowed := []plan.ConnectorKind{plan.Native, plan.Kafka, plan.File}
	if r.Kind == plan.Stream {
		allowed = append(allowed, plan.Datagen)
	}
	*c = p.chooseConnector(w, plan.Connector{}, allowed...)
	if i := slices.IndexFunc(r.Columns, func(c plan.Column) bool { return c.Headers }); i >= 0 && c.Kind != plan.Kafka {
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, `column "%s" takes headers, which only Kafka records have`, r.Columns[i].Name).At(w.pos))
	}
	switch c.Kind {
	case plan.Native:
		r.Retention, _ = w.positive("RETENTION", ParseDuration, 0)
	case plan.Kafka:
		c.Kafka = p.kafkaOptions(r, w, w.required("KAFKA_TOPIC", r.Name), plan.KafkaOptions{})
		configureTransfer(r, w, "")
	case plan.File:
		c.File = fileSourceOptions(w)
	case plan.Datagen:
		c.Datagen = p.datagenOptions(r, w)
	}
	configureTime(r, w)
	r.FailOnError = choice(w, "ON_ERROR", "skip", "fail") == "fail"
	return w.finish(r)
}

// configureTime reads the properties that say where a stream's time comes from, and how it moves.
func configureTime(r *plan.Relation, w *properties) {
	switch column, _ := w.take("TIMESTAMP"); {
	case column.Value == "":
	case !strings.EqualFold(column.Value, "proctime()") && !strings.EqualFold(column.Value, r.ClockColumn):
		w.fail(setTimeColumn(r, w.column(r, column.Value, column.ValuePos)))
	case r.HasWatermark:
		w.fail(sqlerr.New(sqlerr.InvalidDefinition, "a stream with a WATERMARK cannot be timed by PROCTIME()").At(column.ValuePos).
			WithHint("To use the wall clock in one query, write DESCRIPTOR(PROCTIME())."))
	default:
		r.ProcessingTime = true
	}
	configureTimeFormat(r, w)
	r.IdleTimeout, _ = w.positive("IDLE_TIMEOUT", ParseDuration, 0)
	r.AdvanceWhenIdle = choice(w, "WHEN_IDLE", "hold", "advance") == "advance"
}

// chooseSink applies as much of the WITH clause of the relation that q writes as q's own nodes depend on.
func (q *selection) chooseSink(r *plan.Relation, w *properties) {
	r.Connector = q.chooseConnector(w, q.sources[0].stored.Connector, plan.Native, plan.Kafka, plan.File, plan.Postgres, plan.Blackhole)
	if q.configureStamp(r, w); r.Connector.Kind == plan.Kafka {
		w.fail(q.shapeRecords(r))
	}
}

// configureSink applies the rest of that clause.
func (q *selection) configureSink(r *plan.Relation, w *properties) error {
	switch c := &r.Connector; c.Kind {
	case plan.Kafka:
		inherited := *cmp.Or(q.sources[0].stored.Connector.Kafka, &plan.KafkaOptions{})
		if c.Connection != q.sources[0].stored.Connector.Connection {
			inherited.Replicas = 0 // Another cluster may have fewer brokers.
		}
		topic, given := w.take("KAFKA_TOPIC")
		if !given {
			topic = ast.Property{Name: ast.Name{Text: "KAFKA_TOPIC"}, Value: q.TopicPrefix + r.Name, ValuePos: w.pos}
		}
		if c.Kafka = q.kafkaOptions(r, w, topic, inherited); slices.ContainsFunc(q.sources, func(s source) bool { return sameTopic(r, s.stored) }) {
			w.fail(feedsItself(topic.ValuePos))
		}
		configureTransfer(r, w, inherited.Compression)
		c.Kafka.PassesNullKeys = r.Kind == plan.Stream && q.partition == nil && !q.aggregates()
	case plan.File:
		c.File = fileSinkOptions(r, w)
	case plan.Postgres:
		var url ast.Property
		if c.Connection == "" {
			url = w.required("URL", "postgres://user@host/database")
		}
		table, _ := w.take("TABLE")
		c.Postgres = &plan.PostgresOptions{URL: url.Value, Table: cmp.Or(table.Value, r.Name)}
	}
	q.configureExpiry(r, w)
	takeReplaceOptions(w)
	return w.finish(r)
}

func connectorKind(w *properties, usual plan.ConnectorKind, allowed ...plan.ConnectorKind) plan.ConnectorKind {
	if w.has("KAFKA_TOPIC") {
		usual = plan.Kafka
	}
	return cmp.Or(choice(w, "CONNECTOR", allowed...), usual)
}

// configureExpiry reads STATE_TTL, and RETENTION from either clause that can give it.
func (q *selection) configureExpiry(r *plan.Relation, w *properties) {
	if r.Kind == plan.Table && r.Window == nil {
		rows := q.root
		if rows.Retime != nil {
			rows = rows.Input
		}
		if a := producer(rows).Aggregate; a != nil && !a.Retracting {
			a.TTL, _ = w.positive("STATE_TTL", ParseDuration, 0)
		}
		return
	}
	if clause := q.syntax.Window; clause != nil && clause.Retention != nil {
		w.unread = append(w.unread, ast.Property{
			Name:  ast.Name{Text: "RETENTION", Pos: clause.Retention.Pos},
			Value: formatDuration(clause.Retention.Micros), ValuePos: clause.Retention.Pos,
		})
	}
	if r.Connector.Kind != plan.Native && (r.Kind == plan.Stream || r.Connector.Kind == plan.Blackhole) {
		return
	}
	var pos sqlerr.Pos
	if r.Retention, pos = w.positive("RETENTION", ParseDuration, 0); r.Retention > 0 && q.resultWindow() != nil {
		w.fail(checkRetention(ast.Duration{Micros: r.Retention, Pos: pos}, q.resultWindow()))
	}
}

func (p *Planner) datagenOptions(r *plan.Relation, w *properties) *plan.DatagenOptions {
	o := &plan.DatagenOptions{
		Rate:  w.integer("RATE", 1, maxDatagenRate, defaultDatagenRate),
		Rows:  w.integer("ROWS", 1, math.MaxInt64, 0),
		Seed:  w.integer("SEED", math.MinInt64, math.MaxInt64, 0),
		Start: p.Now.UnixMicro(),
	}
	if start, given := w.take("START"); given {
		var err error
		o.Start, err = types.ParseTimestamp(start.Value)
		w.fail(at(err, start.ValuePos))
	} else if o.Rows > 0 {
		o.Start = boundedDatagenStart.UnixMicro()
	}
	w.asked = append(w.asked, "'fields.<column>'")
	for _, field := range w.takeAll(func(name string) bool { return strings.HasPrefix(name, "FIELDS.") }) {
		_, name, _ := strings.Cut(field.Name.Text, ".")
		column := w.column(r, name, field.Name.Pos).Text
		if _, again := o.Fields[column]; again {
			w.fail(givenTwice(field))
		}
		if w.err != nil {
			break
		}
		if o.Fields == nil {
			o.Fields = map[string]string{}
		}
		o.Fields[column] = field.Value
	}
	return o
}
