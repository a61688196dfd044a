package planner

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
	"github.com/chronos-sql/chronos/window"
)

// ParseDuration returns the microseconds in text such as '10 seconds' or '500ms'.
// Any length but zero needs a unit, and none may be negative or over window.MaxLength.
func ParseDuration(text string) (int64, error) {
	value, err := types.Parse(types.Of(types.Interval), text)
	if err != nil || value.Int < 0 || value.Int > window.MaxLength || value.Int > 0 && !strings.ContainsFunc(text, unicode.IsLetter) {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `invalid length of time "%.80s"`, text).
			WithHint("Give a number and a unit from milliseconds to weeks, such as '500ms', '10 seconds' or '7 days'.")
	}
	return value.Int, nil
}

// formatDuration writes a length in the longest unit that divides it.
func formatDuration(micros int64) string {
	count, name := micros, "microsecond"
	for _, unit := range []struct {
		name   string
		micros int64
	}{
		{"millisecond", types.Millisecond}, {"second", types.Second}, {"minute", types.Minute}, {"hour", types.Hour}, {"day", types.Day},
	} {
		if micros%unit.micros == 0 && (micros > 0 || unit.micros == types.Second) {
			count, name = micros/unit.micros, unit.name
		}
	}
	return counted(count, name)
}

func counted(count int64, name string) string {
	if count != 1 {
		name += "s"
	}
	return fmt.Sprint(count, " ", name)
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	// As Kubernetes spells them.
	"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// ParseSize returns the bytes in text such as '256MiB', '1.5GB' or '4096'.
func ParseSize(text string) (int64, error) {
	trimmed := strings.TrimSpace(text)
	unit := strings.TrimLeft(trimmed, "0123456789.")
	number, err := strconv.ParseFloat(strings.TrimSuffix(trimmed, unit), 64)
	scale, known := sizeUnits[strings.ToLower(strings.TrimSpace(unit))]
	if err != nil || !known || number*scale >= math.MaxInt64 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `invalid size "%.80s"`, text).
			WithHint("Give a number and a unit, such as '256MiB' or '2GB'.")
	}
	return int64(math.Round(number * scale)), nil
}
