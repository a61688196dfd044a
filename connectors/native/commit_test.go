package native

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/storage"
	"github.com/chronos-sql/chronos/storage/crashtest"
)

// model is two logs (ids 0 and 1) and two tables (2 and 3) after some commits.
type model struct {
	logs       [2][]row
	watermarks [2]int64
	tables     [2]map[int64]row
}

func (m model) clone() model {
	for i := range 2 {
		m.logs[i], m.tables[i] = slices.Clip(m.logs[i]), maps.Clone(m.tables[i])
	}
	return m
}

func foldInto(table map[int64]row, rows []row) {
	for _, r := range rows {
		if r.op == batch.Put {
			table[r.key] = r
		} else {
			delete(table, r.key)
		}
	}
}

func inKeyOrder(table map[int64]row) (rows []row) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		rows = append(rows, table[key])
	}
	return rows
}

func randomRows(r *rand.Rand, n int) (rows []row) {
	for range n {
		op := []batch.Op{batch.Put, batch.Put, batch.Delete}[r.IntN(3)]
		rows = append(rows, row{op, r.Int64N(200), strings.Repeat(fmt.Sprint(r.IntN(1000)), r.IntN(60)), r.Int64N(1000)})
	}
	return rows
}

// randomDelivery makes a delivery, of any size and shape, and applies it to m.
func randomDelivery(f fixture, r *rand.Rand, m *model) (d Delivery) {
	var rows []row
	for range r.IntN(3) {
		spool := f.NewSpool([]int64{4 << 10, 1 << 20, 1 << 20}[r.IntN(3)])
		for range r.IntN(4) {
			some := randomRows(r, []int{1, 5, 300}[r.IntN(3)])
			check(f.t, spool.Add(batchOf(some...)))
			rows = append(rows, some...)
		}
		d.Spools = append(d.Spools, spool)
	}
	targets := 1 + r.IntN(3)
	if i := r.IntN(2); targets&1 != 0 {
		d.Log, m.logs[i] = f.log(uint64(i)), append(m.logs[i], rows...)
		d.Writer, d.Watermark = 9, r.Int64()
		m.watermarks[i] = d.Watermark
	}
	if i := r.IntN(2); targets&2 != 0 {
		d.Table = f.table(uint64(2 + i))
		foldInto(m.tables[i], rows)
	}
	return d
}

var stepKey = []byte{storage.CheckpointPrefix}

// crash is a disk as a crash would leave it, when commits up to acknowledged had returned.
type crash struct {
	disk         *crashtest.FS
	acknowledged int64
}

// crashing returns a file system that records a crash before each of its writes, while acknowledged is not negative.
func crashing(mem *crashtest.FS, seed uint64, acknowledged *atomic.Int64) (files vfs.FS, stop func() []crash) {
	var mu sync.Mutex
	var crashes []crash
	r := rand.New(rand.NewPCG(seed, 0))
	files = errorfs.Wrap(mem, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if step := acknowledged.Load(); step >= 0 && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			for _, percent := range []int{0, 90, 100} {
				crashes = append(crashes, crash{mem.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: r}), step})
			}
		}
		return nil
	}))
	return files, func() []crash {
		mu.Lock()
		defer mu.Unlock()
		acknowledged.Store(-1)
		return crashes
	}
}

// verify checks that a store is exactly as one commit left it, and returns which.
func verify(f fixture, history []model) (step int64) {
	_, err := get(f.db, stepKey, func(value []byte) error {
		_, err := readNumbers(value, &step)
		return err
	})
	check(f.t, err)
	m := history[step]
	for i := range 2 {
		l := f.log(uint64(i))
		start, _ := l.Bounds()
		equalRows(f.t, readAll(f.t, l.Source()), m.logs[i][start:])
		equal(f.t, start <= int64(len(m.logs[i])/2), true)
		watermark, _ := l.Watermark()
		equal(f.t, watermark, m.watermarks[i])
		equalRows(f.t, readAll(f.t, f.table(uint64(2+i)).Snapshot(nil)), inKeyOrder(m.tables[i]))
	}
	return step
}

func TestCrashAtEveryStep(t *testing.T) {
	resumed := 0
	for seed := range uint64(2) {
		history, crashes := runWorkload(t, seed)
		for _, c := range crashes {
			if resumed == int(seed) && holdsIntent(t, c.disk) {
				resumed++
				crashDuringRecovery(t, c, history)
			}
			recoverAndVerify(t, c, history)
		}
	}
	if resumed < 2 {
		t.Error("a workload had no crash within a large commit")
	}
}

