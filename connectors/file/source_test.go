package file

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

func column(name string, kind types.Kind) plan.Column {
	return plan.Column{Column: types.Column{Name: name, Type: types.Of(kind)}}
}

func relation(options plan.FileOptions) *plan.Relation {
	options.RollBytes = cmp.Or(options.RollBytes, math.MaxInt64)
	return &plan.Relation{
		Name:      "events",
		Columns:   []plan.Column{column("n", types.BigInt), column("s", types.String)},
		Connector: plan.Connector{Kind: plan.File, File: &options},
	}
}

func jsonSource(t testing.TB, path string) connectors.Source {
	s, err := NewSource(relation(plan.FileOptions{Path: path, Format: plan.JSON}), Anywhere(), true)
	must(t, err)
	return s
}

// readerAt returns a reader of column n in the partition "f".
func readerAt(t *testing.T, s connectors.Source, maxRows int, from connectors.Position) connectors.Reader {
	r, err := s.NewReader(connectors.ReadOptions{Columns: []int{0}, MaxRows: maxRows, Now: time.Now})
	must(t, err)
	t.Cleanup(r.Close)
	must(t, r.Assign("f", from))
	return r
}

// describe lists a chunk's rows as line=value, and then its bad records as line!
func describe(chunk connectors.Chunk) (list []string) {
	if b := chunk.Batch; b != nil {
		for _, row := range b.Sel {
			list = append(list, fmt.Sprintf("%d=%s", b.Origin.Positions[row], b.Cols[0].Get(row)))
		}
	}
	for _, bad := range chunk.Bad {
		list = append(list, fmt.Sprintf("%d!", bad.Position))
	}
	return list
}

// readAll reads the partition "f", with a new reader for each chunk if restart is set.
func readAll(t *testing.T, s connectors.Source, maxRows int, restart bool) (list []string, end connectors.Position) {
	for r := readerAt(t, s, maxRows, end); ; {
		chunk, err := r.Read("f")
		must(t, err)
		if chunk.Batch != nil && chunk.Batch.Len > maxRows {
			t.Fatalf("a chunk has %d rows", chunk.Batch.Len)
		}
		if list = append(list, describe(chunk)...); chunk.End {
			slices.Sort(list)
			return list, chunk.Next
		}
		if restart {
			r.Close()
			r = readerAt(t, s, maxRows, chunk.Next)
		}
	}
}

func TestPartitions(t *testing.T) {
	dir := tree(t, map[string]string{
		"in/b.jsonl": "", "in/a.jsonl": "", "in/c.txt": "", "in/.d.jsonl": "", "in/k=1/e.jsonl": "", "in/.hidden/f.jsonl": "", "x[1]/g[2]": "",
	})
	must(t, os.Symlink("..", dir+"/in/k=1/circle"))
	for path, want := range map[string]string{
		"in/*.jsonl":   "a.jsonl b.jsonl",
		"in/a.jsonl":   "a.jsonl",
		"in/.d.jsonl":  ".d.jsonl",
		"in":           "a.jsonl b.jsonl c.txt k=1/e.jsonl",
		"i?/*/e.jsonl": "in/k=1/e.jsonl",
		"x[1]/*":       "g[2]",
		"x[1]/g[2]":    "g[2]",
		"in/*.csv":     fmt.Sprintf("no files match %q", dir+"/in/*.csv"),
		"gone/*":       fmt.Sprintf("no files match %q", dir+"/gone/*"),
		"in/[":         `"[" in PATH is not a valid pattern`,
	} {
		partitions, err := jsonSource(t, dir+"/"+path).Partitions(t.Context())
		var got []string
		for _, p := range partitions {
			got = append(got, p.Name)
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s = %q, want %s", path, got, want)
		}
	}
}

