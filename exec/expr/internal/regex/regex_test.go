package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// agree compares every method with package regexp, and reports whether the pattern is simple.
func agree(t *testing.T, pattern, text string) bool {
	t.Helper()
	want, wantErr := regexp.Compile(pattern)
	got, err := Compile(pattern)
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("%q: got error %v, want %v", pattern, err, wantErr)
	}
	if err != nil {
		return false
	}
	var all [][]int
	for match := range got.All(text) {
		all = append(all, slices.Clone(match))
	}
	if wantAll := want.FindAllStringSubmatchIndex(text, -1); !slices.EqualFunc(all, wantAll, slices.Equal) {
		t.Fatalf("%q in %q: got %v, want %v", pattern, text, all, wantAll)
	}
	if first := got.Find(text); !slices.Equal(first, want.FindStringSubmatchIndex(text)) || got.Matches(text) != (first != nil) {
		t.Fatalf("%q in %q: the first match is not %v", pattern, text, first)
	}
	return got.scanner != nil
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int, choices ...string) (s string) {
		for range random.IntN(most + 1) {
			s += choices[random.IntN(len(choices))]
		}
		return s
	}
	simple := 0
	for range 20_000 {
		var pattern string
		for range 1 + random.IntN(4) {
			part := some(2, "a", "b", "é", "/", "[ab]", "[^/]", "[^a]", `\d`, ".", "^", "$") + some(1, "*", "+", "?", "{2}", "{1,2}", "*?")
			if random.IntN(3) == 0 {
				part = "(" + part + ")"
			}
			pattern += part
		}
		if agree(t, pattern, some(10, "a", "b", "é", "/", "1", "\n", "ab")) {
			simple++
		}
	}
	if simple < 2000 {
		t.Errorf("only %d patterns were simple", simple)
	}
}

func TestQuadraticScanIsHandedOver(t *testing.T) {
	text := "a@ b@ " + strings.Repeat("a", 100_000) + " c@"
	if !agree(t, "[a-z]+@", text) {
		t.Fatal("the pattern is not simple")
	}
	r, _ := Compile("[a-z]+@")
	if _, decided := r.scanner.first(text[6:]); decided {
		t.Error("the scan tried every start")
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`id=([^;]*)`, "a;id=é;id=")
	f.Add(`^(\d{1,3})\.(\w+)?$`, "12.ab")
	f.Add(`(?s)x.{2}[^\x00-\x7f]*`, "x\néé")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if utf8.ValidString(text) {
			agree(t, pattern, text)
		}
	})
}
