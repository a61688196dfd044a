package main

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyRightRowsAreStruckOff(t *testing.T) {
	const right = `{"window_start":60000,"n":2,"bytes":30,"slowest":1.5}`
	missing := answer{{"customer-1", 60000}: {2, 30, 1.5}, {"customer-2", 60000}: {2, 30, 1.5}}
	for _, c := range []struct {
		why, key, value string
		accepted        bool
	}{
		{"a wrong total", "customer-1", strings.Replace(right, "30", "31", 1), false},
		{"another window", "customer-1", strings.Replace(right, "60000", "0", 1), false},
		{"a tombstone", "customer-1", "", false},
		{"a plain key", "customer-1", right, true},
		{"a doubled row", "customer-1", right, false},
		{"a windowed key", "customer-2\x00\x00\x00\x00\x00\x00\xea\x60", right, true},
	} {
		if err := missing.strikeOff(&kgo.Record{Key: []byte(c.key), Value: []byte(c.value)}); (err == nil) != c.accepted {
			t.Errorf("%s: got %v", c.why, err)
		}
	}
	if len(missing) != 0 {
		t.Errorf("left over: %v", missing)
	}
}

func TestDigestIgnoresOnlyOrderAndSpelling(t *testing.T) {
	digestOfRows := func(text string) digest {
		d, err := digestOf(strings.NewReader("key,ts,value\n" + text))
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	want := digestOfRows("a,2026-01-01 00:00:01.5+00,1000\nb,2026-01-01 00:01:00+00,2.5\n")
	for text, same := range map[string]bool{
		"b,\"2026-01-01 00:01:00\",2.50\na,\"2026-01-01 00:00:01.500\",1.0E3\n": true,
		"a,2026-01-01 00:00:01.6+00,1000\nb,2026-01-01 00:01:00+00,2.5\n":       false,
		"b,2026-01-01 00:00:01.5+00,1000\na,2026-01-01 00:01:00+00,2.5\n":       false,
		"a,2026-01-01 00:00:01.5+00,1000\n":                                     false,
	} {
		if got := digestOfRows(text); (got == want) != same {
			t.Errorf("%q has the digest %v, beside %v", text, got, want)
		}
	}
}
