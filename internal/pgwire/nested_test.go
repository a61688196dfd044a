package pgwire

import (
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestNestedValuesInEveryExecMode(t *testing.T) {
	f := newFixture(t)
	f.exec(f.connect(""), `CREATE STREAM s (mode VARCHAR, a ARRAY<VARCHAR>, b ARRAY<BIGINT>, c ARRAY<DECIMAL(4,2)>, d ARRAY<TIMESTAMP>,
		e MAP<VARCHAR, ARRAY<INT>>, f STRUCT<x INT>)`)
	type row struct {
		A []*string
		B []int64
		C []float64
		D []time.Time
		E map[string][]int
		F struct{ X int }
	}
	awkward := `"a\ {,}`
	want := row{A: []*string{&awkward, nil}, B: []int64{}, C: []float64{1.25}, D: []time.Time{time.Unix(1, 0)}, E: map[string][]int{"k": {1}}}
	want.F.X = 7
	for _, mode := range execModes {
		c := f.connect("default_query_exec_mode=" + mode)
		f.exec(c, "INSERT INTO s VALUES ($1, $2, $3, $4, $5, $6, $7)", mode, want.A, want.B, want.C, want.D, `{"k": [1]}`, `{"x": 7}`)
		var got row
		must(t, c.QueryRow(f.ctx, "SELECT a, b, c, d, e, f FROM s WHERE array_contains($1, mode)", []string{mode}).
			Scan(&got.A, &got.B, &got.C, &got.D, &got.E, &got.F))
		if got.D[0] = got.D[0].Local(); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v\nwant %+v", mode, got, want)
		}
	}
}

func TestStatedArrayParameter(t *testing.T) {
	f := newFixture(t)
	c := f.connect("").PgConn()
	send := func(length string) ([][][]byte, error) {
		array := "\x00\x00\x00\x01" + "\x00\x00\x00\x00" + "\x00\x00\x00\x15" + length + "\x00\x00\x00\x01" + "\x00\x00\x00\x02\x00\x07"
		result := c.ExecParams(f.ctx, "SELECT $1 || 8", [][]byte{[]byte(array)}, []uint32{pgtype.Int2ArrayOID}, []int16{pgtype.BinaryFormatCode}, nil).Read()
		return result.Rows, result.Err
	}
	if rows, err := send("\x00\x00\x00\x01"); err != nil || string(rows[0][0]) != "{7,8}" {
		t.Errorf("got %q, %v", rows, err)
	}
	_, err := send("\x7f\xff\xff\xff")
	wantCode(t, err, sqlerr.InvalidBinary)
}
