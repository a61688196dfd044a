package engine

import (
	"slices"
	"strings"
)

const topicPrefixSetting = "ksql.output.topic.name.prefix"

// streamsPrefix may come before the name of a setting that ksqlDB passes on to Kafka Streams.
const streamsPrefix = "ksql.streams."

// ksqlSettings are those of ksqlDB's that have nothing to do with formats. All but the first take
// only values that describe what Chronos does anyway, so that none is ever accepted and then not obeyed.
var ksqlSettings = []setting{
	{name: topicPrefixSetting, summary: "What comes before a relation's name in the name of the topic that a query makes for it.", accept: anything},
	choice("cache.max.bytes.buffering", "Changes are never held back to be coalesced, unless EMIT has a trigger.", "0"),
	choice("statestore.cache.max.bytes", "Changes are never held back to be coalesced, unless EMIT has a trigger.", "0"),
	choice("processing.guarantee", "Processing is exactly once, which is also at least once.", "exactly_once_v2", "exactly_once", "at_least_once"),
	choice("__emit.interval.ms.kstreams.windowed.aggregation__", "A window is emitted as soon as it closes.", "0"),
	choice("__emit.interval.ms.kstreams.outer.join.spurious.results.fix__", "An unmatched row is emitted as soon as it expires.", "0"),
	choice("ksql.functions.substring.legacy.args", "substring counts from 1, and takes a length.", "false"),
	choice("ksql.timestamp.throw.on.invalid", "A record with no valid time is set aside, unless its stream has ON_ERROR='fail'.", "false"),
	choice("ksql.query.pull.table.scan.enabled", "A pull query may scan a table.", "true"),
	choice("ksql.query.pull.stream.enabled", "A pull query may read a stream.", "true"),
	choice("ksql.suppress.enabled", "EMIT FINAL is available.", "true"),
	choice("ksql.variable.substitution.enable", "References to variables are replaced.", "true"),
}

// isCalled reports whether a name is the setting's, in any case.
func (s setting) isCalled(name string) bool {
	return slices.ContainsFunc([]string{s.name, streamsPrefix + s.name}, func(own string) bool { return strings.EqualFold(own, name) })
}