func runWorkload(t *testing.T, seed uint64) ([]model, []crash) {
	var acknowledged atomic.Int64
	acknowledged.Store(-1)
	files, stop := crashing(crashtest.New(), seed, &acknowledged)
	f := openOn(t, files)
	defer f.close()
	f.limits.batchBytes = 16 << 10
	f.alter(func(b *pebble.Batch) error { return errors.Join(f.log(0).AddWriter(b, 9), f.log(1).AddWriter(b, 9)) })
	subscription := f.table(2).Subscribe()
	defer subscription.Close()

	r := rand.New(rand.NewPCG(seed, 1))
	history := []model{{watermarks: [2]int64{batch.NoTime, batch.NoTime}, tables: [2]map[int64]row{{}, {}}}}
	for step := range int64(8) {
		acknowledged.Store(step)
		m := history[step].clone()
		b := f.db.NewBatch()
		check(t, b.Set(stepKey, appendNumbers(nil, step+1), nil))
		var deliveries []Delivery
		for range 1 + r.IntN(3) {
			deliveries = append(deliveries, randomDelivery(f, r, &m))
		}
		check(t, errors.Join(f.Commit(b, deliveries...), b.Close()))
		history = append(history, m)
		acknowledged.Store(step + 1)
		check(t, f.log(0).TrimTo(int64(len(m.logs[0])/2)))
		equal(t, verify(f, history), step+1)
		equal(t, f.stored(keyspace{storage.SpoolPrefix}), 0)
	}
	return history, stop()
}

func holdsIntent(t *testing.T, disk *crashtest.FS) bool {
	db, err := storage.Open("data", storage.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{})})
	check(t, err)
	f := fixture{&Store{db: db}, t}
	defer f.close()
	return f.stored(keyspace{storage.IntentPrefix}) > 0
}

func crashDuringRecovery(t *testing.T, first crash, history []model) {
	var acknowledged atomic.Int64
	acknowledged.Store(first.acknowledged)
	files, stop := crashing(first.disk.CrashClone(vfs.CrashCloneCfg{}), 0, &acknowledged)
	f := openOn(t, files)
	crashes := stop()
	f.close()
	for _, c := range crashes {
		recoverAndVerify(t, c, history)
	}
}

func recoverAndVerify(t *testing.T, c crash, history []model) {
	f := openOn(t, c.disk)
	defer f.close()
	if step := verify(f, history); step != c.acknowledged && step != c.acknowledged+1 {
		t.Fatalf("recovered commit %d after %d was acknowledged", step, c.acknowledged)
	}
	for _, prefix := range []byte{storage.SpoolPrefix, storage.IntentPrefix, storage.ChangesPrefix} {
		equal(t, f.stored(keyspace{prefix}), 0)
	}
}

// gate is a file system that counts the syncs of Pebble's log, and can hold them up.
type gate struct {
	vfs.FS
	held    sync.Mutex
	reached chan struct{}
	syncs   atomic.Int64
}

func newGate() *gate {
	g := &gate{reached: make(chan struct{}, 1)}
	g.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if strings.HasSuffix(op.Path, ".log") && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			select {
			case g.reached <- struct{}{}:
			default:
			}
			g.held.Lock()
			g.syncs.Add(1)
			g.held.Unlock()
		}
		return nil
	}))
	return g
}

func (g *gate) hold() {
	g.held.Lock()
	g.syncs.Store(0)
	select {
	case <-g.reached:
	default:
	}
}

func TestNothingShowsBeforeTheSyncWhichCommitsShare(t *testing.T) {
	g := newGate()
	f := newFixture(t, g)
	l, table := f.log(1), f.table(2)
	f.deliver(Delivery{Table: table}, put(1, "old"))

	g.hold()
	var commits sync.WaitGroup
	commits.Go(func() { f.deliver(Delivery{Log: l, Table: table}, put(1, "new")) })
	<-g.reached
	const sessions = 50
	for i := range int64(sessions) {
		commits.Go(func() { f.deliver(Delivery{Log: l}, put(i, "insert")) })
	}
	// A commit to another table is written too, while the first still holds its own.
	commits.Go(func() { f.deliver(Delivery{Table: f.table(3)}, put(1, "")) })
	for f.stored(l.keys.tag(entryTag)) < 1+sessions || f.stored(f.table(3).rows) == 0 {
		runtime.Gosched()
	}
	logRows, tableRows := readAll(t, l.Source()), readAll(t, table.Snapshot(nil))
	g.held.Unlock()
	commits.Wait()

	equalRows(t, logRows, nil)
	equalRows(t, tableRows, []row{put(1, "old")})
	equal(t, len(readAll(t, l.Source())), 1+sessions)
	equalRows(t, readAll(t, table.Snapshot(nil)), []row{put(1, "new")})
	if syncs := g.syncs.Load(); syncs > sessions/2 {
		t.Errorf("%d commits took %d syncs", sessions, syncs)
	}
}

