// Package calls is what the benchmarks and the race work on: a seeded series of API calls, and queries over it.
// Its functions share no state.
package calls

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// Columns declares a stream of calls.
const Columns = `ts TIMESTAMP, trace VARCHAR, customer VARCHAR, route VARCHAR, account BIGINT, visit VARCHAR,
	millis DOUBLE, bytes BIGINT, fault VARCHAR, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND`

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
func Series(events int) iter.Seq2[int, Call] { return share(events, 0, 1) }

// share yields every step-th call. Each is seeded by its number, so it is the same however the series is divided.
func share(events, first, step int) iter.Seq2[int, Call] {
	return func(yield func(int, Call) bool) {
		start, source := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), new(rand.PCG)
		r := rand.New(source)
		for i := first; i < events; i += step {
			source.Seed(uint64(i), uint64(i))
			if !yield(i, Call{
				At:       start.Add(time.Duration(i/2+r.IntN(2000)) * time.Millisecond),
				Trace:    [2]uint64{r.Uint64(), r.Uint64()},
				Customer: r.IntN(1000),
				Route:    r.IntN(6),
				Account:  r.IntN(1_300_000),
				Visit:    i/100 + r.IntN(2000),
				Bytes:    r.IntN(9000),
				Millis:   math.Round(1000*math.Pow(300, r.Float64())) / 100,
				Faulty:   r.IntN(40) == 0,
			}) {
				return
			}
		}
	}
}

// CustomerName is the value of the column customer.
func (c Call) CustomerName() string { return fmt.Sprint("customer-", c.Customer) }

// An Encoder appends a call to dst. It may be used by several goroutines at once.
type Encoder func(dst []byte, c Call) []byte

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

// WriteFiles deals the series out to the files 0.ext, 1.ext and so on in dir: the header, then a line for each call.
func WriteFiles(dir, ext, header string, files, events int, encode Encoder) error {
	var writing errgroup.Group
	for file := range files {
		writing.Go(func() error {
			f, err := os.Create(filepath.Join(dir, fmt.Sprint(file, ".", ext)))
			if err != nil {
				return err
			}
			// Flush reports the first write that failed.
			w := bufio.NewWriterSize(f, 1<<20)
			_, _ = w.WriteString(header)
			for _, c := range share(events, file, files) {
				_, _ = w.Write(append(encode(w.AvailableBuffer(), c), '\n'))
			}
			// Without the sync, the kernel would write the file out while an engine is being timed.
			return errors.Join(w.Flush(), f.Sync(), f.Close())
		})
	}
	return writing.Wait()
}
