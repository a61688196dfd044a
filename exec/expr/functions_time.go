package expr

var timeFunctions = []function{
	{
		names: named("date_trunc"), params: "unit, timestamp [, zone]", summary: "The start of the second, minute, hour, day, week, month, quarter or year, in UTC or the zone.",
		check: checkTruncation, overloads: []overload{
			{takes(varchar, timestamp), gives(timestamp), truncations.kernel},
			{takes(varchar, timestamp, varchar), gives(timestamp), bounded(truncateInZone)},
		},
	},
	{
		names: named("date_part"), params: "unit, timestamp", summary: "One field, such as hour, dow or epoch, of a timestamp in UTC, a time or an interval.",
		check: checkPart, overloads: []overload{
			{takes(varchar, timestamp), gives(double), timestampParts.kernel},
			{takes(varchar, clock), gives(double), durationParts.kernel},
			{takes(varchar, interval), gives(double), durationParts.kernel},
		},
	},
	{names: named("unix_timestamp"), params: "timestamp", summary: "Milliseconds since 1970, rounded down.", overloads: []overload{
		{takes(timestamp), gives(bigint), unary(epochMillis)},
	}},
	{names: named("from_unixtime"), params: "milliseconds", summary: "The timestamp that many milliseconds after 1970.", overloads: []overload{
		{takes(bigint), gives(timestamp), tryUnary(fromEpochMillis)},
	}},
}
