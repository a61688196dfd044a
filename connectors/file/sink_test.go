package file

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// rowsOf returns rows from a position on, whose n is their position and whose s is a text or NULL.
func rowsOf(from int64, texts ...string) *batch.Batch {
	b := batch.New(relation(plan.FileOptions{}).Types())
	for i, text := range texts {
		s := types.StringValue(text)
		s.Null = text == "NULL"
		b.AppendValues(types.IntValue(types.BigInt, from+int64(i)), s)
		b.Origin.Positions = append(b.Origin.Positions, from+int64(i))
	}
	return b
}

func only(b *batch.Batch) iter.Seq2[*batch.Batch, error] {
	return func(yield func(*batch.Batch, error) bool) { yield(b, nil) }
}

func publish(t *testing.T, s connectors.Sink, b *batch.Batch) error {
	from := b.Origin.Positions[0]
	return s.Publish(t.Context(), from, from+int64(b.Len), only(b))
}

func recovered(t *testing.T, r *plan.Relation, writer string, want int64) connectors.Sink {
	t.Helper()
	s, err := NewSink(r, writer, Anywhere())
	must(t, err)
	t.Cleanup(s.Close)
	if position, err := s.Recover(t.Context()); err != nil || position != want {
		t.Fatalf("recovered position %d, %v; want %d", position, err, want)
	}
	return s
}

// contents returns the files below dir by name: the hidden ones, or the others.
func contents(t *testing.T, dir string, hidden bool) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") != hidden {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(text)
		return err
	}))
	return files
}

func wantFiles(t *testing.T, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("got files\n%.200q\nwant\n%.200q", got, want)
	}
}

func TestRollsCSV(t *testing.T) {
	dir := t.TempDir() + "/new/out"
	s := recovered(t, relation(plan.FileOptions{Path: dir, Format: plan.CSV, RollBytes: 12}), "w", 0)
	must(t, publish(t, s, rowsOf(0, "", "NULL", "a,b", "c")))
	must(t, publish(t, s, rowsOf(4, "d")))
	wantFiles(t, contents(t, dir, false), map[string]string{
		"w-0000000000000000000.csv": "n,s\n0,\"\"\n1,\n",
		"w-0000000000000000002.csv": "n,s\n2,\"a,b\"\n",
		"w-0000000000000000003.csv": "n,s\n3,c\n",
		"w-0000000000000000004.csv": "n,s\n4,d\n",
	})
}

func TestHiddenColumnsAndDeletes(t *testing.T) {
	for changes, want := range map[plan.Changes]string{
		plan.Upserts: `{"n":0}` + "\n" + `{"n":1}` + "\n",
		plan.Deletes: `{"n":0,"s":"a","_op":"upsert"}` + "\n" + `{"n":1,"s":"b","_op":"delete"}` + "\n",
	} {
		dir := t.TempDir()
		r := relation(plan.FileOptions{Path: dir, Format: plan.JSON})
		r.Changes, r.Columns[1].Hidden = changes, true
		b := rowsOf(0, "a", "b")
		if changes == plan.Deletes {
			b.Ops = []batch.Op{batch.Put, batch.Delete}
		}
		must(t, publish(t, recovered(t, r, "w", 0), b))
		wantFiles(t, contents(t, dir, false), map[string]string{"w-0000000000000000000.jsonl": want})
	}
}

func TestEachValueIsOneSubfolder(t *testing.T) {
	dir, long := t.TempDir(), strings.Repeat("é", 300)
	values := []string{"a b", "../up", "", "NULL", nullSegment, "a%20b", long + "1", long + "2"}
	s := recovered(t, relation(plan.FileOptions{Path: dir, Format: plan.JSON, PartitionBy: "s"}), "../w", 0)
	must(t, publish(t, s, rowsOf(0, slices.Concat(values, values)...)))
	folders := map[string]bool{}
	for name, text := range contents(t, dir, false) {
		if folders[path.Dir(name)] = true; strings.Count(name, "/") != 1 || strings.Count(text, "\n") != 2 {
			t.Errorf("%s holds %s", name, text)
		}
	}
	for _, name := range []string{"s=a%20b", "s=%2E.%2Fup", "s=", "s=" + nullSegment} {
		if !folders[name] || len(folders) != len(values) {
			t.Fatalf("want %d subfolders, with %s; got %v", len(values), name, folders)
		}
	}
}

func TestMoreRowsThanWaitInMemory(t *testing.T) {
	dir := t.TempDir()
	texts := make([]string, 40)
	want := map[string]string{}
	for i := range texts {
		texts[i] = strings.Repeat(fmt.Sprint(i%2), flushBytes/16)
		want[fmt.Sprintf("s=%s/w-%019d.jsonl", escape(texts[i]), i%2)] += fmt.Sprintf("{\"n\":%d,\"s\":%q}\n", i, texts[i])
	}
	must(t, publish(t, recovered(t, relation(plan.FileOptions{Path: dir, Format: plan.JSON, PartitionBy: "s"}), "w", 0), rowsOf(0, texts...)))
	wantFiles(t, contents(t, dir, false), want)
}

