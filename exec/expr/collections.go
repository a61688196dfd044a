package expr

import (
	"slices"
	"strings"

	"github.com/chronos-sql/chronos/planner/plan"
	"github.com/chronos-sql/chronos/sql/sqlerr"
	"github.com/chronos-sql/chronos/sql/types"
)

// countMembers serves cardinality, and array_length with or without a dimension.
func countMembers(c *operands, row int32) (int64, error) {
	t, contents := c.args[0].Type, c.args[0].Strings[row]
	if t.Kind == types.Map {
		return int64(types.CountElements(contents) / 2), nil
	}
	if len(c.args) > 1 {
		dimension := c.args[1].Ints[row]
		for ; dimension > 1 && t.Elem().Kind == types.Array; dimension-- {
			first, _ := types.NextElement(contents)
			t = t.Elem()
			contents = first.Value(t).Str
		}
		if dimension != 1 || contents == "" {
			c.out.Nulls.Add(row)
		}
	}
	return int64(types.CountElements(contents)), nil
}

// positionOf returns where the second argument first is in the first, from 1, or 0. It finds NULLs too.
func positionOf(c *operands, row int32) (position int64) {
	sought := c.element(1, row)
	for e := range types.Elements(c.contents(0, row)) {
		if position++; e == sought {
			return position
		}
	}
	return 0
}

func arrayContains(c *operands, row int32) (int64, error) { return bit(positionOf(c, row) > 0), nil }

func arrayPosition(c *operands, row int32) (int64, error) {
	position := positionOf(c, row)
	if position == 0 {
		c.out.Nulls.Add(row)
	}
	return position, nil
}

// onFirst is strictly for the first argument alone.
func onFirst(k kernel) builder {
	return leniently(func(c *operands) {
		c.out.Nulls.Union(c.args[0].Nulls)
		c.rows = c.out.Nulls.Without(c.rows, &c.notNull)
		k(c)
	})
}

func arrayRemove(c *operands, row int32, dst []byte) ([]byte, error) {
	unwanted := c.element(1, row)
	for e := range types.Elements(c.contents(0, row)) {
		if e != unwanted {
			dst = append(dst, e...)
		}
	}
	return dst, nil
}

// joinContents serves arrays and maps alike. A NULL counts as empty unless both are.
func joinContents(c *operands, row int32, dst []byte) ([]byte, error) {
	if c.args[0].Nulls.Has(row) && c.args[1].Nulls.Has(row) {
		c.out.Nulls.Add(row)
	}
	return append(append(dst, c.contents(0, row)...), c.contents(1, row)...), nil
}

func arrayAppend(c *operands, row int32, dst []byte) ([]byte, error) {
	return append(append(dst, c.contents(0, row)...), c.element(1, row)...), nil
}

func arrayPrepend(c *operands, row int32, dst []byte) ([]byte, error) {
	return append(append(dst, c.element(0, row)...), c.contents(1, row)...), nil
}

// emptySet returns the call's set of elements, emptied.
func (s *nestedScratch) emptySet() map[types.Element]bool {
	// Clearing takes as long as the set has ever been large.
	const worthKeeping = 256
	if s.seen == nil || len(s.seen) > worthKeeping {
		s.seen = map[types.Element]bool{}
	}
	clear(s.seen)
	return s.seen
}

// distinctElements keeps the first of each value in all the arguments.
func distinctElements(c *operands, row int32, dst []byte) ([]byte, error) {
	seen := c.nested.emptySet()
	for i := range c.args {
		for e := range types.Elements(c.contents(i, row)) {
			if !seen[e] {
				seen[e], dst = true, append(dst, e...)
			}
		}
	}
	return dst, nil
}

func arrayIntersect(c *operands, row int32, dst []byte) ([]byte, error) {
	return siftElements(c, row, dst, true), nil
}

func arrayExcept(c *operands, row int32, dst []byte) ([]byte, error) {
	return siftElements(c, row, dst, false), nil
}

// siftElements keeps the first of each value of one array that is, or is not, in another.
func siftElements(c *operands, row int32, dst []byte, shared bool) []byte {
	inOther := c.nested.emptySet()
	for e := range types.Elements(c.contents(1, row)) {
		inOther[e] = true
	}
	for e := range types.Elements(c.contents(0, row)) {
		if inOther[e] == shared {
			inOther[e], dst = !shared, append(dst, e...)
		}
	}
	return dst
}

// orderElements compares two elements in a direction, 1 or -1, with NULLs last in both.
func orderElements(a, b types.Element, direction int) int {
	if a.Null() || b.Null() {
		direction = 1
	}
	return direction * strings.Compare(string(a), string(b))
}

func arrayMin(c *operands, row int32) types.Element { return firstInOrder(c.contents(0, row), 1) }

func arrayMax(c *operands, row int32) types.Element { return firstInOrder(c.contents(0, row), -1) }

func firstInOrder(contents string, direction int) types.Element {
	best := types.NullElement
	for e := range types.Elements(contents) {
		if orderElements(e, best, direction) < 0 {
			best = e
		}
	}
	return best
}

func sortDirection(word string) (int, error) {
	switch {
	case strings.EqualFold(word, "asc"), strings.EqualFold(word, "ascending"):
		return 1, nil
	case strings.EqualFold(word, "desc"), strings.EqualFold(word, "descending"):
		return -1, nil
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "%.40q is not a direction to sort in", word).WithHint("Write 'ASC' or 'DESC'.")
}

