package agg

import (
	"encoding/binary"

	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// Set is the state of all the calls of one aggregate, for groups numbered from 0.
//
// A group has two stored forms. The whole form, of Save and Load, can be
// merged. The checkpoint form is a small summary plus one entry for each member
// of a DISTINCT set, so that a large set is neither rewritten nor read back whole.
// Everything else is in the summary, which is rewritten whole when its group changes: the
// values of an exact percentile or a collection, and the multisets of Retracting calls.
type Set struct {
	calls        []plan.AggregateCall
	accumulators []accumulator
	hasMembers   bool
	unbounded    bool
	len          int

	groups, rows []int32
	member       []byte
}

// HasMembers reports whether a call keeps a set whose members are checkpointed one by one.
func HasMembers(call plan.AggregateCall) bool {
	return call.Distinct && !call.Retracting && len(call.Args) == 1
}

// NewSet returns a set with no groups. The calls came from Bind.
func NewSet(calls []plan.AggregateCall) *Set {
	s := &Set{calls: calls, accumulators: make([]accumulator, len(calls))}
	for i, call := range calls {
		f := functionOf(call)
		s.accumulators[i] = f.build(call)
		s.unbounded = s.unbounded || f.keepsValues || call.Distinct || call.Retracting
		switch {
		case HasMembers(call):
			s.accumulators[i] = newDistinct(s.accumulators[i], call.Args[0].Type, call.Func != countName)
			s.hasMembers = true
		case call.Distinct:
			s.accumulators[i] = newCounted(s.accumulators[i], call)
		}
	}
	return s
}

// HasMembers reports whether any call has members.
func (s *Set) HasMembers() bool { return s.hasMembers }

// Unbounded reports whether a group may keep something of each of its rows, so that copies of it are dear.
func (s *Set) Unbounded() bool { return s.unbounded }

// Grow adds empty groups until there are n.
func (s *Set) Grow(n int) {
	if n > s.len {
		s.resize(n)
	}
}

// Empty makes groups as they were before their first row.
func (s *Set) Empty(groups []int32) {
	for _, a := range s.accumulators {
		a.empty(groups)
	}
}

// Reset drops every group.
func (s *Set) Reset() { s.resize(0) }

func (s *Set) resize(n int) {
	s.len = n
	for _, a := range s.accumulators {
		a.resize(n)
	}
}

// Bytes returns the memory held.
func (s *Set) Bytes() (total int64) {
	for _, a := range s.accumulators {
		total += a.bytes()
	}
	return total
}

// Add takes in rows. args holds the arguments of each call in turn.
// A call skips the rows at which its first argument is null.
func (s *Set) Add(groups, rows []int32, args []*batch.Vector) {
	s.apply(accumulator.add, groups, rows, args)
}

// Retract undoes an earlier Add of the same values to the same groups. Every call must be Retracting.
func (s *Set) Retract(groups, rows []int32, args []*batch.Vector) {
	s.apply(accumulator.retract, groups, rows, args)
}

func (s *Set) apply(change operation, groups, rows []int32, args []*batch.Vector) {
	for i, a := range s.accumulators {
		own := args[:len(s.calls[i].Args)]
		args = args[len(own):]
		if len(own) == 0 || !own[0].Nulls.Any() {
			change(a, groups, rows, own)
			continue
		}
		s.groups, s.rows = s.groups[:0], s.rows[:0]
		nulls := own[0].Nulls
		for j, row := range rows {
			if !nulls.Has(row) {
				s.groups, s.rows = append(s.groups, groups[j]), append(s.rows, row)
			}
		}
		change(a, s.groups, s.rows, own)
		// A checkpoint rewrites the groups of the skipped rows too.
		a.markChanged(groups...)
	}
}

// Merge takes in groups of a set of the same calls, possibly s itself, in order.
// Of a restored group it takes only the members that are in memory; see LoadMember.
func (s *Set) Merge(groups []int32, from *Set, fromGroups []int32) {
	for i, a := range s.accumulators {
		a.merge(groups, from.accumulators[i], fromGroups)
	}
}

// Result sets rows of out, which has a vector for each call, to the results of groups.
func (s *Set) Result(groups, rows []int32, out []*batch.Vector, failed *expr.Failures) {
	for i, a := range s.accumulators {
		a.result(groups, rows, out[i], failed)
	}
}

// Save appends the whole form of a group that was not restored.
func (s *Set) Save(dst []byte, group int32) []byte {
	for _, a := range s.accumulators {
		dst = a.save(dst, group)
	}
	return dst
}

// Load merges what Save wrote into a group.
func (s *Set) Load(src []byte, group int32) {
	for _, a := range s.accumulators {
		src = a.load(src, group)
	}
}

// Checkpoint appends a group's summary, and reports each member that no earlier checkpoint has.
func (s *Set) Checkpoint(dst []byte, group int32, newMember func(member []byte)) []byte {
	for i, a := range s.accumulators {
		if d, ok := a.(*distinct); ok {
			set := &d.sets[group]
			for _, item := range set.items[set.saved:] {
				s.member = d.appendMember(binary.AppendVarint(s.member[:0], int64(i)), item)
				newMember(s.member)
			}
			dst = d.inner.save(dst, group)
		} else {
			dst = a.save(dst, group)
		}
		a.markSaved(group)
	}
	return dst
}

// MarkSaved notes that earlier checkpoints have every group as it is.
func (s *Set) MarkSaved() {
	for _, a := range s.accumulators {
		for group := range int32(s.len) {
			a.markSaved(group)
		}
	}
}

// SummaryBytes estimates the size of one group's summary, less the parts that
// vary in size. An average would hide one huge group, so UnsavedMemberBytes totals those.
func (s *Set) SummaryBytes() (total int64) {
	for _, a := range s.accumulators {
		total += a.savedBytes()
	}
	return total
}

// UnsavedMemberBytes estimates the size of the members that the next checkpoint
// will report, if each takes that many more bytes to store, plus the values and
// sketches in the summaries of the groups that have changed.
func (s *Set) UnsavedMemberBytes(overhead int64) (total int64) {
	for _, a := range s.accumulators {
		total += a.unsavedBytes()
		if d, ok := a.(*distinct); ok {
			total += int64(d.unsaved) * (overhead + int64(8+d.interned.KeyBytes()/max(d.interned.Len(), 1)))
		}
	}
	return total
}

// Restore fills an empty group from its summary. Its members stay in the store; see LookUpMembers.
func (s *Set) Restore(summary []byte, group int32) {
	for _, a := range s.accumulators {
		if d, ok := a.(*distinct); ok {
			d.sets[group].partial = true
			a = d.inner
		}
		summary = a.load(summary, group)
		a.markSaved(group)
	}
}

// LookUpMembers says how to find out whether Checkpoint has reported a member of a restored group.
func (s *Set) LookUpMembers(stored func(group int32, member []byte) bool) {
	for i, a := range s.accumulators {
		if d, ok := a.(*distinct); ok {
			d.stored = func(group int32, member []byte) bool {
				s.member = append(binary.AppendVarint(s.member[:0], int64(i)), member...)
				return stored(group, s.member)
			}
		}
	}
}

// LoadMember adds a member that Checkpoint reported to a group that was not restored.
func (s *Set) LoadMember(member []byte, group int32) {
	call, member := loadVarint(member)
	s.accumulators[call].(*distinct).loadMembers(member, 1, group)
}