func TestLines(t *testing.T) {
	sized := func(n, size int) string {
		line := fmt.Sprintf(`{"n":%d`, n)
		return line + strings.Repeat(" ", size-len(line)-1) + "}"
	}
	for name, c := range map[string]struct{ text, want string }{
		"empty":         {"", ""},
		"untidy":        {"\xef\xbb\xbf{\"n\":1}\r\n\r\n \t\n {\"n\":4}\n{}\n{\"n\":6}", "1=1 4=4 5=NULL 6=6"},
		"array":         {"\xef\xbb\xbf[\n {\"n\":2,\n  \"s\":\"}\"},\n 7, {\"n\":4}\n]\n", "2=2 4! 4=4"},
		"spread":        {"{\n \"n\": 1\n}\n{\n \"n\": 4\n}\n{", "1=1 4=4 7!"},
		"returns":       {"{\"n\":1}\r{\"n\":2}\r", "1=1 2=2"},
		"bad":           {"[INFO] up\n{\"n\":2}\n{\"n\":\"x\"}\n{\"n\":4}\n{\"n\"", "1! 2=2 3! 4=4 5!"},
		"at the limit":  {sized(1, format.MaxLineBytes) + "\n{\"n\":2}\n", "1=1 2=2"},
		"over it":       {"{\"n\":1}\n" + sized(2, format.MaxLineBytes+1) + "\n{\"n\":3}\n", "1=1 2! 3=3"},
		"over it, last": {sized(1, format.MaxLineBytes+3*bufferBytes), "1!"},
	} {
		s := jsonSource(t, tree(t, map[string]string{"f": c.text}))
		for _, maxRows := range []int{1, batch.DefaultRows} {
			got, end := readAll(t, s, maxRows, maxRows == 1)
			if strings.Join(got, " ") != c.want || end.Offset != int64(len(c.text)) {
				t.Errorf("%s, %d rows a chunk: got %q to %+v, want %s", name, maxRows, got, end, c.want)
			}
		}
	}
}

func TestCSV(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"empty":       {"", ""},
		"header only": {"s,n", ""},
		"untidy":      {"\xef\xbb\xbf\"N\",other,s\r\n2,,\r\n\r\n4,\"a\n\"\"b\n\",\n,,\n8,5\" disk,\n9,3\" disk,", "2=2 4=4 8=8 9=9"},
		"titled":      {"s,all of them\n\ns;n\n\"a;\nb\";4\n;\nc;7.0\n", "4=4 7=7"},
		"padded":      {"s , n\n\"a\", 2\nb, \"3\"\n", "2=2 3=3"},
		"one column":  {"n\n2\n\n4\n", "2=2 3=NULL 4=4"},
		"bad":         {"s,n\na\n,x\n\"a\"b,4\n\"open,5\n,6\n", "2! 3! 4! 5! 6=6"},
		"never shut":  {"s,n\n\"open,2\n" + strings.Repeat(strings.Repeat("x", 6<<20)+",7\n", 3), "2! 3=7 4=7 5=7"},
	} {
		s, err := NewSource(relation(plan.FileOptions{Path: tree(t, map[string]string{"f": c.text}), Format: plan.CSV}), Anywhere(), true)
		must(t, err)
		for _, maxRows := range []int{1, batch.DefaultRows} {
			if got, _ := readAll(t, s, maxRows, maxRows == 1); strings.Join(got, " ") != c.want {
				t.Errorf("%s, %d rows a chunk: got %q, want %s", name, maxRows, got, c.want)
			}
		}
	}
	s, err := NewSource(relation(plan.FileOptions{Path: tree(t, map[string]string{"f": "1,a\n"}), Format: plan.CSV}), Anywhere(), true)
	must(t, err)
	_, err = readerAt(t, s, 1, connectors.Position{}).Read("f")
	wantCode(t, "no header", err, sqlerr.UndefinedColumn)
}

func TestResumesAnywhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	var want []string
	for line := 1; line <= 1000; line++ {
		fmt.Fprintf(&text, "{\"s\":%q,\"n\":%d}\n", strings.Repeat("x", random.IntN(1<<random.IntN(16))), line)
		want = append(want, fmt.Sprintf("%d=%d", line, line))
	}
	slices.Sort(want)
	s := jsonSource(t, tree(t, map[string]string{"f": text.String()}))
	for _, maxRows := range []int{1, 7, 100, batch.MaxRows} {
		for _, restart := range []bool{false, true} {
			if got, _ := readAll(t, s, maxRows, restart); !slices.Equal(got, want) {
				t.Errorf("%d rows a chunk, restart %t: got %d rows that differ from the %d written", maxRows, restart, len(got), len(want))
			}
		}
	}
}

