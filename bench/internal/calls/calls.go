// Package calls is what the benchmarks and the race work on: a seeded series of API calls, and queries over it.
// Its functions share no state.
package calls

import (
	"context"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/chronos-sql/chronos/bench/internal/lines"
)

// Columns has the fields of a call, as SQL columns.
const Columns = "ts TIMESTAMP, trace VARCHAR, customer VARCHAR, route VARCHAR, account BIGINT, visit VARCHAR, millis DOUBLE, bytes BIGINT, fault VARCHAR"

// TimeLayout is how a call's time is written.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// A Call is one event.
type Call struct {
	At                                     time.Time
	Trace                                  [2]uint64
	Customer, Route, Account, Visit, Bytes int
	Millis                                 float64
	Faulty                                 bool
}

// Series yields the first calls of the series, with their numbers. They come 2,000 a second and up to 2 s out of order.
func Series(events int) iter.Seq2[int, Call] {
	return func(yield func(int, Call) bool) {
		for i := range events {
			if !yield(i, numbered(i)) {
				return
			}
		}
	}
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// numbered seeds a call by its number, so that it is the same however the series is divided.
func numbered(i int) Call {
	r := rand.New(rand.NewPCG(uint64(i), uint64(i)))
	return Call{
		At:       start.Add(time.Duration(i/2+r.IntN(2000)) * time.Millisecond),
		Trace:    [2]uint64{r.Uint64(), r.Uint64()},
		Customer: r.IntN(1000),
		Route:    r.IntN(6),
		Account:  r.IntN(1_300_000),
		Visit:    i/100 + r.IntN(2000),
		Bytes:    r.IntN(9000),
		Millis:   math.Round(1000*math.Pow(300, r.Float64())) / 100,
		Faulty:   r.IntN(40) == 0,
	}
}

// CustomerName is the value of the column customer.
func (c Call) CustomerName() string { return fmt.Sprint("customer-", c.Customer) }

// An Encoder appends a call to dst. It may be used by several goroutines at once.
type Encoder func(dst []byte, c Call) []byte

// Numbered appends the call that has a number.
func (encode Encoder) Numbered(dst []byte, number int) []byte { return encode(dst, numbered(number)) }

// AppendJSON writes a compact object, with its keys in the order of Columns.
func AppendJSON(dst []byte, c Call) []byte {
	fault := "null"
	if c.Faulty {
		fault = `"the peer said \"later\""`
	}
	dst = c.At.AppendFormat(append(dst, `{"ts":"`...), TimeLayout)
	return fmt.Appendf(dst, `","trace":"%016x%016x","customer":"customer-%d","route":"/v1/route/%d","account":%d,"visit":"v%d","millis":%.2f,"bytes":%d,"fault":%s}`,
		c.Trace[0], c.Trace[1], c.Customer, c.Route, c.Account, c.Visit, c.Millis, c.Bytes, fault)
}

// WriteFiles writes the first calls of the series, as lines.Write does.
func WriteFiles(dir, ext, header string, files, events int, encode Encoder) error {
	return lines.Write(context.Background(), dir, ext, header, files, events, encode.Numbered)
}
