package script

import (
	"strings"
	"testing"
	"time"

	"github.com/chronos-sql/chronos/internal/engine"
	"github.com/chronos-sql/chronos/sql/sqlerr"
)

func TestProgressLine(t *testing.T) {
	for progress, want := range map[engine.Progress]string{
		{Rows: 900}:                              "900 rows  360 rows/s  2s",
		{Rows: 50_000, Done: 1, Total: 3}:        "50k rows  20k rows/s  2s  33%",
		{Rows: 2_000_000_000, Done: 9, Total: 8}: "2.00G rows  800.0M rows/s  2s  100%",
	} {
		if got := progressLine(progress, 2500*time.Millisecond); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestProgressIsErasedBeforeOtherOutput(t *testing.T) {
	var screen strings.Builder
	c := NewConsole(&screen, &screen)
	c.draw("10%")
	c.Notify("totals", sqlerr.New(sqlerr.Warning, "late"))
	c.draw("20%")
	if err := c.writeRows([]byte("row\n")); err != nil {
		t.Fatal(err)
	}
	want := eraseLine + "10%" + eraseLine + "WARNING: totals: late\n" + eraseLine + "20%" + eraseLine + "row\n"
	if got := screen.String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
