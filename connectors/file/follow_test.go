package file

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/planner/plan"
)

// tail follows files as a query does, and writes them as a logger does.
type tail struct {
	*testing.T
	dir, pattern string
	format       plan.Format
	source       connectors.Source
	reader       connectors.Reader
	positions    map[string]connectors.Position
	got          []int
	bad          []string
	// writes makes each modification time later than the last, however coarse the file system's clock.
	writes int
}

func newTail(t *testing.T, pattern string, format plan.Format) *tail {
	f := &tail{T: t, dir: t.TempDir() + "/", pattern: pattern, format: format, positions: map[string]connectors.Position{}}
	f.restart()
	t.Cleanup(func() { f.reader.Close() })
	return f
}

func (f *tail) restart() {
	if f.reader != nil {
		f.reader.Close()
	}
	stored, err := json.Marshal(f.positions)
	must(f, err)
	must(f, json.Unmarshal(stored, &f.positions))
	f.source, err = NewSource(relation(plan.FileOptions{Path: f.dir + f.pattern, Format: f.format, Follow: true}), Anywhere(), true)
	must(f, err)
	f.reader, err = f.source.NewReader(connectors.ReadOptions{Columns: []int{0}, MaxRows: 7, Now: time.Now})
	must(f, err)
	for name, position := range f.positions {
		f.source.(connectors.Follower).Resume(name, position)
		must(f, f.reader.Assign(name, position))
	}
}

func (f *tail) list() []connectors.Partition {
	partitions, err := f.source.Partitions(f.Context())
	must(f, err)
	for _, p := range partitions {
		if _, known := f.positions[p.Name]; !known {
			f.positions[p.Name] = p.Start
			must(f, f.reader.Assign(p.Name, p.Start))
		}
	}
	return partitions
}

// read takes a chunk, and reports whether there may be another.
func (f *tail) read(name string) bool {
	chunk, err := f.reader.Read(name)
	must(f, err)
	for i := 0; chunk.Batch != nil && i < len(chunk.Batch.Sel); i++ {
		f.got = append(f.got, int(chunk.Batch.Cols[0].Ints[chunk.Batch.Sel[i]]))
	}
	for _, bad := range chunk.Bad {
		f.bad = append(f.bad, bad.Err.Error())
	}
	moved := chunk.Next != f.positions[name]
	if f.positions[name] = chunk.Next; chunk.End {
		delete(f.positions, name)
		f.source.(connectors.Follower).Forget([]string{name})
	}
	return moved && !chunk.End
}

// flush reads all that there is, and checks that it was the numbers below n, once each.
func (f *tail) flush(n int) {
	f.Helper()
	for _, p := range f.list() {
		for f.read(p.Name) {
		}
		if at, open := f.positions[p.Name]; open && at.Offset < p.End.Offset {
			f.Fatalf("%s stops at %+v, short of %d", p.Name, at, p.End.Offset)
		}
	}
	slices.Sort(f.got)
	if len(f.got) != n || len(slices.Compact(slices.Clone(f.got))) != n {
		f.Fatalf("got %v, want the numbers below %d", f.got, n)
	}
}

func (f *tail) write(name, text string, flag int) {
	file, err := os.OpenFile(f.dir+name, os.O_WRONLY|os.O_CREATE|flag, fileMode)
	must(f, err)
	_, err = file.WriteString(text)
	must(f, err)
	must(f, file.Close())
	f.writes++
	must(f, os.Chtimes(f.dir+name, time.Time{}, time.Now().Add(time.Duration(f.writes)*time.Millisecond)))
}

func (f *tail) add(name, text string) { f.write(name, text, os.O_APPEND) }

func (f *tail) contents(name string) string {
	text, err := os.ReadFile(f.dir + name)
	must(f, err)
	return string(text)
}

func TestFollowingNeverTakesHalfARecord(t *testing.T) {
	f := newTail(t, "later/*.csv", plan.CSV)
	f.flush(0)
	must(t, os.Mkdir(f.dir+"later", folderMode))
	for i, record := range []string{"\xef\xbb\xbfA title\r\ns;n\r\n\"a\n\"\"b\";0\r\n", "c;1\n", "\"\n\";2\n"} {
		for at := range len(record) {
			f.flush(i)
			if f.add("later/a.csv", record[at:at+1]); at%3 == 0 {
				f.restart()
			}
		}
	}
	if f.flush(3); f.bad != nil {
		t.Error(f.bad)
	}
}

func TestRotationLosesAndDoublesNothing(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			f, header, line := newTail(t, []string{"app.log", "app.log*"}[seed%2], plan.JSON), "", "{\"n\":%d,\"s\":%q}\n"
			if seed%3 == 0 {
				f.format, header, line = plan.CSV, "n,s\n", "%d,%s\n"
				f.restart()
			}
			written, rotations := 0, 0
			log := func(name string) {
				for range 1 + random.IntN(20) {
					f.add(name, fmt.Sprintf(line, written, strings.Repeat("x", random.IntN(400))))
					written++
				}
			}
			// Between any two steps of a rotation the query may list, read or restart.
			step := func() {
				switch random.IntN(6) {
				case 0:
					f.restart()
				case 1:
					f.flush(written)
				case 2:
					f.list()
				case 3:
					for name := range f.positions {
						f.read(name)
					}
				}
			}
			f.add("app.log", header)
			f.flush(0)
			for range 8 {
				log("app.log")
				step()
				rotations++
				old := fmt.Sprint("app.log.", rotations)
				if random.IntN(2) == 0 {
					must(t, os.Rename(f.dir+"app.log", f.dir+old))
					f.add("app.log", "")
					step()
					log(old)
				} else {
					text := f.contents("app.log")
					f.add(old, text[:len(text)/2])
					step()
					f.add(old, text[len(text)/2:])
					step()
					f.write("app.log", "", os.O_TRUNC)
				}
				step()
				if f.add("app.log", header); random.IntN(2) == 0 {
					file := compressed(t, plan.Gzip, f.contents(old))
					f.add(old+".gz", file[:len(file)/2])
					step()
					f.add(old+".gz", file[len(file)/2:])
					must(t, os.Remove(f.dir+old))
					step()
				}
			}
			if f.flush(written); f.bad != nil {
				t.Error(f.bad)
			}
		})
	}
}

func TestDeletedFiles(t *testing.T) {
	f := newTail(t, "app.log", plan.JSON)
	f.add("app.log", "{\"n\":0}\n")
	f.flush(1)
	f.add("app.log", "{\"n\":1}")
	must(t, os.Remove(f.dir+"app.log"))
	f.add("app.log", "{\"n\":2}\n")
	if f.flush(3); f.bad != nil || len(f.positions) != 1 {
		t.Errorf("an open file is read to its end and forgotten: got %q, %v", f.bad, f.positions)
	}
	f.restart()
	f.write("app.log", "{\"n\":3}\n", os.O_TRUNC)
	if f.flush(4); len(f.bad) != 1 || !strings.Contains(f.bad[0], "while the query was not running are lost") {
		t.Errorf("got %q", f.bad)
	}
}

func TestFollowingFromTheLatest(t *testing.T) {
	f := newTail(t, "a.csv", plan.CSV)
	f.add("a.csv", "n,s\n7,old\n8,old\n0,ha")
	f.positions["a.csv"] = f.list()[0].End
	f.restart()
	f.flush(0)
	f.add("a.csv", "lf\n1,new\n")
	if f.flush(2); f.got[1] != 1 || f.positions["a.csv"].Line != 5 {
		t.Errorf("got %v up to %+v", f.got, f.positions)
	}
}
