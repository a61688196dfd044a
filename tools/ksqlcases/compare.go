package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// tolerance is how far a double may be from what is expected.
const tolerance = 1e-6

// output is a record that the engine wrote.
type output struct {
	record
	// step counts the inputs that had been sent by then.
	step      int
	partition int32
}

// comparer holds the engine's records to a case's.
type comparer struct {
	// anyScale lets a decimal have more or fewer zeros at its end.
	anyScale bool
}

// topic requires the same records in the same order. Kafka keeps no order among the
// records that one input causes in different partitions, so those may interleave in any way.
func (c comparer) topic(want []record, got []output) error {
	slices.SortStableFunc(got, func(a, b output) int {
		return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.partition, b.partition))
	})
	for i := range max(len(want), len(got)) {
		if i < min(len(want), len(got)) && c.bringForward(want[i], got[i:]) {
			continue
		}
		var report strings.Builder
		fmt.Fprintf(&report, "record %d differs; %d were expected and %d written", i+1, len(want), len(got))
		for ; i < max(len(want), len(got)); i++ {
			if i < len(want) && i < len(got) && c.record(want[i], got[i].record) {
				continue
			}
			if i < len(want) {
				fmt.Fprintf(&report, "\n%3d want %s", i+1, want[i])
			}
			if i < len(got) {
				fmt.Fprintf(&report, "\n%3d got  %s", i+1, got[i])
			}
		}
		return fmt.Errorf("%s", &report)
	}
	return nil
}

// bringForward moves to the front a record that matches and could have been written first, if there is one.
func (c comparer) bringForward(want record, got []output) bool {
	for i := 0; i < len(got) && got[i].step == got[0].step; i++ {
		if found := got[i]; (i == 0 || got[i-1].partition != found.partition) && c.record(want, found.record) {
			copy(got[1:], got[:i])
			got[0] = found
			return true
		}
	}
	return false
}

func (c comparer) record(want, got record) bool {
	return c.datum(want.Key, got.Key) && c.datum(want.Value, got.Value) &&
		(want.Timestamp == nil || *want.Timestamp == *got.Timestamp) &&
		(want.Window == nil) == (got.Window == nil) &&
		(want.Window == nil || want.Window.Start == got.Window.Start && want.Window.End == got.Window.End) &&
		slices.EqualFunc(want.Headers, got.Headers, func(a, b header) bool { return a.Key == b.Key && bytes.Equal(a.Value, b.Value) })
}

func (c comparer) datum(want, got datum) bool {
	switch got := got.(type) {
	case []datum:
		list, ok := want.([]datum)
		return ok && slices.EqualFunc(list, got, c.datum)
	case map[string]datum:
		object, ok := want.(map[string]datum)
		return ok && c.object(object, got)
	case float64:
		// JSON has no NaN or infinity, so a case gives those as strings.
		f, err := strconv.ParseFloat(textOf(want), 64)
		_, isNumber := want.(json.Number)
		return err == nil && (isNumber && math.Abs(f-got) < tolerance || math.IsInf(f, 0) && f == got || math.IsNaN(f) && math.IsNaN(got))
	case decimal:
		return sameNumber(textOf(want), string(got)) && (c.anyScale || scaleOf(textOf(want)) == scaleOf(string(got)))
	case json.Number:
		number, ok := want.(json.Number)
		return ok && sameNumber(string(number), string(got))
	default:
		return want == got
	}
}

// object tries each expected name as it is written, and then in upper case. As in ksqlDB, one that is missing counts as null.
func (c comparer) object(want, got map[string]datum) bool {
	for name, member := range want {
		other, found := got[name]
		if !found {
			other = got[strings.ToUpper(name)]
		}
		if !c.datum(member, other) {
			return false
		}
	}
	return len(want) == len(got)
}

func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

// scaleOf counts the digits that a number has after its point, when written without an exponent.
func scaleOf(number string) int {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	_, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.Atoi(exponent)
	return max(len(fraction)-shift, 0)
}
