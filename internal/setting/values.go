package setting

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chronos-sql/chronos/planner"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/ast"
	"github.com/chronos-sql/chronos/sql/types"
)

func anything(value string) (string, bool) { return value, true }

func choice(name, summary string, values ...string) Setting {
	return Setting{Name: name, Default: values[0], Summary: summary, allowed: strings.Join(values, ", "), accept: func(value string) (string, bool) {
		at := slices.IndexFunc(values, func(known string) bool { return strings.EqualFold(known, value) })
		return values[max(at, 0)], at >= 0
	}}
}

// toggle returns a setting that is on or off.
func toggle(name, initial, summary string) Setting {
	return Setting{Name: name, Default: initial, Summary: summary, allowed: "on, off", accept: func(value string) (string, bool) {
		on, err := types.Parse(types.Of(types.Bool), value)
		return [...]string{"off", "on"}[on.Int], err == nil
	}}
}

func reported(s Setting) Setting {
	s.Reported = true
	return s
}

func formatSetting(name, summary string, initial plan.Format) Setting {
	names := make([]string, len(planner.RowFormats))
	for i, f := range planner.RowFormats {
		names[i] = string(f)
	}
	s := choice(name, summary, names...)
	s.Default = string(initial)
	return s
}

// timeout returns a setting that is a length of time, or 0 for no limit.
func timeout(name, summary string) Setting {
	return Setting{Name: name, Default: "0", Summary: summary, allowed: "milliseconds, or a length such as '5s', up to 24 days; 0 for no limit", accept: func(value string) (string, bool) {
		if _, err := strconv.Atoi(value); err == nil {
			value += "ms"
		}
		micros, err := planner.ParseDuration(value)
		millis := (micros + 999) / 1000
		return formatMillis(millis), err == nil && millis <= math.MaxInt32
	}}
}

// formatMillis writes a length as PostgreSQL shows a setting: in the longest unit that divides it.
func formatMillis(n int64) string {
	if n == 0 {
		return "0"
	}
	unit := "ms"
	for _, longer := range []struct {
		name  string
		times int64
	}{{"s", 1000}, {"min", 60}, {"h", 60}, {"d", 24}} {
		if n%longer.times != 0 {
			break
		}
		n, unit = n/longer.times, longer.name
	}
	return strconv.FormatInt(n, 10) + unit
}

var offsetReset = Setting{
	Name: OffsetReset, Default: "earliest", Summary: "Where new push and persistent queries start in a stream.",
	allowed: "earliest, latest, a timestamp, or a time ago such as by_duration:PT1H",
	accept: func(value string) (string, bool) {
		start, ok := ParseStart(value, time.Time{})
		if start.To != ast.ToTimestamp {
			value = strings.ToLower(value)
		}
		return value, ok
	},
}

// isoDuration is what Java's Duration reads, less its signs.
var isoDuration = regexp.MustCompile(`(?i)^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?$`)

// ParseStart reads a value of auto.offset.reset as the move that it asks for.
func ParseStart(value string, now time.Time) (_ ast.ResetQuery, ok bool) {
	switch lower := strings.ToLower(value); {
	case lower == "earliest":
		return ast.ResetQuery{To: ast.ToEarliest}, true
	case lower == "latest":
		return ast.ResetQuery{To: ast.ToLatest}, true
	case strings.HasPrefix(lower, "by_duration:"):
		_, length, _ := strings.Cut(lower, ":")
		if parts := isoDuration.FindStringSubmatch(length); parts != nil {
			length = ""
			for i, unit := range []string{" days ", " hours ", " minutes ", " seconds"} {
				if parts[i+1] != "" {
					length += parts[i+1] + unit
				}
			}
		}
		ago, err := planner.ParseDuration(length)
		return ast.ResetQuery{To: ast.ToTimestamp, Value: now.UnixMicro() - ago}, err == nil
	}
	micros, err := planner.ParseInstant(value)
	return ast.ResetQuery{To: ast.ToTimestamp, Value: micros}, err == nil
}
