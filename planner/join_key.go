package planner

import (
	"slices"

	"github.com/chronos-sql/chronos/exec/expr"
	"github.com/chronos-sql/chronos/planner/plan"
)

// keyAt returns one of a side's join keys over the output.
func (s *joinSide) keyAt(i int) *plan.Expr { return shift(s.equated[i], s.offset) }

// eitherKey returns one of the join's keys from whichever side a row has.
func (j *joining) eitherKey(i int) (*plan.Expr, error) {
	first, second := j.sides[left], j.sides[right]
	switch {
	case !second.Preserved:
		return first.keyAt(i), nil
	case !first.Preserved:
		return second.keyAt(i), nil
	}
	return expr.Bind("coalesce", []*plan.Expr{first.keyAt(i), second.keyAt(i)})
}

// eitherKeys returns all the join's keys but those at some positions.
func (j *joining) eitherKeys(except []int) (list []*plan.Expr, err error) {
	for i := range j.sides[left].equated {
		key, err := j.eitherKey(i)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(except, i) {
			list = append(list, key)
		}
	}
	return list, nil
}

// sameKeys pairs what is equal in every row. For a stream's KEY, as in ksqlDB, either side of an outer join will do.
func (j *joining) sameKeys(unique bool) (same, alike [][2]*plan.Expr) {
	for _, s := range j.sides {
		shifted := func(p [2]*plan.Expr) [2]*plan.Expr { return [2]*plan.Expr(shiftAll(p[:], s.offset)) }
		if alike = append(alike, mapped(s.alike, shifted)...); s.unique || !unique {
			same = append(same, mapped(s.same, shifted)...)
		}
	}
	for i := range j.sides[left].equated {
		pair := [2]*plan.Expr{j.sides[left].keyAt(i), j.sides[right].keyAt(i)}
		if alike = append(alike, pair); !unique || !j.isOuter() {
			same = append(same, pair)
		}
	}
	return same, alike
}

// keysOfWhere returns the positions of the keys that WHERE has added to those of ON. They are not in a stream's KEY.
func (j *joining) keysOfWhere() (positions []int) {
	for i := j.keysOfOn; i > 0 && i < len(j.sides[left].equated); i++ {
		positions = append(positions, i)
	}
	return positions
}

// lookupKeys identifies the rows of a stream that has been joined to a table.
func (j *joining) lookupKeys(stream *joinSide) identity {
	id := identity{unique: stream.unique, keyNotNull: stream.keyNotNull}
	id.same, id.alike = j.sameKeys(stream.unique)
	if id.key = shiftAll(stream.equated[:len(stream.equated)-len(j.keysOfWhere())], stream.offset); stream.unique {
		id.key, id.bounds = shiftAll(stream.key, stream.offset), shiftAll(stream.bounds, stream.offset)
	}
	return id
}

// pairedKeys identifies the rows of any other join. Those of streams take the join's keys as their KEY.
func (j *joining) pairedKeys(out *input) (id identity, err error) {
	first, second := j.sides[left], j.sides[right]
	id.unique = first.unique && second.unique
	id.same, id.alike = j.sameKeys(id.unique)
	id.unordered = id.unique && out.changing()
	bounds := j.keyBounds
	if out.windows != nil {
		bounds = j.sharedBounds()
	} else if bounds != nil {
		if err := j.keepKeyWindow(&id); err != nil {
			return id, err
		}
	}
	if !id.unique {
		id.key, err = j.eitherKeys(append(j.keysOfWhere(), bounds...))
		return id, err
	}
	switch {
	case second.isMatchedOnce() && !second.Preserved:
		id.key, id.keyNotNull = first.ownKey(bounds), first.keyNotNull
		id.foreign = !first.Preserved && !first.isMatchedOnce()
	case first.isMatchedOnce() && !first.Preserved:
		id.key, id.keyNotNull = second.ownKey(bounds), second.keyNotNull
	case first.isJoinedByKeyAlone() && second.isJoinedByKeyAlone() && j.conditions == nil && len(first.equated) > len(bounds):
		id.keyNotNull = first.keyNotNull && second.keyNotNull
		if id.key, err = j.eitherKeys(bounds); err == nil && j.nullKeysCollide() {
			// A key with no NULL stays the same whichever sides have it.
			var hasNull *plan.Expr
			hasNull, err = expr.Bind("or", append(mapped(id.key, isNull), falseValue))
			id.key = append(id.key, conjunction([]*plan.Expr{j.lacksLeft(), hasNull}))
		}
	default:
		if id.key = slices.Concat(first.ownKey(bounds), second.ownKey(bounds)); j.nullKeysCollide() {
			id.key = append(id.key, j.lacksLeft())
		}
	}
	for i := 0; i < len(bounds) && err == nil; i++ {
		var bound *plan.Expr
		bound, err = j.eitherKey(bounds[i])
		id.bounds = append(id.bounds, bound)
	}
	return id, err
}

func (s *joinSide) isJoinedByKeyAlone() bool {
	return s.isMatchedOnce() && len(s.equated) == len(s.wholeKey())
}

// ownKey returns the side's key over the output, without those of the join's keys that are at some positions.
func (s *joinSide) ownKey(except []int) []*plan.Expr {
	return shiftAll(slices.DeleteFunc(s.wholeKey(), func(e *plan.Expr) bool { return slices.Contains(except, indexOfExpr(s.equated, e)) }), s.offset)
}

// nullKeysCollide reports whether each side can give a padded row whose key is NULL. The key must then tell the two apart.
func (j *joining) nullKeysCollide() bool {
	return !slices.ContainsFunc(j.sides[:], func(s *joinSide) bool { return !s.Preserved || s.keyNotNull })
}

func (j *joining) lacksLeft() *plan.Expr {
	return isNull(expr.Column(j.sides[left].record+len(recordKinds), boolType))
}
