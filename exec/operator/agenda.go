package operator

// timed is a value that is due at a time. Of two due at once, the one of lower rank comes first.
type timed[T any] struct {
	at, rank int64
	value    T
}

func (a *timed[T]) before(b *timed[T]) bool { return a.at < b.at || a.at == b.at && a.rank < b.rank }

// agenda is a min-heap. Unlike container/heap, it boxes nothing.
type agenda[T any] []timed[T]

func (h *agenda[T]) push(at, rank int64, value T) {
	*h = append(*h, timed[T]{at, rank, value})
	items := *h
	for child := len(items) - 1; child > 0; {
		parent := (child - 1) / 2
		if !items[child].before(&items[parent]) {
			return
		}
		items[child], items[parent], child = items[parent], items[child], parent
	}
}

// due reports whether the first item's time is at or before the one given.
func (h agenda[T]) due(by int64) bool { return len(h) > 0 && h[0].at <= by }

func (h *agenda[T]) pop() timed[T] {
	items := *h
	first, last := items[0], len(items)-1
	items[0], items[last] = items[last], timed[T]{}
	*h = items[:last]
	for parent := 0; ; {
		child := 2*parent + 1
		if child+1 < last && items[child+1].before(&items[child]) {
			child++
		}
		if child >= last || !items[child].before(&items[parent]) {
			return first
		}
		items[child], items[parent], parent = items[parent], items[child], child
	}
}