func TestReadersSeeWholeCommits(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	f.limits.batchBytes = 4 << 10
	l, table := f.log(1), f.table(2)
	const keys, rounds = 1500, 30
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for round := range rounds {
			rows := puts(0, keys)
			for i := range rows {
				rows[i].text = fmt.Sprint(round)
			}
			f.deliver(Delivery{Log: l, Table: table}, rows...)
		}
	})
	for end := int64(0); end < keys*rounds; {
		_, end = l.Bounds()
		equal(t, end%keys, 0)
		rows := readAll(t, table.Snapshot(nil))
		if end > 0 || len(rows) > 0 {
			equal(t, len(rows), keys)
			equal(t, rows[0].text, rows[keys-1].text)
		}
	}
}

type sizedFS struct {
	vfs.FS
	free *atomic.Uint64
}

func (s sizedFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: s.free.Load()}, nil
}

func TestAFullDiskConsumesNothing(t *testing.T) {
	var free atomic.Uint64
	f := newFixture(t, sizedFS{vfs.NewMem(), &free})
	spool := f.NewSpool(0)
	check(t, spool.Add(batchOf(puts(0, 500)...)))
	wantError(t, spool.Add(batchOf(puts(500, 600)...)), sqlerr.DiskFull, "full")
	b := f.db.NewBatch()
	defer b.Close()
	check(t, b.Set(stepKey, nil, nil))
	d := Delivery{Spools: []*Spool{spool}, Log: f.log(1)}
	wantError(t, f.Commit(b, d), sqlerr.DiskFull, "full")
	equal(t, f.stored(stepKey), 0)

	free.Store(1 << 30)
	check(t, spool.Add(batchOf(puts(500, 600)...)))
	equal(t, spool.Rows(), 600)
	check(t, f.Commit(b, d))
	equalRows(t, readAll(t, d.Log.Source()), puts(0, 600))
	equal(t, f.stored(stepKey), 1)
	equal(t, spool.Rows()+spool.Bytes(), 0)
}

func TestSpoolResolvesReplacedRows(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	b := batchOf(row{batch.Replaced, 1, "a", 0}, put(1, "b"), row{batch.Replaced, 2, "c", 0}, put(2, "filtered out"), put(3, "e"))
	b.Sel = []int32{0, 1, 2, 4}
	check(t, f.Commit(nil, Delivery{Spools: f.spool(b), Log: f.log(1)}))
	equalRows(t, readAll(t, f.log(1).Source()), []row{put(1, "b"), {batch.Delete, 2, "c", 0}, put(3, "e")})
	equal(t, b.Ops[2], batch.Replaced)
}

func TestSpoolSizesItsBlocksAndItsMemory(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	spool := f.NewSpool(16 << 10)
	for _, r := range puts(0, 10*batch.DefaultRows+1) {
		check(t, spool.Add(batchOf(r)))
	}
	equal(t, int(spool.staged)+len(spool.held), 10)
	equal(t, spool.heldBytes < 32<<10, true)
	equal(t, f.stored(keyspace{storage.SpoolPrefix}), int(spool.staged))
	spool.Discard()
	equal(t, f.stored(keyspace{storage.SpoolPrefix}), 0)

	wide := slices.Repeat([]row{put(1, strings.Repeat("x", maxBlockBytes*2/3))}, 5)
	check(t, spool.Add(batchOf(wide...)))
	equal(t, len(spool.held), 5)
	check(t, f.Commit(nil, Delivery{Spools: []*Spool{spool}, Log: f.log(1)}))
	equalRows(t, readAll(t, f.log(1).Source()), wide)
}

func TestDrop(t *testing.T) {
	f := newFixture(t, vfs.NewMem())
	l, table := f.log(1), f.table(2)
	subscription := table.Subscribe()
	defer subscription.Close()
	f.deliver(Delivery{Log: l, Table: table}, puts(0, 10)...)
	f.deliver(Delivery{Log: f.log(3)}, puts(0, 10)...)
	snapshot := table.Snapshot(nil)
	defer snapshot.Close()
	woken := 0
	var readers []connectors.Reader
	for _, source := range []connectors.Source{l.Source(), snapshot, subscription} {
		readers = append(readers, newReader(t, source, 0, connectors.ReadOptions{Wake: func() { woken++ }}))
	}

	f.alter(func(b *pebble.Batch) error { return errors.Join(f.Drop(b, 1), f.Drop(b, 2)) })
	equal(t, woken, 2)
	for _, r := range readers {
		_, err := r.Read(partitionName)
		wantError(t, err, sqlerr.UndefinedTable, "dropped")
	}
	for _, d := range []Delivery{{Log: l}, {Table: table}} {
		d.Spools = f.spool(batchOf(put(1, "")))
		wantError(t, f.Commit(nil, d), sqlerr.UndefinedTable, "dropped")
	}
	wantError(t, l.TrimTo(5), sqlerr.UndefinedTable, "dropped")
	equal(t, f.stored(keyspace{storage.RelationPrefix}), f.stored(f.log(3).keys))
	equal(t, f.stored(keyspace{storage.ChangesPrefix}), 0)
	equalRows(t, readAll(t, f.log(3).Source()), puts(0, 10))
}
