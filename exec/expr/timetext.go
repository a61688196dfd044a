package expr

import (
	"time"

	"github.com/chronos-sql/chronos/exec/expr/internal/timeformat"
	"github.com/chronos-sql/chronos/sql/types"
)

// layoutCompiler is timeformat.Java or timeformat.Postgres.
type layoutCompiler = func(pattern string) (*timeformat.Layout, error)

// checkLayout checks the pattern and the zone that follow a call's first argument.
func checkLayout(compile layoutCompiler) checker {
	return allChecks(compiles(1, compile), compiles(2, timeformat.Zone))
}

func (c *operands) layoutAndZone(row int32, compile layoutCompiler) (*timeformat.Layout, *time.Location, error) {
	layout, err := c.memos.layout.get(c.str(1, row), compile)
	if err != nil {
		return nil, nil, err
	}
	zone, err := c.zoneAt(2, row)
	return layout, zone, err
}

// formatTime writes a time that is given in units, of that many microseconds, since 1970.
func formatTime(compile layoutCompiler, unit int64) kernel {
	low, high := types.MinTimestamp/unit, types.MaxTimestamp/unit
	return eachRow(func(c *operands, row int32) (string, error) {
		layout, zone, err := c.layoutAndZone(row, compile)
		if err != nil {
			return "", err
		}
		n := c.int(0, row)
		if n < low || n > high {
			return "", rangeError(timestamp)
		}
		return c.keep(layout.Append(c.text, time.UnixMicro(n*unit).In(zone))), nil
	})
}

// parseTime reads a time, and has result choose between the instant and what the text's clock showed.
func parseTime(compile layoutCompiler, result func(instant, wall int64) int64) kernel {
	return bounded(eachRow(func(c *operands, row int32) (int64, error) {
		layout, zone, err := c.layoutAndZone(row, compile)
		if err != nil {
			return 0, err
		}
		instant, wall, err := layout.Parse(c.str(0, row), zone)
		return result(instant, wall), err
	}))
}

func asInstant(instant, _ int64) int64 { return instant }

func asMillis(instant, _ int64) int64 { return epochMillis(instant) }

func asDays(_, wall int64) int64 { return epochDays(wall) }

func asTimeOfDay(_, wall int64) int64 { return timeOfDay(wall) }
