package native

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
)

// maxBatchBytes keeps well below the 4 GiB at which a Pebble batch panics.
const maxBatchBytes = 1 << 30

// Delivery is rows for a log, a table or both. A spool may be in only one delivery of a commit.
type Delivery struct {
	Spools []*Spool
	Log    *Log
	Table  *Table
	// Writer, unless 0, is a registered writer of Log, whose watermark after these rows is Watermark.
	Writer    uint64
	Watermark int64
}

// Commit makes b, which may be nil, and the deliveries durable, all or none,
// and empties their spools. The caller still closes b.
//
// If the disk is short of space it changes nothing, and can be tried again.
func (s *Store) Commit(b *pebble.Batch, deliveries ...Delivery) error {
	var spools []*Spool
	for _, d := range deliveries {
		spools = append(spools, d.Spools...)
	}
	var size int64
	for i, spool := range spools {
		if slices.Contains(spools[:i], spool) {
			return sqlerr.New(sqlerr.InternalError, "a commit delivers one spool twice")
		}
		spool.seal()
		size += spool.bytes
	}
	if b != nil {
		size += int64(b.Len())
	}
	// Everything is written to Pebble's log and then to its tables.
	if err := s.db.CheckSpace(2 * size); err != nil {
		return err
	}
	if err := s.commit(b, deliveries); err != nil {
		return err
	}
	for _, spool := range spools {
		spool.reset()
	}
	return nil
}

// CommitDeletion is Commit for a batch that frees space, so it may use the disk's reserve.
func (s *Store) CommitDeletion(b *pebble.Batch) error {
	if err := s.db.CheckSpaceToDelete(); err != nil {
		return err
	}
	ranges, err := storage.DeletedRanges(b)
	if err == nil {
		err = s.commit(b, nil)
	}
	if err == nil {
		s.db.Reclaim(ranges)
	}
	return err
}

func (s *Store) commit(b *pebble.Batch, deliveries []Delivery) error {
	c, err := s.begin(deliveries)
	if err != nil {
		return err
	}
	err = c.writeAtOnce(b, deliveries)
	if errors.Is(err, errOverBudget) {
		err = c.writeInSteps(b, deliveries)
	}
	return c.finish(storage.Corrupt(err))
}

// commit is the locks and progress of one Commit.
type commit struct {
	store  *Store
	logs   []*Log
	tables []*Table
	// heads holds each log's head as of the batches committed so far. A table's
	// changes are among them if it has subscribers.
	heads map[*Log]head
	// unfinished is true while Pebble holds the commit's intent.
	unfinished bool
}

// begin locks the tables and then the logs, each in order of id.
func (s *Store) begin(deliveries []Delivery) (*commit, error) {
	c := &commit{store: s, heads: map[*Log]head{}}
	for _, d := range deliveries {
		if d.Log != nil && !slices.Contains(c.logs, d.Log) {
			c.logs = append(c.logs, d.Log)
		}
		if d.Table != nil && !slices.Contains(c.tables, d.Table) {
			c.tables = append(c.tables, d.Table)
		}
	}
	slices.SortFunc(c.tables, func(a, b *Table) int { return cmp.Compare(a.schema.ID, b.schema.ID) })
	slices.SortFunc(c.logs, func(a, b *Log) int { return cmp.Compare(a.id, b.id) })
	for _, t := range c.tables {
		t.writing.Lock()
	}
	for _, l := range c.logs {
		l.appending.Lock()
	}

	var failure error
	s.mu.Lock()
	s.settleWriters()
	for _, l := range c.logs {
		failure = cmp.Or(failure, l.failure)
		c.heads[l] = l.written
		l.begun++
	}
	for _, t := range c.tables {
		failure = cmp.Or(failure, t.changes.failure)
		t.before = t.committed()
		t.turns.Add(1)
		if len(t.subscribers) > 0 {
			c.heads[t.changes] = t.changes.written
		}
	}
	s.mu.Unlock()
	if failure != nil {
		return nil, c.finish(failure)
	}
	return c, nil
}

// writeAtOnce writes everything in one batch, or nothing if that would be far larger than the spools' memory.
func (c *commit) writeAtOnce(b *pebble.Batch, deliveries []Delivery) error {
	w := c.newWrite()
	defer w.batch.Close()
	var held int64
	for _, d := range deliveries {
		for _, spool := range d.Spools {
			if held += spool.heldBytes; spool.staged > 0 || held > maxBatchBytes {
				return errOverBudget
			}
			if err := w.deliver(d, spool.held); err != nil {
				return err
			}
		}
		w.advance(d)
	}
	if err := w.complete(max(c.store.limits.batchBytes, held)); err != nil {
		return err
	}
	return w.commit(b)
}

