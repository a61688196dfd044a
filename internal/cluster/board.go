package cluster

import (
	"context"
	"strconv"
	"strings"

	"github.com/chronos-sql/chronos/exec"
	"github.com/chronos-sql/chronos/internal/catalog"
	"github.com/chronos-sql/chronos/internal/cluster/seal"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/state"
)

// The board's records are packed JSON, under these and an id or a name. Nothing on it is
// needed for a right answer: all that a report says was committed first, so a stale one only delays.
const (
	reportKey  = "shard/"
	nodeKey    = "node/"
	requestKey = "flush/"
)

// Requests to flush push queries go under ids that no query has.
const (
	clientsID = iota
	clientsOfRejectsID
)

// report is what a shard's owner says of it.
type report struct {
	Node string
	// Term orders the shard's owners, and Revision is that of the definition that this one runs.
	Term     int64
	Revision int
	// Flushed is the offset after the last request that it has met.
	Flushed int64

	// These have been committed. Published is how far a sink has taken the outbox.
	Checkpoint                     state.Checkpoint
	Watermark, Shuffled, Published int64

	Partitions []exec.PartitionStats `json:",omitempty"`
	StateBytes int64
	// Trouble is what it is waiting out.
	Trouble *sqlerr.Error `json:",omitempty"`
}

// Client is a push query's progress.
type Client struct {
	Name       string
	Partitions []exec.PartitionStats
}

// nodeReport is what a node says of itself.
type nodeReport struct {
	// Flushed and Skipped are the outcome of the last request of each id for push queries.
	Flushed [2]int64
	Skipped [2][]string
	Clients []Client `json:",omitempty"`
	// Warm lists the shards for which it is a standby that has caught up.
	Warm []uint64 `json:",omitempty"`
}

// board is the last record of each key. The records never change.
type board struct {
	offset  int64
	reports map[uint64]*report
	nodes   map[string]*nodeReport
	// requests holds, by query, the offset after the last request to flush it.
	requests map[uint64]int64
}

func newBoard() board {
	return board{reports: map[uint64]*report{}, nodes: map[string]*nodeReport{}, requests: map[uint64]int64{}}
}

func keyOf(prefix string, id uint64) string { return prefix + strconv.FormatUint(id, 10) }

func (n *Node) readBoard(ctx context.Context) error {
	topic := n.topic(boardTopic)
	box := n.key.Box(topic)
	partitions, err := n.kafka.Records(topic).Partitions(ctx)
	if err != nil {
		return err
	}
	n.mu.Lock()
	from := max(n.board.offset, partitions[0].Start.Offset)
	n.mu.Unlock()
	return n.follow(ctx, topic, 0, from, func(records []record, reached int64) (bool, error) {
		n.update(func() {
			for _, r := range records {
				n.board.take(box, r)
			}
			n.board.offset = reached
		})
		return true, nil
	})
}

// take ignores a record that no node wrote.
func (b *board) take(box *seal.Box, r record) {
	kind, name, _ := strings.Cut(r.key, "/")
	id, _ := strconv.ParseUint(name, 10, 64)
	switch deleted := r.value == nil; kind + "/" {
	case reportKey:
		if deleted {
			delete(b.reports, id)
		} else if said, err := seal.UnpackJSON[report](box, r.value); err == nil && (b.reports[id] == nil || said.Term >= b.reports[id].Term) {
			b.reports[id] = said
		}
	case nodeKey:
		if deleted {
			delete(b.nodes, name)
		} else if said, err := seal.UnpackJSON[nodeReport](box, r.value); err == nil {
			b.nodes[strings.Clone(name)] = said
		}
	case requestKey:
		if deleted {
			delete(b.requests, id)
		} else if _, err := box.Unpack(nil, r.value); err == nil {
			b.requests[id] = r.offset + 1
		}
	}
}

// syncBoard returns once the node has read all that is on the board now.
func (n *Node) syncBoard(ctx context.Context) error {
	ends, err := n.kafka.Ends(ctx, n.topic(boardTopic))
	if err != nil {
		return err
	}
	return n.await(ctx, func() bool { return n.board.offset >= ends[0] })
}

// all reports whether every shard of a query has a report of which something holds.
func (b *board) all(q *catalog.Query, holds func(index int, r *report) bool) bool {
	for index := range q.Spread.Shards {
		if r := b.reports[q.Spread.Shard(index)]; r == nil || !holds(index, r) {
			return false
		}
	}
	return true
}

// committed returns how far a query's scan had come through a partition at its shard's last report.
func (b *board) committed(q *catalog.Query, scan int, partition string) (state.Partition, bool) {
	if r := b.reports[q.Spread.Shard(readerOf(q.Spread, scan, partition))]; r != nil {
		for _, p := range r.Checkpoint.Partitions {
			if p.Scan == scan && p.Name == partition {
				return p, true
			}
		}
	}
	return state.Partition{}, false
}

// poster keeps one key of the board up to date, for one goroutine.
type poster struct {
	n   *Node
	key string
	box *seal.Box
	// last is the text that was last posted.
	last []byte
}

func (n *Node) newPoster(key string) *poster {
	return &poster{n: n, key: key, box: n.key.Box(n.topic(boardTopic))}
}

// post posts some JSON, unless it is what the board has already.
func (p *poster) post(ctx context.Context, text []byte) error {
	if string(text) == string(p.last) {
		return nil
	}
	_, err := p.n.produce(ctx, p.n.topic(boardTopic), []byte(p.key), p.box.Pack(text))
	if p.last = text; err != nil {
		p.last = nil
	}
	return err
}