func TestChangedFiles(t *testing.T) {
	const first = "{\"n\":1}\n{\"n\":2}\n"
	for text, want := range map[string]string{
		first + "{\"n\":3}\n":               "[3=3]",
		"{\"n\":1}\n":                       "was truncated",
		"{\"n\":7}\n{\"n\":2}\n{\"n\":3}\n": "was replaced",
	} {
		dir := tree(t, map[string]string{"f": first})
		s := jsonSource(t, dir)
		_, end := readAll(t, s, 10, false)
		must(t, os.WriteFile(dir+"/f", []byte(text), fileMode))
		chunk, err := readerAt(t, s, 10, end).Read("f")
		if got := fmt.Sprint(describe(chunk), err); !strings.Contains(got, want) || err != nil && !strings.Contains(got, dir+"/f") {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}

	dir := tree(t, map[string]string{"f": first})
	r := readerAt(t, jsonSource(t, dir), 1, connectors.Position{})
	_, err := r.Read("f")
	must(t, err)
	must(t, os.Truncate(dir+"/f", 0))
	_, err = r.Read("f")
	wantCode(t, "truncated while open", err, sqlerr.ObjectNotInRequiredState)
}

func TestFilesThatAreNotLines(t *testing.T) {
	for _, text := range []string{"PK\x03\x04\x14", "\xfd7zXZ\x00\x00"} {
		_, err := readerAt(t, jsonSource(t, tree(t, map[string]string{"f": text})), 10, connectors.Position{}).Read("f")
		wantCode(t, text, err, sqlerr.FeatureNotSupported)
	}
}

func TestManyFilesShareFewDescriptors(t *testing.T) {
	files := map[string]string{}
	for i := range 3 * maxOpenFiles {
		files[fmt.Sprint(i)] = fmt.Sprintf("{\"n\":%d}\n{\"n\":%d}\n", i, i)
	}
	r := readerAt(t, jsonSource(t, tree(t, files)), 1, connectors.Position{})
	for name := range files {
		must(t, r.Assign(name, connectors.Position{}))
	}
	for line := 1; line <= 2; line++ {
		for name := range files {
			chunk, err := r.Read(name)
			must(t, err)
			if got := fmt.Sprint(describe(chunk)); got != fmt.Sprintf("[%d=%s]", line, name) {
				t.Fatalf("line %d of %s = %s", line, name, got)
			}
			open := 0
			for _, in := range r.(*reader).inputs {
				if in.content != nil {
					open++
				}
			}
			if open > maxOpenFiles {
				t.Fatalf("%d files are open", open)
			}
		}
	}
}

// BenchmarkRead reports the time for each record, from the page cache to a batch.
func BenchmarkRead(b *testing.B) {
	b.Run("JSON", func(b *testing.B) {
		benchmarkRead(b, plan.JSON, "", `{"ts":%q,"request_id":"%016x%016x","tenant":"tenant-%d","model":"model-large","user_id":%d,`+
			`"session_id":"s-%d","latency_ms":%g,"input_tokens":%d,"output_tokens":%d,"error":null}`+"\n")
	})
	b.Run("CSV", func(b *testing.B) {
		benchmarkRead(b, plan.CSV, "ts,request_id,tenant,model,user_id,session_id,latency_ms,input_tokens,output_tokens,error\n",
			"%s,%016x%016x,tenant-%d,model-large,%d,s-%d,%g,%d,%d,\n")
	})
}

func benchmarkRead(b *testing.B, f plan.Format, header, line string) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString(header)
	const records = 200_000
	for i := range int64(records) {
		fmt.Fprintf(&text, line,
			time.UnixMilli(1767225600000+i).UTC().Format("2006-01-02 15:04:05.000"), random.Uint64(), random.Uint64(), random.IntN(1000),
			random.IntN(1e6), random.IntN(2000), float64(random.IntN(1e5))/100, random.IntN(4000), random.IntN(1000))
	}
	r := relation(plan.FileOptions{Path: tree(b, map[string]string{"f": text.String()}), Format: f})
	r.Columns = []plan.Column{column("ts", types.Timestamp), column("tenant", types.String), column("latency_ms", types.Double)}
	s, err := NewSource(r, Anywhere(), true)
	must(b, err)
	reader, err := s.NewReader(connectors.ReadOptions{Columns: []int{0, 1, 2}, MaxRows: batch.DefaultRows, Now: time.Now})
	must(b, err)
	defer reader.Close()
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		must(b, reader.Assign("f", connectors.Position{}))
		for chunk := (connectors.Chunk{}); !chunk.End; {
			if chunk, err = reader.Read("f"); err != nil || len(chunk.Bad) > 0 {
				b.Fatal(err, chunk.Bad)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}
