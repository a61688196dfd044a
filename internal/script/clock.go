package script

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// clock is a golden test's wall clock, which any goroutine may read.
type clock struct{ micros atomic.Int64 }

// newClock returns a clock so far ahead that no ordinary row is in its future.
func newClock() *clock {
	c := &clock{}
	c.micros.Store(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
	return c
}

func (c *clock) now() time.Time { return time.UnixMicro(c.micros.Load()).UTC() }

// move obeys the argument of a \clock.
func (c *clock) move(argument string, mayGoBack bool) error {
	to, err := c.target(argument)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `\clock cannot read %q`, argument).
			WithHint(`Write \clock +10s, \clock +1h30m or \clock 2026-03-29 01:00:00.`)
	}
	if to < c.micros.Load() && !mayGoBack {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the clock cannot go back from %s", c.now().Format(time.DateTime)).
			WithHint("Set an earlier time before the script's first statement.")
	}
	c.micros.Store(to)
	return nil
}

func (c *clock) target(argument string) (micros int64, err error) {
	if !strings.HasPrefix(argument, "+") {
		return types.ParseTimestamp(argument)
	}
	by, err := time.ParseDuration(argument)
	return c.micros.Load() + by.Microseconds(), err
}
