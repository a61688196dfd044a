package timeformat

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/chronos-sql/chronos/sql/sqlerr"
)

type compiler func(string) (*Layout, error)

func mustZone(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := Zone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestAppend(t *testing.T) {
	at := time.Date(2025, time.December, 28, 0, 5, 9, 123456000, mustZone(t, "Asia/Kolkata"))
	for _, c := range []struct {
		compile       compiler
		pattern, want string
	}{
		{Java, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2025-12-28T00:05:09.123+05:30"},
		{Java, "EEE EEEE d MMM MMMM yy D Q", "Sun Sunday 28 Dec December 25 362 4"},
		{Java, "h K k a 'o''clock' ''", "12 0 24 AM o'clock '"},
		{Java, "YYYY-ww-e", "2026-01-1"},
		{Java, "X Z z VV[ é]", "+0530 +0530 IST Asia/Kolkata é"},
		{Java, "yyyy-MM-ddTHH", "22007"},
		{Java, "'open", "22007"},
		{Java, "]", "22007"},
		{Java, "ddd", "22007"},
		{Java, strings.Repeat("[", 1001), "54000"},
		{Postgres, `YYYY-MM-DD"T"HH24:MI:SS.US OF`, "2025-12-28T00:05:09.123456 +05:30"},
		{Postgres, "Day|FMDay|DY|mon|FMMI|HH12 am", "Sunday   |Sunday|SUN|dec|5|12 am"},
		{Postgres, "IYYY-IW-ID", "2025-52-7"},
		{Postgres, "DDth", "0A000"},
	} {
		var got string
		if layout, err := c.compile(c.pattern); err != nil {
			got = string(sqlerr.From(err).Code)
		} else {
			got = string(layout.Append(nil, at))
		}
		if got != c.want {
			t.Errorf("%.40s: got %s, want %s", c.pattern, got, c.want)
		}
	}
}

func TestParse(t *testing.T) {
	berlin := mustZone(t, "Europe/Berlin")
	for _, c := range []struct {
		compile             compiler
		pattern, text, want string
	}{
		{Java, "yyyyMMddHHmmssSSS", "20260701120000250", "2026-07-01T10:00:00.25Z"},
		{Java, "d MMM yy h:mm a", "1 JAN 99 12:30 am", "2098-12-31T23:30:00Z"},
		{Java, "yyyy-MM-dd[ HH:mm][X]", "2026-01-01Z", "2026-01-01T00:00:00Z"},
		{Java, "yyyy-MM-dd HH:mm z", "2026-07-01 00:00 PDT", "2026-07-01T07:00:00Z"},
		{Java, "yyyy-DDD VV", "2024-366 Asia/Tokyo", "2024-12-30T15:00:00Z"},
		{Java, "YYYY-ww-eX", "2026-01-1Z", "2025-12-28T00:00:00Z"},
		{Java, "yyyy-MM-dd HH:mm", "2026-03-29 02:30", "2026-03-29T01:30:00Z"}, // skipped
		{Java, "yyyy-MM-dd HH:mm", "2026-10-25 02:30", "2026-10-25T00:30:00Z"}, // repeated
		{Java, "yyyy-MM-dd HH:mm", "2026-10-25 03:30", "2026-10-25T02:30:00Z"},
		{Java, "yyyy-MM-dd", "2026-1-01", "22007"},
		{Java, "yyyy-MM-dd", "2026-01-01 and more", "22007"},
		{Java, "yyyy-MM-dd", "2026-02-29", "22008"},
		{Java, "yyyy-DDD", "2026-366", "22008"},
		{Postgres, "YYYY-MM-DD HH24:MI:SS", " 2026/1/2  3:04", "2026-01-02T02:04:00Z"},
		{Postgres, "YY SS.MS TZH:TZM", "70 12.3 -01:30", "1970-01-01T01:30:12.3Z"},
		{Postgres, "IYYY-IW-ID OF", "2026-01-1 +00", "2025-12-29T00:00:00Z"},
		{Postgres, "YYYY-MM", "2026-13", "22008"},
		{Postgres, "yyyy-MM-dd HH:mm:ss", "2026-01-01 10:03:00", "22007"},
		{Java, "yyyy-MM-dd HH:MM", "2026-01-01 10:03", "22007"},
		{Postgres, "YYYY-MM Mon", "2026-02 Feb", "2026-01-31T23:00:00Z"},
	} {
		layout, err := c.compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		instant, _, err := layout.Parse(c.text, berlin)
		got := time.UnixMicro(instant).UTC().Format(time.RFC3339Nano)
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != c.want {
			t.Errorf("%s as %s: got %s, want %s", c.text, c.pattern, got, c.want)
		}
	}
}

func TestZone(t *testing.T) {
	for name, want := range map[string]int{"utc": 0, "+0530": 19800, "GMT-8": -28800, "PDT": -25200, "Etc/GMT+1": -3600} {
		if got := Wall(0, mustZone(t, name)); got != microsIn(want) {
			t.Errorf("%s: got %d", name, got)
		}
	}
	for _, name := range []string{"", "Local", "+19", "+01:5", "Europe//Berlin", "../UTC", "Mars"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("%q was taken for a zone", name)
		}
	}
}

// Whatever a pattern holds, it writes valid text, and fails to read only with a data error.
func FuzzPatterns(f *testing.F) {
	f.Add("yyyy-MM-dd['T'HH:mm:ss.SSS][XXX][ VV]", "2026-01-02T03:04:05.678+01:00", int64(0))
	f.Add(`FMDay, DD Mon YYYY "at" HH12:MI:SS.US pm OF`, "Friday, 2 Jan 2026 at 3:04", int64(-1))
	zone := mustZone(f, "America/St_Johns")
	exact, _ := Java("yyyy-MM-dd hh:mm:ss.SSSSSS a XXX")
	f.Fuzz(func(t *testing.T, pattern, text string, micros int64) {
		at := time.UnixMicro(micros % 1e15).In(zone)
		if got, _, err := exact.Parse(string(exact.Append(nil, at)), time.UTC); err != nil || got != at.UnixMicro() {
			t.Fatalf("%v came back as %d, %v", at, got, err)
		}
		for _, compile := range []compiler{Java, Postgres} {
			layout, err := compile(pattern)
			if err != nil {
				continue
			}
			written := layout.Append(nil, at)
			if utf8.ValidString(pattern) && !utf8.Valid(written) {
				t.Fatalf("%q wrote %q", pattern, written)
			}
			for _, text := range []string{text, string(written)} {
				if _, _, err := layout.Parse(text, zone); err != nil && sqlerr.From(err).Code[:2] != "22" {
					t.Fatalf("%q as %q: %v", text, pattern, err)
				}
			}
		}
	})
}
