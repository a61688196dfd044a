package codec

import (
	"bytes"
	"cmp"
	"net/netip"
	"reflect"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

type tree struct {
	Small    int8
	Name     string
	Data     []byte
	Pair     [2]float32
	Counts   map[uint16]bool
	Children []*tree
	Empty    []struct{}
}

func coderFor[T any](t testing.TB) *Coder[T] {
	c, err := For[T]()
	if err != nil {
		t.Fatal(err)
	}
	return c.NewCoder()
}

func roundTrip[T any](t interface{ Fatalf(string, ...any) }, c *Coder[T], want T) {
	encoded, err := c.Append(nil, want)
	got, decodeErr := c.Decode(encoded)
	if clear(encoded); err != nil || decodeErr != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v and %v, want %+v", got, err, decodeErr, want)
	}
}

func TestRoundTrip(t *testing.T) {
	type stamped struct {
		time.Time
		private netip.Addr
		tree    tree
	}
	c := coderFor[stamped](t)
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-1e10, 1e10).Draw(t, "seconds"), 7).In(time.FixedZone("", 1234))
		roundTrip(t, c, stamped{at, netip.MustParseAddr("10.0.0.1"), tree{
			Small: rapid.Int8().Draw(t, "small"), Name: rapid.String().Draw(t, "name"), Data: rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
			Pair: [2]float32{1, rapid.Float32().Draw(t, "float")}, Counts: rapid.MapOf(rapid.Uint16(), rapid.Bool()).Draw(t, "counts"),
			Children: []*tree{nil, {Empty: make([]struct{}, 2)}},
		}})
	})
}

func TestTimesKeepTheirZones(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	c, winter := coderFor[time.Time](t), time.Unix(1_767_225_600, 0)
	for _, want := range []time.Time{winter, winter.UTC(), winter.In(berlin), winter.In(time.FixedZone("CET", 60)), winter.In(time.FixedZone("mine", 0))} {
		encoded, _ := c.Append(nil, want)
		got, err := c.Decode(encoded)
		if err != nil || got.AddDate(0, 6, 0).String() != want.AddDate(0, 6, 0).String() {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
	// As keys of a map, these two differ even where local time is UTC.
	roundTrip(t, coderFor[map[time.Time]int](t), map[time.Time]int{winter: 1, winter.UTC(): 2})
}

func TestAValueThatContainsItselfIsRefused(t *testing.T) {
	loop := new(tree)
	loop.Children = []*tree{loop, loop}
	if _, err := coderFor[*tree](t).Append(nil, loop); err == nil {
		t.Error("it was encoded")
	}
}

func TestKeysSortAsTheirValues(t *testing.T) {
	type key struct {
		Name   string
		Number int
		Ratio  float64
	}
	keys, err := ForKey[key]()
	if err != nil {
		t.Fatal(err)
	}
	c := keys.NewCoder()
	draw := rapid.Custom(func(t *rapid.T) key {
		return key{rapid.StringOfN(rapid.RuneFrom([]rune{0, 1, 'a'}), 0, 2, -1).Draw(t, "name"), rapid.IntRange(-1, 1).Draw(t, "number"), rapid.Float64().Draw(t, "ratio")}
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := draw.Draw(t, "a"), draw.Draw(t, "b")
		roundTrip(t, c, a)
		first, _ := c.Append(nil, a)
		second, _ := c.Append(nil, b)
		if want := cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Ratio, b.Ratio)); bytes.Compare(first, second) != want {
			t.Fatalf("%v and %v are out of order", a, b)
		}
	})
}

func FuzzDecode(f *testing.F) {
	type sample struct {
		At    time.Time
		Names map[string][]int32
		Next  *sample
	}
	c := coderFor[sample](f)
	seed, _ := c.Append(nil, sample{Names: map[string][]int32{"a": {1}}, Next: new(sample)})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, err := c.Decode(data); err == nil {
			roundTrip(t, c, value)
		}
	})
}
