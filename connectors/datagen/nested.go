package datagen

import (
	"github.com/chronos-sql/chronos/exec/batch"
	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

const (
	// mostMembers is the most elements or entries that an array or map is given.
	mostMembers = 3
	// maxDepth keeps a value small, as each level multiplies it.
	maxDepth = 6
)

// nested fills structs, and arrays and maps of up to mostMembers. Each member
// is generated as a column of its own, named after its place.
func nested(c types.Column, d dice) (generator, error) {
	if c.Type.Depth() > maxDepth {
		return nil, sqlerr.New(sqlerr.LimitExceeded, "a generated value can be nested at most %d deep", maxDepth)
	}
	fields, copies := c.Type.Fields(), mostMembers
	if c.Type.Kind == types.Struct {
		copies = 1
	}
	var (
		generators []generator
		columns    []types.Type
	)
	for i := range copies * len(fields) {
		member := fields[i%len(fields)]
		if member.Name == "" {
			member.Name = c.Name
		}
		// Members share names, and so their texts, but not their dice.
		own := int64(d.roll(-1 - int64(i)))
		g, err := newGenerator(member, plan.DatagenOptions{Seed: own}, false)
		if err != nil {
			return nil, err
		}
		generators, columns = append(generators, g), append(columns, member.Type)
	}
	return func(v *batch.Vector, first int64, times []int64) {
		// Readers share a generator, so its memory is this call's.
		var (
			members = batch.New(columns).Cols
			sorter  types.MapSorter
			encoded []byte
		)
		for i, g := range generators {
			members[i].Reset(len(v.Strings))
			g(members[i], first, times)
		}
		for row := range v.Strings {
			used := members
			if c.Type.Kind != types.Struct {
				used = members[:len(fields)*int(d.upTo(first+int64(row), mostMembers))]
			}
			encoded = encoded[:0]
			for _, member := range used {
				encoded = batch.AppendElement(encoded, member, int32(row))
			}
			if c.Type.Kind == types.Map {
				encoded = sorter.Sort(encoded, 0)
			}
			v.Strings[row] = v.Arena.Copy(batch.View(encoded))
		}
	}, nil
}
