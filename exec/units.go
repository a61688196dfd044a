package exec

import (
	"github.com/chronos-sql/chronos/connectors/format"
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// checkUnits warns if a scan's first row has a time that seems not to have been in milliseconds. The
// row is kept, since a topic holds milliseconds by convention, and a file's small numbers may well be some.
func (s *scan) checkUnits(b *batch.Batch) {
	if s.Relation == nil || s.Relation.Derived || s.unitsChecked.Swap(true) {
		return
	}
	row, file, topic := b.Sel[0], s.Relation.Connector.File, s.Relation.Connector.Kafka
	if (file == nil || file.Layout.EpochUnit != "") && (topic == nil || topic.ValueOptions.EpochUnit != "") {
		return
	}
	takesUnit := file != nil || topic.ValueFormat.TakesEpochUnit()
	warn := func(what string, micros int64, hint string) {
		s.notify(sqlerr.New(sqlerr.Warning, "the first %s in %s is %s: a number there is read as milliseconds since 1970",
			what, s.spec.Relation, types.IntValue(types.Timestamp, micros)).WithHint("%s", hint))
	}
	asSeconds := "If it is seconds, set EPOCH_UNIT='seconds'."
	if !takesUnit {
		asSeconds = "If it is seconds, declare the column as BIGINT and use FROM_UNIXTIME(column * 1000)."
	}
	for i, at := range s.spec.Read {
		if v := b.Cols[i]; v.Type.Kind == types.Timestamp && !v.Nulls.Has(row) && at < len(s.Relation.Columns) {
			switch what := `value of "` + s.Relation.Columns[at].Name + `"`; {
			case file == nil && format.LooksLikeSeconds(v.Ints[row]):
				warn(what, v.Ints[row], asSeconds)
				return
			case file != nil && format.LooksLikeDay(v.Ints[row]):
				warn(what, v.Ints[row], "If it is a spreadsheet's serial day, set EPOCH_UNIT='spreadsheet'. If it is yyyymmdd, declare the column as DATE.")
				return
			}
		}
	}
	if s.spec.EventTime != nil && format.LooksLikeSeconds(b.Time[row]) {
		hint := "If it is seconds, declare the column as TIMESTAMP, and set EPOCH_UNIT='seconds'."
		if !takesUnit {
			hint = "If it is seconds, derive a stream that multiplies it by 1000, and name the product in that stream's TIMESTAMP."
		}
		warn("event time", b.Time[row], hint)
	}
}
