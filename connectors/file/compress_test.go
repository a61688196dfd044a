package file

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/connectors"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

// compressed returns a file with a member for each part.
func compressed(t testing.TB, kind plan.Compression, parts ...string) string {
	c, _, err := newCompressor(kind)
	must(t, err)
	var file []byte
	for _, part := range parts {
		member, err := c.compress([]byte(part))
		must(t, err)
		file = append(file, member...)
	}
	return string(file)
}

// numbered returns lines that compress badly, and what describe makes of them.
func numbered(lines int) (string, []string) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	var rows []string
	for line := 1; line <= lines; line++ {
		fmt.Fprintf(&text, "{\"n\":%d,\"s\":\"%x%x\"}\n", line, random.Uint64(), random.Uint64())
		rows = append(rows, fmt.Sprintf("%d=%d", line, line))
	}
	return text.String(), rows
}

func TestCompressedFilesResumeAnywhere(t *testing.T) {
	text, want := numbered(5000)
	slices.Sort(want)
	for _, kind := range []plan.Compression{plan.Gzip, plan.Zstd} {
		file := compressed(t, kind, text[:1001], text[1001:])
		got, end := readAll(t, jsonSource(t, tree(t, map[string]string{"f": file})), 300, true)
		if !slices.Equal(got, want) || end.Offset != int64(len(file)) {
			t.Errorf("%s: got %d rows up to %+v of %d bytes", kind, len(got), end, len(file))
		}
	}
}

func TestDamageLosesNothing(t *testing.T) {
	text, want := numbered(20_000)
	for _, kind := range []plan.Compression{plan.Gzip, plan.Zstd} {
		file := compressed(t, kind, text)
		for _, damaged := range []string{file[:5], file[:len(file)/2], file[:len(file)-1], file + "not a member"} {
			dir := tree(t, map[string]string{"f": damaged})
			var got []string
			var at connectors.Position
			read := func() error {
				for r := readerAt(t, jsonSource(t, dir), 1000, at); ; {
					chunk, err := r.Read("f")
					if err != nil {
						return err
					}
					if got, at = append(got, describe(chunk)...), chunk.Next; chunk.End {
						return nil
					}
				}
			}
			wantCode(t, string(kind), read(), sqlerr.DataCorrupted)
			must(t, os.WriteFile(dir+"/f", []byte(file), fileMode))
			if must(t, read()); !slices.Equal(got, want) {
				t.Errorf("%s, %d of %d bytes: got %d rows", kind, len(damaged), len(file), len(got))
			}
		}
	}
}

func TestReadingAheadChangesNothing(t *testing.T) {
	text, want := numbered(80_000)
	for _, kind := range []plan.Compression{"", plan.Zstd} {
		s := jsonSource(t, tree(t, map[string]string{"f": compressed(t, kind, text)}))
		r, err := s.NewReader(connectors.ReadOptions{Columns: []int{0}, MaxRows: 100, Now: time.Now, Spare: 3})
		must(t, err)
		var got []string
		var chunk connectors.Chunk
		wasAhead := false
		for chunks := 0; !chunk.End; chunks++ {
			if chunks%200 == 0 {
				must(t, r.Assign("f", chunk.Next))
			}
			chunk, err = r.Read("f")
			must(t, err)
			got, wasAhead = append(got, describe(chunk)...), wasAhead || r.(*reader).ahead != nil
		}
		if r.Close(); !wasAhead || !slices.Equal(got, want) {
			t.Errorf("%q: got %d rows, ahead %t", kind, len(got), wasAhead)
		}
	}
}
