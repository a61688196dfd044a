package operator

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/state"
	"github.com/chronos-sql/chronos/watermark"
)

// temporalJoin keeps a table's versions, and looks each stream row up in them.
// The runtime sees to it that the table has been read to its present end first.
//
// A version's order is Right and its time. Its value is a byte 1 and the row, or
// a byte 0 if the key was deleted. One that is superseded has a timer.
type temporalJoin struct {
	pairing
	// declaredTime is true if a column of the table says when each version began.
	// Otherwise the last change to arrive is the latest, whatever its time.
	declaredTime bool
	found        []half
}

func (j *temporalJoin) Right() Operator {
	return rightInput{push: j.pushVersions, advance: func(int64) error { return nil }}
}

func (j *temporalJoin) versionOrder(time int64) []byte {
	j.order = state.AppendTime(append(j.order[:0], byte(Right)), time)
	return j.order
}

func (j *temporalJoin) timeOf(version int32) int64 {
	return state.DecodeTime(j.shelf.order(version)[1:])
}

func (j *temporalJoin) pushVersions(b *batch.Batch) error {
	j.keyIDs = j.keysOf(b, j.keyIDs)
	for i, row := range b.Sel {
		replaced := b.Op(row) == batch.Replaced && i+1 < len(b.Sel) && j.keyIDs[i+1] == j.keyIDs[i]
		if !replaced && b.Cols[untilColumn].Ints[row] != batch.NoTime {
			j.addVersion(j.keyIDs[i], b.Time[row], b.Op(row), b.Cols[rowColumn].Strings[row])
		}
	}
	j.tidy()
	return j.finish(nil)
}

func (j *temporalJoin) addVersion(key int32, time int64, op batch.Op, row string) {
	if last := j.last(key); last != none && time <= j.timeOf(last) {
		// A deletion has no column for its time. It follows the latest version, and the next change follows it.
		switch {
		case !j.declaredTime || j.value(last)[0] == 0:
			time = j.timeOf(last)
		case time == batch.NoTime || op == batch.Delete:
			time = j.timeOf(last) + 1
		}
	}
	before, after := j.around(key, j.versionOrder(time))
	if after != none && j.timeOf(after) == time {
		same := after
		after = j.next(same)
		j.remove(same)
	}
	present := []byte{0}
	if op == batch.Put {
		present[0] = 1
	} else {
		row = ""
	}
	id := j.add(key, batch.NoTime, j.order, present, batch.BytesOf(row))
	grace := j.spec.Left.Grace
	if before != none {
		j.setTimer(before, time+grace)
	}
	if after != none {
		j.setTimer(id, j.timeOf(after)+grace)
	} else if op != batch.Put {
		j.setTimer(id, max(time+grace, batch.NoTime+1))
	}
}

func (j *temporalJoin) versionAt(key int32, time int64) half {
	if time == batch.NoTime {
		time = batch.EndOfTime - 1
	}
	version, earliest := j.around(key, j.versionOrder(time+1))
	if version == none {
		version = earliest
	}
	if version == none || j.value(version)[0] == 0 {
		return absent
	}
	return half{batch.View(j.value(version)[1:]), batch.NoTime, true}
}

func (j *temporalJoin) Push(b *batch.Batch) error {
	defer j.tidy()
	return j.finish(j.lookUp(b))
}

func (j *temporalJoin) lookUp(b *batch.Batch) error {
	j.keyIDs, j.found = j.keysOf(b, j.keyIDs), j.found[:0]
	own := func(row int32) half { return half{b.Cols[rowColumn].Strings[row], b.Time[row], true} }
	for i, row := range b.Sel {
		version := j.versionAt(j.keyIDs[i], b.Time[row])
		if j.found = append(j.found, version); version.present && j.condition != nil {
			if err := j.propose(batch.Put, Left, own(row), version); err != nil {
				return err
			}
		}
	}
	if err := j.judge(); err != nil {
		return err
	}
	for i, row := range b.Sel {
		version := j.found[i]
		if !version.present || !j.matched() {
			if version = absent; !j.spec.Left.Preserved {
				continue
			}
		}
		if err := j.emit(batch.Put, Left, own(row), version, stampOf(b, row)); err != nil {
			return err
		}
	}
	return nil
}

func (j *temporalJoin) Advance(to int64) (err error) {
	if to != batch.EndOfTime {
		err = j.run(to, func(id int32) error {
			j.remove(id)
			return nil
		}, j.out.flush)
	}
	j.tidy()
	return j.passWatermark(watermark.Behind(to, j.spec.Holdback), err)
}
