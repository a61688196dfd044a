package types

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestDigitsAreWrittenAsTheLibraryWritesThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	check := func(got []byte, want string) {
		if string(got) != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	check(AppendWhole(nil, math.MinInt64), "-9223372036854775808")
	check(appendPositional(nil, math.Copysign(0, -1)), "-0")
	for i := range uint64(30_000) {
		n, width := int64(r.Uint64())>>r.IntN(64), 1+r.IntN(20)
		check(AppendWhole(nil, n), strconv.FormatInt(n, 10))
		check(appendPadded(nil, i*10001, width), fmt.Sprintf("%0*d", width, i*10001))
		f := float64(n) / math.Pow10(r.IntN(12))
		for _, f := range []float64{f, math.Nextafter(f, 0)} {
			check(appendPositional(nil, f), strconv.FormatFloat(f, 'f', -1, 64))
		}
		unit := int64(math.Pow10(r.IntN(8)))
		micros := (MinTimestamp + r.Int64N(MaxTimestamp-MinTimestamp)) / unit * unit
		check(AppendJSONTimestamp(nil, micros, ISOTimes), strconv.Quote(time.UnixMicro(micros).UTC().Format(time.RFC3339Nano)))
	}
}

func TestJSONStringsEscapeAnyByteAnywhere(t *testing.T) {
	const plain = "seventeen letters"
	for at := range len(plain) {
		for c := range rune(256) {
			var got string
			want := plain[:at] + string(c) + plain[at+1:]
			if err := json.Unmarshal(AppendJSONString(nil, want), &got); err != nil || got != want {
				t.Fatalf("%q reads as %q, %v", want, got, err)
			}
		}
	}
}
