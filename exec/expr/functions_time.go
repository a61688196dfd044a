package expr

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr/internal/timeformat"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/types"
)

var timeFunctions = []function{
	{
		names: named("date_trunc"), params: "unit, timestamp [, zone]",
		summary: "The start of the second, minute, hour, day, week, month, quarter or year, in UTC or the zone.",
		example: "date_trunc('day', TIMESTAMP '2026-03-14 15:09:26', 'Europe/Berlin') → 2026-03-13 23:00:00+00",
		check:   allChecks(compiles(0, truncations.find), compiles(2, timeformat.Zone)),
		overloads: []overload{
			{takes(varchar, timestamp), gives(timestamp), withOption(truncations, 0, "", truncateInUTC)},
			{takes(varchar, timestamp, varchar), gives(timestamp), bounded(withOption(truncations, 0, "", truncateInZone))},
		},
	},
	{
		names: named("date_part"), params: "unit, timestamp [, zone]",
		summary: "One field, such as hour, dow or epoch, of a timestamp in UTC or the zone, a time or an interval. It is also written extract(unit FROM x).",
		example: "date_part('hour', TIMESTAMP '2026-03-14 15:09:26', 'Asia/Tokyo') → 0",
		check:   checkPart,
		overloads: []overload{
			{takes(varchar, timestamp), gives(double), withOption(timestampParts, 0, "", partInUTC)},
			{takes(varchar, timestamp, varchar), gives(double), withOption(timestampParts, 0, "", partInZone)},
			{takes(varchar, clock), gives(double), withOption(durationParts, 0, "", partInUTC)},
			{takes(varchar, interval), gives(double), withOption(durationParts, 0, "", partInUTC)},
		},
	},
	{
		names: named("date_bin"), params: "stride, timestamp [, origin]",
		summary:   "The start of the stride that holds the timestamp, counting from the origin or else from 1970.",
		example:   "date_bin(INTERVAL '15 minutes', TIMESTAMP '2026-03-14 15:09:26') → 2026-03-14 15:00:00+00",
		overloads: forms(2, takes(interval, timestamp, timestamp), timestamp, bounded(eachRow(binTimestamp))),
	},
	{
		names: named("timezone"), params: "zone, timestamp",
		summary: "What the zone's clocks show at that instant, as a TIMESTAMP that shows the same in UTC.",
		example: "timezone('America/New_York', TIMESTAMP '2026-03-14 15:09:26') → 2026-03-14 11:09:26+00",
		check:   compiles(0, timeformat.Zone), overloads: form(takes(varchar, timestamp), timestamp, bounded(eachRow(wallClockIn))),
	},
	{
		names: named("convert_tz"), params: "timestamp, from, to",
		summary:   "What one zone's clocks show when the other's show the timestamp.",
		example:   "convert_tz(TIMESTAMP '2026-03-14 15:09:26', 'Europe/Berlin', '+05:30') → 2026-03-14 19:39:26+00",
		check:     allChecks(compiles(1, timeformat.Zone), compiles(2, timeformat.Zone)),
		overloads: form(takes(timestamp, varchar, varchar), timestamp, bounded(eachRow(convertZone))),
	},
	{
		names: named("unix_timestamp"), params: "[timestamp]",
		summary:   "Milliseconds from 1970 to the timestamp, or to now, rounded down.",
		example:   "unix_timestamp(TIMESTAMP '2026-03-14 15:09:26') → 1773500966000",
		overloads: form(takes(timestamp), bigint, unary(epochMillis)),
	},
	{
		names: named("unix_date"), params: "[date]",
		summary: "Days from 1970 to the date, or to today.",
		example: "unix_date(DATE '1970-02-01') → 31",
		overloads: []overload{
			{takes(date), gives(integer), identity},
			{takes(timestamp), gives(integer), unary(epochDays)},
		},
	},
	{
		names: named("from_unixtime"), params: "milliseconds",
		summary:   "The timestamp that many milliseconds after 1970.",
		example:   "from_unixtime(1500) → 1970-01-01 00:00:01.5+00",
		overloads: form(takes(bigint), timestamp, tryUnary(fromEpochMillis)),
	},
	{
		names: named("from_days"), params: "days",
		summary:   "The date that many days after 1970.",
		example:   "from_days(31) → 1970-02-01",
		overloads: form(takes(bigint), date, bounded(identity)),
	},
	{
		names: named("make_date"), params: "year, month, day",
		summary:   "The date with those fields.",
		example:   "make_date(2026, 3, 14) → 2026-03-14",
		overloads: form(takes(bigint, bigint, bigint), date, eachRow(makeDate)),
	},
	{
		names: named("make_time"), params: "hour, minute, second",
		summary:   "The time with those fields.",
		example:   "make_time(15, 9, 26.5) → 15:09:26.5",
		overloads: form(takes(bigint, bigint, double), clock, eachRow(func(c *operands, row int32) (int64, error) { return c.makeTime(0, row) })),
	},
	{
		names: named("make_timestamp", "make_timestamptz"), params: "year, month, day, hour, minute, second [, zone]",
		summary:   "The timestamp with those fields, in UTC or the zone.",
		example:   "make_timestamp(2026, 3, 14, 15, 9, 26) → 2026-03-14 15:09:26+00",
		check:     compiles(6, timeformat.Zone),
		overloads: forms(6, takes(bigint, bigint, bigint, bigint, bigint, double, varchar), timestamp, bounded(eachRow(makeTimestamp))),
	},
	{
		names: named("timestampadd"), params: "unit, count, timestamp",
		summary: "The timestamp that many units, from NANOSECONDS to WEEKS, later.",
		example: "timestampadd(HOURS, 9, TIMESTAMP '2026-03-14 15:09:26') → 2026-03-15 00:09:26+00",
		check:   compiles(0, unitLengths.find), overloads: shifting(timestamp, 1),
	},
	{
		names: named("timestampsub"), params: "unit, count, timestamp",
		summary: "The timestamp that many units earlier.",
		example: "timestampsub(SECONDS, 26, TIMESTAMP '2026-03-14 15:09:26') → 2026-03-14 15:09:00+00",
		check:   compiles(0, unitLengths.find), overloads: shifting(timestamp, -1),
	},
	{
		names: named("dateadd"), params: "unit, count, date",
		summary: "The date that many units later. Part of a day counts for nothing.",
		example: "dateadd(DAYS, 30, DATE '2026-03-14') → 2026-04-13",
		check:   compiles(0, unitLengths.find), overloads: shifting(date, 1),
	},
	{
		names: named("datesub"), params: "unit, count, date",
		summary: "The date that many units earlier. Part of a day counts for nothing.",
		example: "datesub(DAYS, 14, DATE '2026-03-14') → 2026-02-28",
		check:   compiles(0, unitLengths.find), overloads: shifting(date, -1),
	},
	{
		names: named("timeadd"), params: "unit, count, time",
		summary: "The time that many units later, wrapping at midnight.",
		example: "timeadd(HOURS, 2, TIME '23:30') → 01:30:00",
		check:   compiles(0, unitLengths.find), overloads: shifting(clock, 1),
	},
	{
		names: named("timesub"), params: "unit, count, time",
		summary: "The time that many units earlier, wrapping at midnight.",
		example: "timesub(MINUTES, 45, TIME '00:30') → 23:45:00",
		check:   compiles(0, unitLengths.find), overloads: shifting(clock, -1),
	},
}