func TestWritersKeepApart(t *testing.T) {
	dir := t.TempDir()
	r := relation(plan.FileOptions{Path: dir, Format: plan.CSV})
	earlier, other := recovered(t, r, "w", 0), recovered(t, r, "x", 0)
	must(t, publish(t, earlier, rowsOf(0, "a")))
	later := recovered(t, r, "w", 1)
	wantCode(t, "an earlier instance", publish(t, earlier, rowsOf(1, "stale")), sqlerr.ObjectNotInRequiredState)
	must(t, publish(t, other, rowsOf(0, "b")))
	wantCode(t, "rows published already", publish(t, other, rowsOf(0, "b")), sqlerr.InternalError)

	foreign := dir + "/w-0000000000000000001.csv"
	must(t, os.WriteFile(foreign, []byte("foreign"), fileMode))
	wantCode(t, "a name that is taken", publish(t, later, rowsOf(1, "c")), sqlerr.DuplicateObject)
	must(t, os.Rename(foreign, dir+"/moved"))
	recovered(t, r, "w", 2)
	wantFiles(t, contents(t, dir, false), map[string]string{
		"moved":                     "foreign",
		"w-0000000000000000000.csv": "n,s\n0,a\n",
		"w-0000000000000000001.csv": "n,s\n1,c\n",
		"x-0000000000000000000.csv": "n,s\n0,b\n",
	})
}

func TestUnreadableMarkers(t *testing.T) {
	for text, code := range map[string]sqlerr.Code{``: sqlerr.DataCorrupted, `{}`: sqlerr.DataCorrupted, `{"Version":2}`: sqlerr.FeatureNotSupported} {
		dir := tree(t, map[string]string{".chronos-w/.marker": text})
		s, err := NewSink(relation(plan.FileOptions{Path: dir, Format: plan.JSON}), "w", Anywhere())
		must(t, err)
		_, err = s.Recover(t.Context())
		wantCode(t, text, err, code)
	}
}

func TestAFailedInputPublishesNothing(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("the outbox failed")
	r := relation(plan.FileOptions{Path: dir, Format: plan.JSON, RollBytes: 1})
	err := recovered(t, r, "w", 0).Publish(t.Context(), 0, 2, func(yield func(*batch.Batch, error) bool) {
		_ = yield(rowsOf(0, "a"), nil) && yield(nil, failure)
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	recovered(t, r, "w", 0)
	wantFiles(t, contents(t, dir, false), nil)
	wantFiles(t, contents(t, dir, true), nil)
}

// failingFolder does nothing more once it has taken a number of steps, as if its
// process were killed or its disk were full. A write that it stops in is torn.
// In place of syncing, it notes what a power cut would lose.
type failingFolder struct {
	folder
	t        *testing.T
	steps    int
	unsynced map[string]bool
}

func (f *failingFolder) step(do func() error) error {
	if f.steps--; f.steps < 0 {
		return syscall.ENOSPC
	}
	return do()
}

func (f *failingFolder) MkdirAll(name string, mode fs.FileMode) error {
	return f.step(func() error {
		if _, err := f.Lstat(name); err != nil {
			f.unsynced[path.Dir(name)] = true
		}
		return f.folder.MkdirAll(name, mode)
	})
}

func (f *failingFolder) Append(name string, data []byte, sync bool) error {
	if f.steps == 0 {
		must(f.t, f.folder.Append(name, data[:len(data)/2], false))
	}
	return f.step(func() error {
		f.unsynced[name], f.unsynced[path.Dir(name)] = !sync, true
		return f.folder.Append(name, data, false)
	})
}

func (f *failingFolder) SyncDir(name string) error {
	return f.step(func() error { delete(f.unsynced, name); return nil })
}

func (f *failingFolder) Remove(name string) error {
	return f.step(func() error { return f.folder.Remove(name) })
}

func (f *failingFolder) Rename(from, to string) error {
	return f.step(func() error {
		commits, shows := path.Base(to) == markerName, !strings.HasPrefix(to, ".")
		for name, unsynced := range f.unsynced {
			if _, err := f.Lstat(name); err == nil && unsynced && (commits || shows && name == ledgerPrefix+"w") {
				f.t.Errorf("%s is renamed before %s is synced", to, name)
			}
		}
		f.unsynced[path.Dir(to)] = true
		return f.folder.Rename(from, to)
	})
}

// TestCrashAtEveryStep stops a sink at each step, and then again during its
// recovery, while a consumer takes away every file that it sees.
func TestCrashAtEveryStep(t *testing.T) {
	texts := []string{"a", "b", "a", "a", "b", "c"}
	want := []string{"0,a", "1,b", "2,a", "3,a", "4,b", "5,c"}
	const stepsOfRecovery = 12
	for first, survived := 0, false; !survived; first++ {
		for second := first % 3; second < stepsOfRecovery; second += 3 {
			dir, unsynced := t.TempDir(), map[string]bool{}
			var taken []string
			// run reports whether the sink reached the end within the steps.
			run := func(steps int) bool {
				s, err := NewSink(relation(plan.FileOptions{Path: dir, Format: plan.CSV, PartitionBy: "s", RollBytes: 12}), "w", Anywhere())
				must(t, err)
				defer s.Close()
				s.(*sink).open = func(path string) (folder, error) {
					disk, err := Anywhere().openFolder(path)
					return &failingFolder{folder: disk, t: t, steps: steps, unsynced: unsynced}, err
				}
				position, err := s.Recover(t.Context())
				// Each run cuts the rows differently, as a restarted query may.
				for size := 3 + steps%2; err == nil && int(position) < len(texts); position += int64(size) {
					err = publish(t, s, rowsOf(position, texts[position:min(int(position)+size, len(texts))]...))
				}
				if err != nil && !connectors.IsOutage(err) {
					t.Fatalf("a full disk is not an outage: %v", err)
				}
				for name, text := range contents(t, dir, false) {
					taken = append(taken, strings.Fields(strings.TrimPrefix(text, "n,s\n"))...)
					must(t, os.Remove(filepath.Join(dir, name)))
				}
				return err == nil
			}
			survived = run(first)
			run(second)
			finished := run(1000)
			if slices.Sort(taken); !finished || !slices.Equal(taken, want) || len(contents(t, dir, true)) != 1 {
				t.Fatalf("stopped at steps %d and %d: got %q, and hidden files %q", first, second, taken, contents(t, dir, true))
			}
		}
	}
}
