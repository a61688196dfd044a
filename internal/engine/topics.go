package engine

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/fixed"
	"github.com/chronos-sql/chronos/connectors/kafka"
	"github.com/chronos-sql/chronos/connectors/serde"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

var printColumns = []types.Column{
	column("rowtime", types.Timestamp), column("partition", types.Int), column("offset", types.BigInt), textColumn("key"), textColumn("value"),
}

func topicColumns(extended bool) []types.Column {
	columns := []types.Column{textColumn("name"), column("partitions", types.Int), column("replicas", types.Int)}
	if extended {
		columns = append(columns, column("consumers", types.Int), column("consumer_groups", types.Int))
	}
	return columns
}

// browsed returns the connector of the cluster that a statement names. With no name, that is the default cluster or else the only one.
func (s *Session) browsed(c *call, name ast.Name) (plan.Connector, error) {
	if name.Text != "" {
		named, err := c.planner.Connection(name, plan.KafkaConnection)
		if err != nil {
			return plan.Connector{}, err
		}
		return plan.Connector{Connection: named.Name}, nil
	}
	named := slices.DeleteFunc(c.snapshot.Connections(), func(other *plan.Connection) bool { return other.Kind != plan.KafkaConnection })
	switch {
	case s.e.kafka != nil || s.e.config.Offline || len(named) == 0:
		return plan.Connector{}, nil
	case len(named) == 1:
		return plan.Connector{Connection: named[0].Name}, nil
	}
	return plan.Connector{}, sqlerr.New(sqlerr.InvalidParameterValue, "there are several Kafka connections, and no default cluster").WithHint("Add ON CONNECTION name.")
}

func (s *Session) showTopics(ctx context.Context, c *call, tree *ast.ShowTopics) (*Result, error) {
	connector, err := s.browsed(c, tree.Connection)
	if err != nil {
		return nil, err
	}
	var topics []kafka.TopicSummary
	var audiences map[string]kafka.Audience
	if s.e.config.Offline {
		topics = declaredTopics(c, connector.Connection)
	} else {
		cluster, err := s.e.clusterOf(connector)
		if err == nil {
			topics, err = cluster.Topics(ctx)
		}
		if err == nil && tree.Extended {
			audiences, err = cluster.Audiences(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	rows := &fixed.Rows{Columns: topicColumns(tree.Extended)}
	number := func(n int) types.Value { return types.IntValue(types.Int, int64(n)) }
	for _, t := range topics {
		if audience := audiences[t.Name]; tree.All || !t.Internal {
			row := []types.Value{text(t.Name), number(t.Partitions), number(t.Replicas), number(audience.Consumers), number(audience.Groups)}
			rows.Add(row[:len(rows.Columns)]...)
		}
	}
	return rowsResult("SHOW", rows), nil
}

// declaredTopics stands in for a cluster's own list while the engine is offline.
func declaredTopics(c *call, connection string) (topics []kafka.TopicSummary) {
	for _, name := range c.snapshot.Names() {
		if connector := c.snapshot.Find(name).Connector; connector.Kafka != nil && connector.Connection == connection {
			o := connector.Kafka
			topics = append(topics, kafka.TopicSummary{Name: o.Topic, Partitions: int(max(o.Partitions, 1)), Replicas: int(max(o.Replicas, 1))})
		}
	}
	slices.SortStableFunc(topics, func(a, b kafka.TopicSummary) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(topics, func(a, b kafka.TopicSummary) bool { return a.Name == b.Name })
}

// printed is some rows of a PRINT, and what then went wrong.
type printed struct {
	rows *batch.Batch
	err  error
}

func (s *Session) print(ctx context.Context, c *call, tree *ast.Print) (*Result, error) {
	if s.e.config.Offline {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "PRINT needs Kafka, and this test runs without it").WithHint("SELECT from a stream on the topic.")
	}
	connector, err := s.browsed(c, tree.Connection)
	if err != nil {
		return nil, err
	}
	cluster, err := s.e.clusterOf(connector)
	if err != nil {
		return nil, err
	}
	tail, err := cluster.Tail(ctx, tree.Topic.Text, tree.FromBeginning)
	if err != nil {
		return nil, err
	}
	reading, stop := context.WithCancel(context.Background())
	queue, arrived, stopped := make(chan printed, 1), make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(stopped)
		defer tail.Close()
		printRecords(reading, tail, serde.NewPrinter(cluster.Registry), tree, func(p printed) {
			select {
			case queue <- p:
			case <-reading.Done():
			}
			select {
			case arrived <- struct{}{}:
			default:
			}
		})
	}()
	r := &Result{Columns: printColumns, Live: true, Endless: tree.Limit < 0, command: "SELECT", counted: true, arrived: arrived}
	r.close = func() {
		stop()
		<-stopped
	}
	var ended error
	r.poll = func() (*batch.Batch, error) {
		if !s.IsAdmin() {
			return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: the session's user is no longer an administrator")
		}
		for ended == nil && len(queue) > 0 {
			p := <-queue
			if connectors.IsOutage(p.err) {
				s.notify(sqlerr.New(sqlerr.Warning, "%v", p.err))
			} else {
				ended = p.err
			}
			if p.rows != nil {
				return p.rows, nil
			}
		}
		return nil, ended
	}
	return r, nil
}

// printRecords sends the records that a PRINT asks for, and then io.EOF, unless ctx ends first.
func printRecords(ctx context.Context, tail *kafka.Tail, printer *serde.Printer, tree *ast.Print, send func(printed)) {
	readable := func(data []byte) types.Value {
		value := types.StringValue(printer.Text(ctx, data))
		value.Null = data == nil
		return value
	}
	for seen, left := int64(0), tree.Limit; left != 0; {
		records, err := tail.Next(ctx, batch.DefaultRows)
		if ctx.Err() != nil {
			return
		}
		p := printed{err: err}
		for _, r := range records {
			if seen++; left == 0 || (seen-1)%tree.Interval != 0 {
				continue
			}
			if left--; p.rows == nil {
				p.rows = batch.New(batch.TypesOf(printColumns))
			}
			micros, badTime := types.TimestampFromMillis(r.Timestamp.UnixMilli())
			rowtime := types.IntValue(types.Timestamp, micros)
			rowtime.Null = badTime != nil
			p.rows.AppendValues(rowtime, types.IntValue(types.Int, int64(r.Partition)), types.IntValue(types.BigInt, r.Offset), readable(r.Key), readable(r.Value))
		}
		if send(p); err != nil && !connectors.IsOutage(err) {
			return
		}
	}
	send(printed{err: io.EOF})
}