func checkSortDirection(args []*plan.Expr) (err error) {
	if v, known := literal(args[len(args)-1]); known && len(args) > 1 {
		_, err = sortDirection(v.Str)
	}
	return err
}

func arraySort(c *operands, row int32, dst []byte) (_ []byte, err error) {
	direction := 1
	if len(c.args) > 1 {
		if direction, err = sortDirection(c.args[1].Strings[row]); err != nil {
			return nil, err
		}
	}
	items := c.items(row)
	slices.SortFunc(items, func(a, b types.Element) int { return orderElements(a, b, direction) })
	for _, e := range items {
		dst = append(dst, e...)
	}
	return dst, nil
}

// items lists the elements of the first argument, until the next call.
func (c *operands) items(row int32) []types.Element {
	c.nested.items = c.nested.items[:0]
	for e := range types.Elements(c.contents(0, row)) {
		c.nested.items = append(c.nested.items, e)
	}
	return c.nested.items
}

// arraySlice takes a NULL bound as that end of the array.
func arraySlice(c *operands, row int32) (string, error) {
	contents := c.contents(0, row)
	length := int64(types.CountElements(contents))
	from, to := int64(1), length
	if !c.args[1].Nulls.Has(row) {
		from = c.args[1].Ints[row]
	}
	if !c.args[2].Nulls.Has(row) {
		to = c.args[2].Ints[row]
	}
	if from < 1 || to > length || to < from-1 {
		c.out.Nulls.Add(row)
		return "", nil
	}
	contents = skipElements(contents, from-1)
	return contents[:len(contents)-len(skipElements(contents, to-from+1))], nil
}

// arrayJoin writes NULLs as null, and takes a NULL delimiter as none.
func arrayJoin(c *operands, row int32) (string, error) {
	delimiter := ","
	if len(c.args) > 1 {
		delimiter = c.contents(1, row)
	}
	return joinElements(c, row, delimiter, "null", true)
}

// arrayToString leaves out NULLs, unless it is given a text for them.
func arrayToString(c *operands, row int32) (string, error) {
	if c.args[1].Nulls.Has(row) {
		c.out.Nulls.Add(row)
		return "", nil
	}
	if len(c.args) > 2 && !c.args[2].Nulls.Has(row) {
		return joinElements(c, row, c.args[1].Strings[row], c.args[2].Strings[row], true)
	}
	return joinElements(c, row, c.args[1].Strings[row], "", false)
}

func joinElements(c *operands, row int32, delimiter, null string, withNulls bool) (string, error) {
	text, before := c.text[:0], ""
	for _, m := range c.args[0].Get(row).Members {
		switch {
		case !m.Value.Null:
			text, before = appendCastText(append(text, before...), m.Value), delimiter
		case withNulls:
			text, before = append(append(text, before...), null...), delimiter
		}
		if len(text) > maxStringBytes {
			return "", errStringTooLong
		}
	}
	return c.keep(text), nil
}

func asMap(c *operands, row int32, dst []byte) ([]byte, error) {
	for keys, values := c.contents(0, row), c.contents(1, row); keys != "" && values != ""; {
		var key, value types.Element
		key, keys = types.NextElement(keys)
		value, values = types.NextElement(values)
		dst = append(append(dst, key...), value...)
	}
	return dst, nil
}

func mapKeys(c *operands, row int32, dst []byte) ([]byte, error) {
	for key := range types.Entries(c.contents(0, row)) {
		dst = append(dst, key...)
	}
	return dst, nil
}

func mapValues(c *operands, row int32, dst []byte) ([]byte, error) {
	for _, value := range types.Entries(c.contents(0, row)) {
		dst = append(dst, value...)
	}
	return dst, nil
}

func mapEntries(c *operands, row int32, dst []byte) ([]byte, error) {
	for key, value := range types.Entries(c.contents(0, row)) {
		dst = types.CloseElement(append(append(types.OpenElement(dst), key...), value...))
	}
	return dst, nil
}

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "the step of a series cannot be zero")

func generateSeries(c *operands, row int32, dst []byte) ([]byte, error) {
	n, last := c.args[0].Ints[row], c.args[1].Ints[row]
	step := c.intOr(2, row, 1-2*bit(last < n))
	distance, stride := uint64(last-n), uint64(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	const elementBytes = 9
	switch {
	case step == 0:
		return nil, errZeroStep
	case n != last && last < n != (step < 0):
		return dst, nil
	case distance/stride >= types.MaxNestedBytes/elementBytes:
		return nil, types.ErrNestedTooLarge()
	}
	size := int(distance/stride+1) * elementBytes
	c.reserve(size)
	dst = slices.Grow(dst, size)
	for range distance/stride + 1 {
		dst, n = types.AppendIntElement(dst, n), n+step
	}
	return dst, nil
}

// cubeCombinations counts in binary, with a digit for each element that is not NULL.
func cubeCombinations(c *operands, row int32, dst []byte) ([]byte, error) {
	items, digits := c.items(row), 0
	for _, e := range items {
		digits += int(bit(!e.Null()))
	}
	const mostDigits = 24 // More cannot fit in a value.
	if digits > mostDigits {
		return nil, types.ErrNestedTooLarge()
	}
	for n := 0; n < 1<<digits && !tooLarge(dst); n++ {
		dst = types.OpenElement(dst)
		digit := digits
		for _, e := range items {
			if digit -= int(bit(!e.Null())); n>>digit&1 == 0 {
				e = types.NullElement
			}
			dst = append(dst, e...)
		}
		dst = types.CloseElement(dst)
	}
	return dst, nil
}