// finish syncs what was written and shows it to readers, unless err is set, and lets go of the locks.
func (c *commit) finish(err error) error {
	if err != nil {
		c.abandon(err)
		return err
	}
	done := make(chan struct{})
	var earlier []<-chan struct{}
	for l, h := range c.heads {
		l.written = h
	}
	for _, l := range c.logs {
		if l.lastCommit != nil {
			earlier = append(earlier, l.lastCommit)
		}
		l.lastCommit = done
		l.appending.Unlock()
	}
	// Pebble's log is written in order, so syncing an empty record covers all before it.
	err = c.store.db.LogData(nil, pebble.Sync)
	for _, previous := range earlier {
		<-previous
	}
	c.publish(err)
	close(done)
	for _, t := range c.tables {
		t.writing.Unlock()
		_ = t.trimChanges() // Subscribers may have left. A later trim deletes what this does not.
	}
	return err
}

func (c *commit) publish(syncErr error) {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.thaw(syncErr)
	if syncErr != nil {
		return
	}
	for l, h := range c.heads {
		l.visible = h
		l.wake()
	}
	for _, l := range c.logs {
		l.published++
	}
	for _, t := range c.tables {
		t.cutOffLaggards()
	}
	c.store.settleWriters()
}

func (c *commit) abandon(err error) {
	if !c.unfinished {
		err = nil // Nothing was written, so the logs and tables are as they were.
	}
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.thaw(err)
	for _, l := range c.logs {
		l.begun--
		l.appending.Unlock()
	}
	for _, t := range c.tables {
		t.writing.Unlock()
	}
}

// thaw lets readers see the tables as they are in Pebble or, if the commit
// stopped halfway for some cause, nothing more until a restart. It needs Store.mu.
func (c *commit) thaw(cause error) {
	for _, t := range c.tables {
		t.before.release()
		t.before = nil
		t.turns.Add(1)
	}
	if cause == nil {
		return
	}
	failure := fmt.Errorf("an earlier commit was left unfinished: %w", cause)
	for _, l := range c.logs {
		l.fail(failure)
	}
	for _, t := range c.tables {
		t.changes.fail(failure)
	}
}

// write builds one Pebble batch of a commit.
type write struct {
	of     *commit
	batch  *pebble.Batch
	heads  map[*Log]*head
	blocks map[*Table][]block
}

func (c *commit) newWrite() *write {
	w := &write{of: c, batch: c.store.db.NewBatch(), heads: map[*Log]*head{}, blocks: map[*Table][]block{}}
	for l, h := range c.heads {
		w.heads[l] = &h
	}
	return w
}

// deliver adds some of d's blocks, which must last until complete.
func (w *write) deliver(d Delivery, blocks []block) error {
	if d.Table != nil {
		w.blocks[d.Table] = append(w.blocks[d.Table], blocks...)
	}
	if d.Log == nil {
		return nil
	}
	return d.Log.append(w.batch, w.heads[d.Log], blocks...)
}

// advance records d's watermark. It follows the last of d's blocks.
func (w *write) advance(d Delivery) {
	if d.Log != nil && d.Writer != 0 {
		d.Log.advance(w.heads[d.Log], d.Writer, d.Watermark)
	}
}

// complete adds the tables' rows, if folding them takes at most budget bytes, and the logs' heads.
func (w *write) complete(budget int64) error {
	for t, blocks := range w.blocks {
		f := newFold(t, budget)
		var err error
		if h := w.heads[t.changes]; h == nil {
			err = f.backwards(blocks)
		} else {
			err = f.forwards(blocks, func(changes block) error { return t.changes.append(w.batch, h, changes) })
		}
		if err != nil {
			return err
		}
		if err := f.write(w.batch); err != nil {
			return err
		}
		budget = f.room()
	}
	for _, l := range w.of.logs {
		if err := w.batch.Set(l.keys.tag(headTag), w.heads[l].encode(), nil); err != nil {
			return err
		}
	}
	return nil
}

// commit writes the batch together with another, which may be nil, and does not sync.
func (w *write) commit(other *pebble.Batch) error {
	whole := w.batch
	if other != nil {
		// The two share no key, so the smaller is copied into the larger.
		if other.Len() > whole.Len() {
			whole, other = other, whole
		}
		if err := whole.Apply(other, nil); err != nil {
			return err
		}
	}
	if err := w.of.store.db.Apply(whole, pebble.NoSync); err != nil {
		return err
	}
	for l, h := range w.heads {
		w.of.heads[l] = *h
	}
	return nil
}
