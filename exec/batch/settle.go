package batch

// Settler makes a batch's changes into Puts and Deletes. The zero value is ready.
type Settler struct {
	rows []int32
	ops  []Op
}

// Settle returns a view of b, which lasts until the next call. A row that the next one replaces
// is left out unless replaced is true, and every row that is no Put unless deletes is true.
func (s *Settler) Settle(b *Batch, deletes, replaced bool) Batch {
	s.rows, s.ops = s.rows[:0], append(s.ops[:0], b.Ops...)
	for i, row := range b.Sel {
		if op := b.Op(row); op != Put {
			paired := op == Replaced && i+1 < len(b.Sel) && b.Sel[i+1] == row+1
			if !deletes || paired && !replaced {
				continue
			}
			s.ops[row] = Delete
		}
		s.rows = append(s.rows, row)
	}
	view := *b
	view.Sel, view.Ops = s.rows, s.ops
	return view
}
