package native

import (
	"context"
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// fill appends rows 0, 1, 2 and so on, in commits of the given sizes.
func fill(f fixture, l *Log, sizes ...int64) (total int64) {
	for _, size := range sizes {
		f.deliver(Delivery{Log: l}, puts(total, total+size)...)
		total += size
	}
	return total
}

func TestLogIsReadFromAnyOffsetInChunksOfAnySize(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	l := f.log(1)
	total := fill(f, l, 1, 2, 1, 300, 3, 1500, 1, 1, 40)
	for _, maxRows := range []int{1, 7, 300, 1024, batch.MaxRows} {
		for _, from := range []int64{0, 2, 4, 5, 304, 1000, total - 1, total} {
			r := newReader(t, l.Source(), from, connectors.ReadOptions{MaxRows: maxRows})
			for at := from; at < total; {
				chunk := read(t, r)
				equal(t, chunk.Batch.Len <= maxRows && !chunk.Carried && !chunk.End, true)
				equalRows(t, rowsOf(chunk.Batch), puts(at, chunk.Next.Offset))
				equal(t, chunk.Batch.Origin.Positions[chunk.Batch.Len-1], chunk.Next.Offset-1)
				at = chunk.Next.Offset
			}
			equal(t, read(t, r).Next.Offset, total)
			r.Close()
		}
	}
}

func TestSmallEntriesShareAChunkAndWakeReaders(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	woken := 0
	r := newReader(t, f.log(1).Source(), 0, connectors.ReadOptions{Columns: []int{1}, Wake: func() { woken++ }})
	fill(f, f.log(1), 1, 1, 1)
	equal(t, woken, 3)
	b := read(t, r).Batch
	equal(t, b.Len, 3)
	equal(t, b.Cols[0].Strings[2], "row 2")
	r.Close()
	fill(f, f.log(1), 1)
	equal(t, woken, 3)
}

func TestTrimExpireAndSeek(t *testing.T) {
	mem := vfs.NewMem()
	f := openOn(t, mem)
	l := f.log(1)
	total := fill(f, l, 10, 10, 10, 10)
	whole := l.Bytes()
	start := func() int64 { return bounds(t, l.Source()).Start.Offset }
	expire := func(before, limit int64) {
		offset, err := l.Unexpired(before, limit)
		check(t, err)
		check(t, l.TrimTo(offset))
	}

	expire(9, total)
	equal(t, start(), 0)
	expire(15, total)
	equal(t, start(), 10)
	expire(100, 13)
	equal(t, start(), 13)
	equal(t, f.stored(l.keys.tag(entryTag)), 3)
	f.close()

	f = newFixture(t, mem)
	l = f.log(1)
	equalRows(t, readAll(t, l.Source()), puts(13, total))
	equal(t, l.Bytes() < whole && l.Bytes() > whole/2, true)
	for micros, want := range map[int64]int64{0: 13, 14: 14, 20: 20, 39: 39, 40: total} {
		position, err := l.Source().(connectors.Seeker).PositionAt(context.Background(), partitionName, micros)
		check(t, err)
		equal(t, position.Offset, want)
	}
	for bytes, want := range map[int64]int64{1: 20, whole: total} {
		reach, err := l.Reach(bytes)
		check(t, err)
		equal(t, reach, want)
	}
	_, err := newReader(t, l.Source(), 5, connectors.ReadOptions{}).Read(partitionName)
	wantError(t, err, sqlerr.ObjectNotInRequiredState, "offsets 5 to 12")
	_, err = newReader(t, l.Source(), 41, connectors.ReadOptions{}).Read(partitionName)
	wantError(t, err, sqlerr.ObjectNotInRequiredState, "past the end")

	for range 100 {
		fill(f, l, 1)
	}
	check(t, l.TrimTo(1000))
	equal(t, start(), total+100)
	equal(t, l.Bytes(), 0)
	equal(t, f.stored(l.keys.tag(entryTag)), 0)
}

func TestAMissingEntryIsNotSkipped(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	l := f.log(1)
	fill(f, l, 10, 10, 10)
	check(t, f.db.Delete(l.keys.tag(entryTag).at(20), pebble.Sync))
	_, err := newReader(t, l.Source(), 0, connectors.ReadOptions{}).Read(partitionName)
	wantError(t, err, sqlerr.DataCorrupted, "offset 10")
}

func TestLogCarriesItsWritersWatermark(t *testing.T) {
	mem := vfs.NewMem()
	f := openOn(t, mem)
	l := f.log(1)
	f.alter(func(b *pebble.Batch) error { return errors.Join(l.AddWriter(b, 7), l.AddWriter(b, 8)) })
	f.deliver(Delivery{Log: l, Writer: 7, Watermark: 100}, put(0, ""))
	f.deliver(Delivery{Log: l, Writer: 8, Watermark: 50}, put(1, ""))
	f.deliver(Delivery{Log: l, Writer: 8, Watermark: 200}, put(2, ""))
	f.deliver(Delivery{Log: l}, put(3, ""))
	f.deliver(Delivery{Log: l, Writer: 7, Watermark: 150})
	f.close()

	f = newFixture(t, mem)
	l = f.log(1)
	f.alter(func(b *pebble.Batch) error { return l.AddWriter(b, 7) })
	woken := false
	r := newReader(t, l.Source(), 0, connectors.ReadOptions{Wake: func() { woken = true }})
	expect := func(rows int, watermark int64) {
		t.Helper()
		chunk := read(t, r)
		equal(t, len(rowsOf(chunk.Batch)), rows)
		equal(t, chunk.Carried, true)
		equal(t, chunk.Watermark, watermark)
	}
	expect(2, batch.NoTime)
	expect(1, 50)
	expect(1, 100)
	equal(t, woken, true)
	expect(0, 150)

	b := f.db.NewBatch()
	check(t, l.RemoveWriter(b, 7))
	expect(0, 150)
	woken = false
	check(t, errors.Join(f.Commit(b), b.Close()))
	equal(t, woken, true)
	expect(0, 200)

	f.deliver(Delivery{Log: l, Writer: 8, Watermark: batch.EndOfTime}, put(4, ""))
	f.deliver(Delivery{Log: l}, put(5, ""))
	expect(2, 200)
	expect(0, batch.EndOfTime)

	b = f.db.NewBatch()
	check(t, errors.Join(l.RemoveWriter(b, 8), b.Commit(pebble.Sync), b.Close()))
	equal(t, read(t, r).Carried, false)
}

func TestAWriterLeavesOnlyWithItsLastRows(t *testing.T) {
	g := newGate()
	f := newFixture(t, g)
	l := f.log(1)
	f.alter(func(b *pebble.Batch) error { return errors.Join(l.AddWriter(b, 7), l.AddWriter(b, 8)) })
	check(t, f.Commit(nil, Delivery{Log: l, Writer: 7, Watermark: 10}, Delivery{Log: l, Writer: 8, Watermark: 99}))
	b := f.db.NewBatch()
	defer b.Close()
	check(t, l.RemoveWriter(b, 7))

	g.hold()
	committed := make(chan error)
	go func() {
		committed <- f.Commit(b, Delivery{Spools: f.spool(batchOf(put(10, ""))), Log: l, Writer: 7, Watermark: 11})
	}()
	<-g.reached
	during, _ := l.Watermark()
	g.held.Unlock()
	check(t, <-committed)
	after, end := l.Watermark()
	equal(t, [3]int64{during, after, end}, [3]int64{10, 99, 1})
}