var timeTextFunctions = []function{
	{
		names: named("format_timestamp"), params: "timestamp, pattern [, zone]",
		summary:   "The timestamp as text by a Java pattern, in UTC or the zone.",
		example:   "format_timestamp(TIMESTAMP '2026-03-14 15:09:26', 'EEE HH:mm z', 'Europe/Berlin') → Sat 16:09 CET",
		check:     checkLayout(timeformat.Java),
		overloads: forms(2, takes(timestamp, varchar, varchar), varchar, formatTime(timeformat.Java, 1)),
	},
	{
		names: named("format_date"), params: "date, pattern",
		summary:   "The date as text by a Java pattern.",
		example:   "format_date(DATE '2026-03-14', 'd MMMM yyyy') → 14 March 2026",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(date, varchar), varchar, formatTime(timeformat.Java, types.Day)),
	},
	{
		names: named("format_time"), params: "time, pattern",
		summary:   "The time as text by a Java pattern.",
		example:   "format_time(TIME '15:09', 'h:mm a') → 3:09 PM",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(clock, varchar), varchar, formatTime(timeformat.Java, 1)),
	},
	{
		names: named("parse_timestamp"), params: "text, pattern [, zone]",
		summary:   "The timestamp that text gives by a Java pattern. Text with no zone of its own is in UTC or the zone.",
		example:   "parse_timestamp('14/03/2026 16:09', 'dd/MM/yyyy HH:mm', 'Europe/Berlin') → 2026-03-14 15:09:00+00",
		check:     checkLayout(timeformat.Java),
		overloads: forms(2, takes(varchar, varchar, varchar), timestamp, parseTime(timeformat.Java, asInstant)),
	},
	{
		names: named("parse_date"), params: "text, pattern",
		summary:   "The date that text gives by a Java pattern.",
		example:   "parse_date('Mar 2026', 'MMM yyyy') → 2026-03-01",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(varchar, varchar), date, parseTime(timeformat.Java, asDays)),
	},
	{
		names: named("parse_time"), params: "text, pattern",
		summary:   "The time that text gives by a Java pattern.",
		example:   "parse_time('3:09 PM', 'h:mm a') → 15:09:00",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(varchar, varchar), clock, parseTime(timeformat.Java, asTimeOfDay)),
	},
	{
		names: named("timestamptostring"), params: "milliseconds, pattern [, zone]",
		summary:   "As format_timestamp, for milliseconds since 1970.",
		example:   "timestamptostring(1500, 'HH:mm:ss.SSS') → 00:00:01.500",
		check:     checkLayout(timeformat.Java),
		overloads: forms(2, takes(bigint, varchar, varchar), varchar, formatTime(timeformat.Java, types.Millisecond)),
	},
	{
		names: named("stringtotimestamp"), params: "text, pattern [, zone]",
		summary:   "As parse_timestamp, giving milliseconds since 1970.",
		example:   "stringtotimestamp('00:01', 'HH:mm') → 60000",
		check:     checkLayout(timeformat.Java),
		overloads: forms(2, takes(varchar, varchar, varchar), bigint, parseTime(timeformat.Java, asMillis)),
	},
	{
		names: named("datetostring"), params: "days, pattern",
		summary:   "As format_date, for days since 1970.",
		example:   "datetostring(31, 'yyyy-MM-dd') → 1970-02-01",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(bigint, varchar), varchar, formatTime(timeformat.Java, types.Day)),
	},
	{
		names: named("stringtodate"), params: "text, pattern",
		summary:   "As parse_date, giving days since 1970.",
		example:   "stringtodate('1970-02-01', 'yyyy-MM-dd') → 31",
		check:     checkLayout(timeformat.Java),
		overloads: form(takes(varchar, varchar), integer, parseTime(timeformat.Java, asDays)),
	},
	{
		names: named("to_char"), params: "value, template [, zone]",
		summary: "A timestamp, in UTC or the zone, or a number, as text by a PostgreSQL template.",
		example: "to_char(1234.5, 'FM9,990.00') → 1,234.50",
		check:   checkToChar,
		overloads: slices.Concat(
			forms(2, takes(timestamp, varchar, varchar), varchar, formatTime(timeformat.Postgres, 1)),
			form(takes(clock, varchar), varchar, formatTime(timeformat.Postgres, 1)),
			form(takes(decimal, varchar), varchar, eachRow(formatNumber)),
			form(takes(double, varchar), varchar, eachRow(formatNumber)),
		),
	},
	{
		names: named("to_timestamp"), params: "value [, template]",
		summary: "The timestamp that text gives by a PostgreSQL template, or that is a number of seconds after 1970.",
		example: "to_timestamp('2026-03-14 15:09', 'YYYY-MM-DD HH24:MI') → 2026-03-14 15:09:00+00",
		check:   checkLayout(timeformat.Postgres),
		overloads: []overload{
			{takes(varchar, varchar), gives(timestamp), parseTime(timeformat.Postgres, asInstant)},
			{takes(double), gives(timestamp), bounded(tryUnary(fromEpochSeconds))},
		},
	},
	{
		names: named("to_date"), params: "text, template",
		summary:   "The date that text gives by a PostgreSQL template.",
		example:   "to_date('14 Mar 2026', 'DD Mon YYYY') → 2026-03-14",
		check:     checkLayout(timeformat.Postgres),
		overloads: form(takes(varchar, varchar), date, parseTime(timeformat.Postgres, asDays)),
	},
}

func checkToChar(args []*plan.Expr) error {
	if slices.Contains(numberLadder, args[0].Type.Kind) {
		return compiles(1, parseNumberLayout)(args)
	}
	return checkLayout(timeformat.Postgres)(args)
}
